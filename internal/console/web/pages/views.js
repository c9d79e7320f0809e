// The cluster's live views.

import { get, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { href } from '../lib/router.js';
import { tag } from '../ui/badge.js';
import { command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, pageHeader, unreachableNotice } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { sourceErrors, state } from '../views/state.js';

/** @typedef {import('../views/state.js').View} View */

/** @param {import('../lib/router.js').Page} page */
export default function viewsPage(page) {
  const content = h('div', { class: 'stack' }, card({}, loading()));
  page.poll(async (signal) => {
    /** @type {{views: View[], unreachable: string[]}} */
    const { views, unreachable } = await get('/v1/views', {}, signal);
    patch(content, unreachableNotice(unreachable, 'The views there are missing.'), views.flatMap(sourceErrors),
      card({}, views.length ? viewTable(views) : empty({ icon: 'table', title: 'There are no views' },
        h('p', {}, 'A ', h('code', {}, 'view'), ' block keeps the result of a query over several databases up to date as their rows change.'),
        command('osiris register views.hcl'))));
  });
  return [pageHeader({ title: 'Views', about: 'Queries over SQL sources that follow their tables.' }), content];
}

/** @param {View[]} views */
function viewTable(views) {
  return table({
    rows: views,
    key: (view) => `${view.name} ${view.peer}`,
    href: (view) => href(path`/views/${view.name}`),
    columns: [
      { title: 'View', cell: (view) => h('strong', {}, view.name) },
      { title: 'State', cell: state },
      { title: 'Sources', class: 'wide', cell: (view) => view.sources.map(({ name }) => [tag(name), ' ']) },
      { title: 'Peer', class: 'optional', cell: (view) => view.peer },
      { title: 'Rows', class: 'numeric', cell: (view) => number(view.count) },
    ],
  });
}
