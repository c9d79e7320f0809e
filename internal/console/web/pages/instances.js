// Finds instances. All that the user chooses is in the address.

import { cancelMany, retryMany } from '../instances/bulk.js';
import { attention, listing, pageSize } from '../instances/queries.js';
import { instanceTable } from '../instances/rows.js';
import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { number, sentence, sum } from '../lib/format.js';
import { href } from '../lib/router.js';
import { has } from '../lib/session.js';
import { button, command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, pageHeader, searchBox, tabs, unreachableNotice } from '../ui/layout.js';

/** @typedef {import('../lib/shapes.js').Instances} Instances */
/** @typedef {{main: Instances, stuck?: Instances, slow?: Instances}} Lists */

const commonStatuses = ['stuck', 'running', 'failed', 'completed'];
const rareStatuses = ['compensating', 'cancelled', 'terminated', 'lost'];

/** @param {import('../lib/router.js').Page} page */
export default function instancesPage(page) {
  const { query } = page;
  const header = h('div');
  const filters = h('div', { class: 'filters' });
  const results = h('div', { class: 'stack instance-lists', onpointerleave: () => held && refresh() }, card({}, loading()));
  const known = { processes: /** @type {string[]} */ ([]), triggers: /** @type {string[]} */ ([]), stuck: 0 };
  /** @type {(string | undefined)[]} the `after` of the pages before */
  let earlier = [];
  /** @type {Lists | undefined} what is on the screen, unless the user has asked for something else */
  let shown;
  let held = false;

  const refresh = page.poll(async (signal) => {
    const overview = !query.status && !query.search && !query.after;
    const [main, urgent] = await Promise.all([listing(query, signal), overview ? attention(query, signal) : {}]);
    /** @type {Lists} */
    const fresh = { main, ...urgent };
    // Rows must not move from under a pointer or the keyboard's focus.
    held = !!shown && !!results.querySelector('tbody:hover, tbody :focus') && idsOf(fresh) !== idsOf(shown);
    shown = shown && held ? inPlace(shown, fresh) : fresh;
    showResults(shown);
  }, 3000);

  page.poll(async (signal) => {
    /** @type {import('../lib/shapes.js').Activity} */
    const { peers } = await get('/v1/activity', {}, signal);
    known.stuck = sum(peers, (peer) => peer.stuck);
    showControls();
  }, 3000);

  page.poll(async (signal) => {
    const names = (/** @type {{name: string}[]} */ list) => list.map(({ name }) => name);
    const [{ processes }, { triggers }] = await Promise.all([get('/v1/processes', {}, signal), get('/v1/triggers', {}, signal)]);
    Object.assign(known, { processes: names(processes), triggers: names(triggers) });
    showControls();
  }, 30_000);

  function reload() {
    shown = undefined;
    refresh();
  }

  /** @param {import('../lib/api.js').Query} changes */
  function change(changes) {
    if (!('after' in changes)) earlier = [];
    page.setQuery({ after: '', ...changes });
    showControls();
    reload();
  }

  /**
   * @param {string} name of the parameter
   * @param {string} label for no choice
   * @param {string[]} values
   * @param {string} [chosen]
   */
  function select(name, label, values, chosen) {
    const onchange = (/** @type {Event} */ { target }) => change({ [name]: /** @type {HTMLSelectElement} */ (target).value });
    const options = [...new Set(['', ...values, chosen ?? ''])];
    return h('select', { name, key: name, 'aria-label': name, class: chosen && 'set', onchange },
      options.map((value) => h('option', { value, key: `${value} ${value === (chosen ?? '')}`, selected: value === (chosen ?? '') }, value || label)));
  }

  function showControls() {
    const { status = '', process, trigger, search } = query;
    const over = !['', 'stuck', 'running', 'compensating'].includes(status);
    const title = search && 'Clear the search to act on many';
    patch(header, pageHeader({ title: 'Instances', about: 'Every run of a process, on all peers.' },
      has('operator') && button('Retry stuck…', { icon: 'retry', title, disabled: !!search || !['', 'stuck'].includes(status), onclick: () => retryMany(query, reload) }),
      has('operator') && button('Cancel many…', { icon: 'stop', title, disabled: !!search || over, onclick: () => cancelMany(query, reload) })));
    const stuck = known.stuck > 0 && !process && !trigger && h('span', { class: 'count tone-warn' }, number(known.stuck));
    patch(filters,
      searchBox('Search by id or key', search, (text) => change({ search: text })),
      tabs('Status', ['', ...commonStatuses].map((name) => [name, [name || 'all', name === 'stuck' && stuck]]), status, (name) => change({ status: name })),
      select('status', 'Other', rareStatuses, commonStatuses.includes(status) ? '' : status),
      select('process', 'Any process', known.processes, process),
      (known.triggers.length > 0 || trigger) && select('trigger', 'Any trigger', known.triggers, trigger));
  }

  /** @param {Lists} lists */
  function showResults({ main, stuck, slow }) {
    const { process, trigger, oldest, after } = query;
    /** @type {(title: string, list: Instances | undefined, status: string) => import('../lib/dom.js').Child} */
    const group = (title, list, status) => !!list?.instances.length && card({
      title, class: status, aside: list.next && h('a', { href: href('/instances', { status, process, trigger, oldest: true }) }, 'Show all'),
    }, instanceTable(list.instances));
    const turn = (/** @type {string | undefined} */ to) => {
      change({ after: to });
      scrollTo(0, 0);
    };
    patch(results,
      unreachableNotice(main.unreachable, 'The instances that started there are missing.'),
      group('Stuck', stuck, 'stuck'),
      group('Under way the longest', slow, 'running'),
      !main.instances.length && !after ? card({}, nothing(query)) : card({
        title: query.search ? 'Found' : sentence(`${query.status ?? 'all'} instances`),
        class: 'main',
        aside: [
          held && button('Show what is new', { key: 'held', kind: 'quiet', icon: 'retry', onclick: reload }),
          tabs('Order', [['', 'Newest first'], ['true', 'Oldest first']], oldest ?? '', (value) => change({ oldest: value })),
        ],
      },
      instanceTable(main.instances),
      (main.next || after) && h('footer', {}, `${pageSize} to a page`, h('div', { class: 'actions' },
        button(earlier.length ? 'Previous' : 'First', { icon: 'left', disabled: !after, onclick: () => turn(earlier.pop()) }),
        button('Next', { icon: 'right', disabled: !main.next, onclick: () => shown && earlier.push(after) && turn(main.next) })))));
  }

  showControls();
  filters.querySelector('input')?.toggleAttribute('autofocus', query.focus === 'search');
  page.setQuery({ focus: '' });
  return [header, filters, results];
}

/** @param {Lists} lists */
function idsOf(lists) {
  return Object.values(lists).map((list) => list.instances.map(({ id }) => id)).join(';');
}

/**
 * The rows of `old`, with whatever `fresh` knows of them.
 * @param {Lists} old
 * @param {Lists} fresh
 * @returns {Lists}
 */
function inPlace(old, fresh) {
  const news = new Map(Object.values(fresh).flatMap((list) => list.instances.map((instance) => [instance.id, instance])));
  const update = (/** @type {Instances} */ list) => ({ ...list, instances: list.instances.map((instance) => news.get(instance.id) ?? instance) });
  return { ...old, ...Object.fromEntries(Object.entries(old).map(([name, list]) => [name, update(list)])) };
}

/** @param {import('../lib/router.js').Page['query']} query */
function nothing({ search, status, process, trigger }) {
  if (status === 'stuck' && !search) {
    return empty({ icon: 'check', title: 'Nothing is stuck' },
      h('p', {}, 'An instance is stuck when it can neither go on nor be undone, and needs a person to decide.'));
  }
  if (search || status || process || trigger) {
    return empty({ icon: 'search', title: 'No instance matches' },
      h('p', {}, search ? 'A search finds an id by its beginning, and a key as a whole.' : 'Those that ended are kept for 7 days, unless the peers are told otherwise.'),
      button('Clear the filters', { href: href('/instances') }));
  }
  return empty({ icon: 'play', title: 'No instances yet' },
    h('p', {}, 'Start a process here or from a terminal, and watch it run.'),
    command('osiris start PROCESS'),
    button('Go to the processes', { kind: 'primary', href: href('/processes') }));
}
