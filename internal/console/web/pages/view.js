// The rows of one view, as they change.

import { ApiError, explain, get, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip, count, number } from '../lib/format.js';
import { stringify } from '../lib/json.js';
import { onNews, pollOnNews } from '../lib/news.js';
import { href } from '../lib/router.js';
import { empty, loading } from '../ui/empty.js';
import { card, notice, pageHeader } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { sourceErrors, state } from '../views/state.js';

/** @typedef {import('../views/state.js').View & {rows: Record<string, unknown>[]}} Rows */

const shownRows = 200;

/** @param {import('../lib/router.js').Page} page */
export default function viewPage(page) {
  const name = page.params.name ?? '';
  const route = path`/v1/views/${name}`;
  const about = h('span', {});
  const content = h('div', { class: 'stack' }, card({}, loading()));

  const { heard } = pollOnNews(page, async (signal) => {
    try {
      /** @type {Rows} */
      const view = await get(route, { limit: shownRows }, signal);
      patch(about, state(view), ` ${count(view.count, 'row')} on ${view.peer}`);
      patch(content, sourceErrors(view), rowsCard(view), card({ title: 'Query' }, h('pre', { class: 'padded mono view-query' }, view.query.trim())));
    } catch (error) {
      if (!(error instanceof ApiError) || !['not_found', 'denied', 'unavailable'].includes(error.code)) throw error;
      patch(about);
      patch(content, notice('warn', explain(error)));
    }
  }, 5000);
  onNews(route, { watch: true, present: false }, page.signal, heard);

  return [pageHeader({ title: name, about, back: { label: 'Views', href: href('/views') } }), content];
}

/** @param {Rows} view */
function rowsCard({ rows, columns, count: all }) {
  return card({},
    rows.length ? table({
      rows: [...rows.entries()],
      key: ([place]) => String(place),
      columns: columns.map((title) => ({ title, cell: ([, row]) => cell(row[title]) })),
    }) : empty({ icon: 'table', title: 'The view has no rows' }),
    rows.length < all && h('footer', {}, h('span', {}, `The first ${number(rows.length)}. `, h('code', {}, 'osiris view get'), ' prints all.')));
}

/** @param {unknown} value */
function cell(value) {
  if (value === null) return h('span', { class: 'muted' }, 'NULL');
  return typeof value === 'string' ? clip(value, 120) : h('span', { class: 'mono' }, clip(stringify(value), 120));
}
