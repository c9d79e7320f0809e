// One process: a version of it, or its history with the differences between two versions.

import { get, path, request } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip } from '../lib/format.js';
import { go, href } from '../lib/router.js';
import { has, mayOperate } from '../lib/session.js';
import { diffView } from '../process/diff-view.js';
import { overview } from '../process/overview.js';
import { startForm } from '../process/start-form.js';
import { badge, tag } from '../ui/badge.js';
import { button } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { empty } from '../ui/empty.js';
import { card, facts, notice, pageHeader, tabs } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';
import { toast } from '../ui/toast.js';

/** @typedef {import('../graph/shapes.js').Definition} Definition */
/** @typedef {import('../graph/shapes.js').Versions} Versions */
/** @typedef {import('../lib/api.js').Query} Query */

/**
 * @typedef {object} Shown
 * @property {Versions} history
 * @property {Definition} definition the version that was chosen
 * @property {Definition} [current]
 * @property {Definition} [base] what it is compared with
 * @property {Set<string>} [provided] the services that have a provider
 * @property {string} [next] the schedule's next firing
 */

const mostServices = 30;

/** @param {import('../lib/router.js').Page} page */
export default async function processPage(page) {
  const { name } = page.params;
  const [top, versions, detail] = [h('div', { class: 'stack' }), card({ class: 'slot' }), h('div')];
  /** What `detail` shows. That is costly, so it is made only when the choice changes. */
  let detailed = '';
  /** @type {Map<number, Definition>} a version never changes */
  const fetched = new Map();

  /**
   * @param {AbortSignal} signal
   * @returns {Promise<Shown>}
   */
  async function load(signal) {
    /** @type {[Versions, {services: {name: string}[], partial?: boolean}]} */
    const [history, offers] = await Promise.all([get(path`/v1/processes/${name}/versions`, {}, signal), get('/v1/services', {}, signal)]);
    /** @param {number} version */
    async function definitionOf(version) {
      const found = fetched.get(version) ?? /** @type {Definition} */ (await get(path`/v1/processes/${name}/versions/${version}`, {}, signal));
      fetched.set(version, found);
      return found;
    }
    const chosen = Number(page.query.version) || history.versions[0].version;
    const base = page.query.view === 'versions' && (Number(page.query.from) || history.versions.find(({ version }) => version < chosen)?.version);
    const definition = await definitionOf(chosen);
    /** @type {{processes: import('../lib/shapes.js').Process[]} | undefined} */
    const listing = definition.schedule && chosen === history.current ? await get('/v1/processes', {}, signal) : undefined;
    return {
      history,
      definition,
      current: history.current ? await definitionOf(history.current) : undefined,
      base: base ? await definitionOf(base) : undefined,
      provided: offers.partial ? undefined : new Set(offers.services.map((service) => service.name)),
      next: listing?.processes.find((process) => process.name === name)?.schedule?.next,
    };
  }

  /** @param {Query} changes */
  function choose(changes) {
    page.setQuery(changes);
    refresh();
  }

  /** @param {Shown} shown */
  function render(shown) {
    const { history, definition, base } = shown;
    const comparing = page.query.view === 'versions';
    const choice = `${comparing} ${base?.version} ${definition.version}`;
    if (choice !== detailed) detail.replaceChildren(comparing ? card({}, changes(base, definition)) : overview(definition));
    detailed = choice;
    patch(top,
      header(shown),
      h('div', { class: 'slot stack', key: 'notices' }, notices(shown, choose)),
      card({}, h('div', { class: 'padded' }, summary(shown))),
      h('div', { class: 'view-choice' },
        tabs('View', [['', 'Definition'], ['versions', ['Versions', h('span', { class: 'muted' }, history.versions.length)]]], comparing ? 'versions' : '', (view) => choose({ view })),
        base && h('div', { class: 'actions' },
          versionChoice('From', history, base, (from) => choose({ from })),
          versionChoice('to', history, definition, (version) => choose({ version, from: base.version })))));
    patch(versions, comparing && versionTable(shown, choose));
  }

  let shown = await load(page.signal);
  let fresh = true;
  page.setTitle(name);
  if (has('operator')) page.key('s', 'Start an instance', () => shown.current && mayOperate(shown.current) && startForm(shown.current));
  page.key('e', 'Edit', () => go('/editor', { process: name, version: shown.definition.version }));
  const refresh = page.poll(async (signal) => {
    if (!fresh) render(shown = await load(signal));
    fresh = false;
  }, 5000);
  render(shown);
  return [top, h('div', { class: 'versions' }, versions, detail)];
}

/** @param {Shown} shown */
function header({ definition: { name, description, version, failover }, current }) {
  return pageHeader({ title: [name, tag(`v${version}`), failover && tag('failover')], about: clip(description, 1000), back: { label: 'Processes', href: href('/processes') } },
    current && has('admin') && button('Undeploy', { kind: 'quiet', key: 'undeploy', onclick: () => undeploy(name) }),
    button('Instances', { icon: 'list', href: href('/instances', { process: name }) }),
    button('Edit', { icon: 'code', href: href('/editor', { process: name, version }) }),
    current && mayOperate(current) && button(current.version === version ? 'Start' : `Start v${current.version}`, { kind: 'primary', icon: 'play', onclick: () => startForm(current) }));
}

/**
 * @param {Shown} shown
 * @param {(changes: Query) => void} choose
 */
function notices({ history, definition }, choose) {
  return [
    history.partial && notice('warn', 'The backbone did not answer, so only the version that this peer holds is shown.'),
    !history.current && notice('quiet', 'This process was undeployed. To bring it back, edit it and deploy it.'),
    history.current > definition.version && notice('quiet', `This is an earlier version. New instances run v${history.current}. `,
      h('button', { type: 'button', class: 'link', onclick: () => choose({ version: '', from: '' }) }, 'Show that')),
  ];
}

/** @param {Shown} shown */
function summary({ definition: { deployed, hash, services, schedule, allow }, provided, next }) {
  const some = (/** @type {HTMLElement[]} */ all) => all.length > 0 &&
    h('div', { class: 'actions service-list' }, all.slice(0, mostServices), all.length > mostServices && `and ${all.length - mostServices} more`);
  return facts({
    Deployed: time(deployed),
    Hash: h('code', { title: hash }, hash.slice(0, 12)),
    Allows: allow?.join(', '),
    Schedule: schedule && [h('code', {}, schedule.cron), ` in ${schedule.timezone}`],
    'Next start': time(next),
    'If still running': schedule && { skip: 'skip the next', queue: 'queue the next', allow: 'start the next' }[schedule.overlap],
    Services: some(services.filter((service) => provided?.has(service) !== false).map((service) => tag(service))),
    'Services with no provider': some(services.filter((service) => provided?.has(service) === false).map((service) => badge('warning', service))),
  });
}

/**
 * @param {Shown} shown
 * @param {(changes: Query) => void} choose
 */
function versionTable({ history, definition }, choose) {
  return table({
    rows: history.versions,
    key: ({ version }) => String(version),
    chosen: String(definition.version),
    choose: ({ version }) => choose({ version, from: '' }),
    columns: [
      { title: 'Version', cell: ({ version }) => [h('strong', {}, `v${version} `), version === history.current && badge('ok', 'current')] },
      { title: 'Deployed', cell: ({ deployed }) => time(deployed) },
      { title: 'Hash', cell: ({ hash }) => h('code', { class: 'muted', title: hash }, hash.slice(0, 8)) },
    ],
  });
}

/**
 * @param {string} label
 * @param {Versions} history
 * @param {Definition} chosen
 * @param {(version: string) => void} choose
 */
function versionChoice(label, { versions }, chosen, choose) {
  const onchange = (/** @type {Event} */ { currentTarget }) => choose(/** @type {HTMLSelectElement} */ (currentTarget).value);
  return h('label', { class: 'actions muted' }, label, h('select', { name: label.toLowerCase(), onchange },
    versions.map(({ version }) => h('option', { key: `${version} ${version === chosen.version}`, value: version, selected: version === chosen.version }, `v${version}`))));
}

/**
 * @param {Definition | undefined} base
 * @param {Definition} definition
 */
function changes(base, definition) {
  if (base) return diffView(base, definition);
  return empty({ icon: 'flow', title: 'This is the first version' }, h('p', {}, 'Each deploy of a changed definition makes a new one. Instances keep the version that they began with.'));
}

/** @param {string} name */
function undeploy(name) {
  async function submit() {
    await request('DELETE', path`/v1/processes/${name}`);
    toast(`Undeployed ${name}.`);
    go('/processes');
  }
  dialog({ title: `Undeploy ${name}?`, action: 'Undeploy', danger: true, submit },
    h('p', {}, 'It can then no longer be started, by hand, by its schedule or by another process. Instances under way run to their end, and its versions are kept.'));
}
