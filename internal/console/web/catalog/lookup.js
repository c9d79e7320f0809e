// A rule, with its matches as they change or its subrules.

import { ApiError, explain, get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip, count } from '../lib/format.js';
import { stringify } from '../lib/json.js';
import { has } from '../lib/session.js';
import { tag } from '../ui/badge.js';
import { button } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { jsonView } from '../ui/json.js';
import { card, notice, tabs } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { subscribe } from './dialogs.js';

/** @typedef {{id: string, class: string, properties: Record<string, unknown>}} Resource */
/** @typedef {{name: string, kind: string, text: string, terminal: boolean, deferred: boolean}} Subrule */

const firstRule = 'search Resource r register r';
const limit = 50;

/**
 * @param {import('../lib/router.js').Page} page
 * @param {() => void} subscribed
 */
export function lookupCard(page, subscribed) {
  const input = h('textarea', { name: 'rule', class: 'mono', rows: 2, 'aria-label': 'Rule', spellcheck: 'false', onkeydown });
  input.value = page.query.rule ?? firstRule;
  const [modes, answer] = [h('div'), h('div', {}, loading())];
  let chosen = '';

  const refresh = page.poll(async (signal) => {
    const { rule = firstRule, show: mode = '' } = page.query;
    patch(modes, tabs('What to show', [['', 'On this peer'], ['backbone', 'On the backbone'], ['subrules', 'Subrules']], mode, (next) => {
      page.setQuery({ show: next });
      submit();
    }));
    try {
      if (mode === 'subrules') patch(answer, subruleTable((await get('/v1/catalog/subrules', { rule }, signal)).subrules));
      else showMatches(await get('/v1/catalog/resources', { rule, limit, backbone: mode === 'backbone' }, signal), mode === 'backbone');
    } catch (error) {
      if (!(error instanceof ApiError) || !['invalid', 'too_large', 'unavailable'].includes(error.code)) throw error;
      patch(answer, h('div', { class: 'padded' }, notice('warn', explain(error).replace(/^rule:(\d+):(\d+):/i, 'Line $1, column $2:'))));
      return error.code === 'unavailable';
    }
    return mode !== 'subrules';
  }, 3000);

  /**
   * @param {{resources: Resource[], more: number}} found
   * @param {boolean} everywhere
   */
  function showMatches(found, everywhere) {
    const { resources, more } = found;
    const choose = (/** @type {Resource} */ { id }) => {
      chosen = id === chosen ? '' : id;
      showMatches(found, everywhere);
    };
    patch(answer,
      resources.length ? resourceTable(resources, chosen, choose) : empty({ icon: 'search', title: 'Nothing matches' },
        !everywhere && h('p', {}, 'Off the backbone, a peer holds only its private documents and what its subscriptions select.')),
      more > 0 && h('p', { class: 'padded muted' }, `${count(more, 'more match', 'more matches')}. Narrow the rule to see them.`));
  }

  /** @param {Event} [event] */
  function submit(event) {
    event?.preventDefault();
    page.setQuery({ rule: input.value.trim() && input.value });
    refresh();
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) submit(event);
  }

  /** @param {string} rule */
  function show(rule) {
    input.value = rule;
    input.scrollIntoView({ block: 'center' });
    submit();
  }

  const element = card({ title: 'Lookup', class: 'lookup', aside: modes },
    h('form', { class: 'padded', onsubmit: submit }, input, h('div', { class: 'actions' },
      button('Look up', { type: 'submit', icon: 'search' }),
      has('admin') && button('Subscribe…', { onclick: () => subscribe(input.value, subscribed) }))),
    answer);
  return { element, refresh, show };
}

/**
 * @param {Resource[]} resources
 * @param {string} chosen
 * @param {(resource: Resource) => void} choose
 */
function resourceTable(resources, chosen, choose) {
  const open = resources.find(({ id }) => id === chosen);
  return table({
    rows: resources,
    key: ({ id }) => id,
    choose,
    chosen,
    detail: open && jsonView(open.properties),
    columns: [
      { title: 'Resource', class: 'wrapped resource', cell: ({ id }) => h('strong', {}, clip(id, 200)) },
      { title: 'Class', cell: (resource) => tag(resource.class) },
      { title: 'Properties', class: 'wide optional', cell: ({ properties }) => h('span', { class: 'mono muted' }, clip(stringify(properties), 140)) },
    ],
  });
}

/** @param {Subrule[]} subrules */
function subruleTable(subrules) {
  return table({
    rows: subrules,
    key: ({ name }) => name,
    columns: [
      { title: 'Name', cell: ({ name }) => h('strong', {}, name) },
      { title: 'Kind', cell: ({ kind, terminal, deferred }) => [kind, ' ', terminal && tag('terminal'), deferred && tag('deferred')] },
      { title: 'Subrule', class: 'wide', cell: ({ text }) => h('code', {}, text) },
    ],
  });
}
