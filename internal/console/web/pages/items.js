// The items that match a pattern, as they change.

import { ApiError, explain, get, path, request } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip, number } from '../lib/format.js';
import { stringify } from '../lib/json.js';
import { onNews, pollOnNews } from '../lib/news.js';
import { has } from '../lib/session.js';
import { badge } from '../ui/badge.js';
import { button, command } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { empty, loading } from '../ui/empty.js';
import { jsonInput, jsonView, readJSON } from '../ui/json.js';
import { card, field, notice, pageHeader, searchBox, unreachableNotice } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';
import { toast } from '../ui/toast.js';

/**
 * @typedef {object} Item
 * @property {string} key
 * @property {unknown} value
 * @property {number} version
 * @property {string} owner
 * @property {string} updated
 * @property {string} [expires]
 * @property {boolean} stale
 */

/** @typedef {{items: Item[], next: string, unreachable: string[], partial: boolean}} Listing */

const pageSize = 100;

/** @param {import('../lib/router.js').Page} page */
export default function itemsPage(page) {
  const content = h('div', { class: 'stack' }, card({}, loading()));
  let watching = new AbortController();
  /** @type {Listing | undefined} */
  let listing;

  const { refresh, heard } = pollOnNews(page, async (signal) => {
    try {
      listing = await get('/v1/items', { pattern: page.query.pattern, after: page.query.after, limit: pageSize }, signal);
      show();
    } catch (error) {
      if (!(error instanceof ApiError) || !['invalid', 'too_large'].includes(error.code)) throw error;
      watching.abort();
      patch(content, notice('warn', explain(error)));
    }
  }, 30_000);

  function watch() {
    watching.abort();
    watching = new AbortController();
    const query = { pattern: page.query.pattern, watch: true, present: false };
    onNews('/v1/items', query, AbortSignal.any([page.signal, watching.signal]), heard);
  }

  /** @param {string | undefined} after */
  function turn(after) {
    page.setQuery({ after });
    refresh();
  }

  function show() {
    if (!listing) return;
    const { items, next, unreachable, partial } = listing;
    const { pattern, after, key: chosen } = page.query;
    const choose = (/** @type {Item} */ { key }) => {
      page.setQuery({ key: key === chosen ? '' : key });
      show();
    };
    patch(content,
      unreachableNotice(unreachable, 'Of the items there, only this peer’s copies are listed.'),
      partial && notice('warn', 'The backbone does not answer, so only the owners that this peer knows were asked.'),
      card({}, items.length ? itemTable(items, chosen, choose) : noItems(pattern ?? after),
        (next || after) && h('footer', {}, h('span', {}, `${number(pageSize)} at a time, by key.`), h('div', { class: 'actions' },
          after && button('First', { icon: 'left', onclick: () => turn('') }),
          next && button('Next', { icon: 'right', onclick: () => turn(next) })))));
  }

  watch();
  return [
    pageHeader({ title: 'Items', about: 'Values that peers share, shown as they change.' },
      searchBox('A pattern, such as lift/**', page.query.pattern, (pattern) => {
        page.setQuery({ pattern });
        watch();
        turn('');
      }),
      has('operator') && button('Publish', { icon: 'plus', kind: 'primary', onclick: () => put() })),
    content,
  ];
}

/**
 * @param {Item[]} items
 * @param {string | undefined} chosen
 * @param {(item: Item) => void} choose
 */
function itemTable(items, chosen, choose) {
  const open = items.find(({ key }) => key === chosen);
  return table({
    rows: items,
    key: (item) => item.key,
    choose,
    chosen,
    detail: open && h('div', { class: 'stack' }, jsonView(open.value), has('operator') && h('div', { class: 'actions' },
      button('Update', { icon: 'upload', onclick: () => put(open) }),
      button('Revoke', { icon: 'close', onclick: () => revoke(open) }))),
    columns: [
      { title: 'Key', class: 'wrapped', cell: (item) => [h('strong', {}, item.key), item.stale && [' ', badge('warning', 'stale')]] },
      { title: 'Value', class: 'wrapped', cell: (item) => h('span', { class: 'mono' }, clip(stringify(item.value), 120)) },
      { title: 'Version', class: 'numeric optional', cell: (item) => number(item.version) },
      { title: 'Owner', class: 'optional', cell: (item) => item.owner },
      { title: 'Updated', class: 'optional', cell: (item) => time(item.updated) },
      { title: 'Expires', class: 'optional', cell: (item) => time(item.expires) ?? h('span', { class: 'muted' }, 'never') },
    ],
  });
}

/** @param {string | undefined} narrowed */
function noItems(narrowed) {
  if (narrowed) {
    return empty({ icon: 'search', title: 'No item matches' },
      h('p', {}, 'A pattern matches whole keys. In it, ', h('code', {}, '*'), ' stands for one segment and ', h('code', {}, '**'), ' for any number.'));
  }
  return empty({ icon: 'box', title: 'There are no items' },
    h('p', {}, 'An item is a JSON value under a key. Any peer can read and watch it, and its changes can start processes.'),
    command('osiris item put lift/7/floor --input 3'));
}

/** @param {Item} [item] the version to replace, which fails if another has come since */
function put(item) {
  const key = h('input', { name: 'key', required: true, value: item?.key, readonly: !!item, placeholder: 'lift/7/floor', autocomplete: 'off' });
  const value = jsonInput({ name: 'value', required: true, autofocus: !!item });
  const ttl = h('input', { name: 'ttl', placeholder: 'never', autocomplete: 'off' });
  value.value = item ? stringify(item.value, 2) : '';
  async function submit() {
    const query = { ttl: ttl.value.trim(), if_version: item?.version ?? 0 };
    /** @type {Item} */
    const made = await request('PUT', path`/v1/items/${key.value.trim()}`, { query, body: readJSON('The value', value.value) });
    toast(`${clip(made.key, 100)} is at version ${made.version}.`);
  }
  dialog({ title: item ? 'Update the item' : 'Publish an item', action: item ? 'Update' : 'Publish', submit },
    field('Key', key), field('Value', value, 'JSON.'),
    field('Time to live', ttl, 'Such as 30s or 7d. It is then revoked, unless it has been put again.'));
}

/** @param {Item} item */
function revoke({ key }) {
  async function submit() {
    await request('DELETE', path`/v1/items/${key}`);
    toast(`Revoked ${clip(key, 100)}.`);
  }
  dialog({ title: 'Revoke this item?', action: 'Revoke', danger: true, submit },
    h('p', {}, h('strong', {}, key), ' is removed, with every copy of it. Its watchers and triggers are told.'));
}
