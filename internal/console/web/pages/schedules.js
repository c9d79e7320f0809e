// The processes that start by themselves, the soonest first.

import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip } from '../lib/format.js';
import { stringify } from '../lib/json.js';
import { href } from '../lib/router.js';
import { empty, loading } from '../ui/empty.js';
import { card, notice, pageHeader } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { fullTime, time } from '../ui/time.js';

/** @typedef {import('../lib/shapes.js').Schedule & {name: string}} Row */

/** @param {import('../lib/router.js').Page} page */
export default function schedulesPage(page) {
  const content = h('div', { class: 'stack' }, card({}, loading()));
  page.poll(async (signal) => {
    /** @type {{processes: import('../lib/shapes.js').Process[], partial?: boolean}} */
    const { processes, partial } = await get('/v1/processes', {}, signal);
    const rows = processes.flatMap(({ name, schedule }) => (schedule ? { name, ...schedule } : []))
      .sort((a, b) => Date.parse(a.next ?? '9999') - Date.parse(b.next ?? '9999'));
    patch(content,
      partial && notice('warn', 'The backbone does not answer, so this is only what this peer holds.'),
      card({}, rows.length ? scheduleTable(rows) : empty({ icon: 'calendar', title: 'Nothing is scheduled' },
        h('p', {}, 'Give a process a block such as ', h('code', {}, 'schedule { cron = "30 6 * * *" }'), ' and deploy it.'))));
  }, 5000);
  return [pageHeader({ title: 'Schedules', about: 'The processes that start by themselves, the soonest first.' }), content];
}

/** @param {Row[]} rows */
function scheduleTable(rows) {
  return table({
    rows,
    key: (row) => row.name,
    href: (row) => href('/instances', { process: row.name }),
    columns: [
      { title: 'Process', cell: (row) => h('strong', {}, row.name) },
      { title: 'Next', cell: ({ next }) => (next ? [time(next), h('div', { class: 'muted small' }, fullTime(next))] : 'unknown') },
      { title: 'Cron', cell: (row) => [h('code', {}, row.cron), h('div', { class: 'muted small' }, row.timezone)] },
      { title: 'Input', class: 'wide optional', cell: (row) => h('code', { class: 'muted' }, clip(stringify(row.input ?? {}), 200)) },
      { title: 'Overlap', cell: (row) => row.overlap },
      { title: 'Catch up', cell: (row) => row.catch_up.replace(/(?<=[hm])0[ms]/g, '') },
    ],
  });
}
