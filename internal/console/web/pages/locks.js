// The names that instances hold or wait for.

import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { badge } from '../ui/badge.js';
import { empty, loading } from '../ui/empty.js';
import { card, pageHeader, searchBox } from '../ui/layout.js';
import { instanceLink } from '../ui/links.js';
import { table } from '../ui/table.js';

/** @typedef {import('../lib/shapes.js').Lock} Lock */

/** How many holders or waiters of a name are listed. */
const listed = 5;

/** @param {import('../lib/router.js').Page} page */
export default function locksPage(page) {
  const list = card({}, loading());
  const refresh = page.poll(async (signal) => {
    const { prefix } = page.query;
    /** @type {{locks: Lock[], more_locks: number}} */
    const { locks, more_locks: more } = await get('/v1/locks', { prefix }, signal);
    patch(list,
      locks.length ? lockTable(locks) : noLocks(prefix),
      more > 0 && h('footer', {}, `${count(more, 'more name')} in use. Search to narrow the list.`));
  });
  return [
    pageHeader({ title: 'Locks', about: 'The names that instances read and write, who holds each, and who is next.' },
      searchBox('Names that begin with…', page.query.prefix, (prefix) => {
        page.setQuery({ prefix });
        refresh();
      })),
    list,
  ];
}

/** @param {Lock[]} locks */
function lockTable(locks) {
  return table({
    rows: locks,
    key: (lock) => lock.name,
    columns: [
      { title: 'Name', class: 'wrapped', cell: (lock) => h('strong', {}, lock.name) },
      { title: 'Mode', cell: (lock) => badge(lock.mode) },
      { title: 'Held by', cell: (lock) => some(lock.holders, lock.more_holders, instanceLink) },
      {
        title: 'Waiting, in order',
        cell: (lock) => some(lock.waiters, lock.more_waiters, ({ instance, mode }) =>
          [instanceLink(instance), h('span', { class: 'muted' }, ` to ${mode}`)]),
      },
    ],
  });
}

/**
 * @template T
 * @param {T[]} items
 * @param {number} unsent
 * @param {(item: T) => import('../lib/dom.js').Child} show
 */
function some(items, unsent, show) {
  const more = unsent + items.length - listed;
  return [
    items.slice(0, listed).map((item) => h('div', {}, show(item))),
    (more > 0 || !items.length) && h('div', { class: 'muted' }, items.length ? `and ${number(more)} more` : 'nobody'),
  ];
}

/** @param {string | undefined} prefix */
function noLocks(prefix) {
  if (prefix) return empty({ icon: 'search', title: 'No name in use begins so' });
  return empty({ icon: 'lock', title: 'No names are in use' },
    h('p', {}, 'A process that declares what it ', h('code', {}, 'reads'), ' and ', h('code', {}, 'writes'),
      ' holds those names until it ends, so that instances do not get in each other’s way.'));
}
