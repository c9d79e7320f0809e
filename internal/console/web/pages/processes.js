// The deployed processes.

import { get, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip, count } from '../lib/format.js';
import { href } from '../lib/router.js';
import { mayOperate } from '../lib/session.js';
import { startForm } from '../process/start-form.js';
import { tag } from '../ui/badge.js';
import { button, command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, pageHeader, searchBox } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';

/** @typedef {import('../lib/shapes.js').Process} Process */

const mostRows = 300;

/** @param {import('../lib/router.js').Page} page */
export default function processesPage(page) {
  const list = card({ class: 'process-list' }, loading());
  /** @type {{processes: Process[], partial?: boolean} | undefined} */
  let listing;

  function render() {
    if (!listing) return;
    const sought = page.query.search?.toLowerCase() ?? '';
    const found = listing.processes.filter(({ name, description, services }) => [name, description, ...services].some((text) => text.toLowerCase().includes(sought)));
    patch(list,
      found.length ? processTable(found.slice(0, mostRows)) : nothing(listing.processes.length > 0),
      found.length > mostRows && h('footer', {}, `${count(found.length - mostRows, 'more process', 'more processes')}. Search to narrow the list.`),
      listing.partial && h('footer', {}, 'The backbone did not answer, so this is only what this peer holds.'));
  }

  page.poll(async (signal) => {
    listing = await get('/v1/processes', {}, signal);
    render();
  }, 5000);
  return [
    pageHeader({ title: 'Processes', about: 'What is deployed to the cluster, and can be started from any peer.' },
      searchBox('Name, description or service…', page.query.search, (search) => {
        page.setQuery({ search });
        render();
      }),
      button('New process', { icon: 'plus', href: href('/editor', { new: true }) })),
    list,
  ];
}

/** @param {Process[]} processes */
function processTable(processes) {
  return table({
    rows: processes,
    key: ({ name }) => name,
    href: ({ name }) => href(path`/processes/${name}`),
    columns: [
      {
        title: 'Process',
        class: 'wide',
        cell: ({ name, description, failover, schedule, allow }) => [
          h('span', { class: 'actions' }, h('strong', {}, name), failover && tag('failover'), schedule && tag(clip(schedule.cron, 30)),
            allow && tag(clip(`for ${allow.join(', ')}`, 60))),
          h('div', { class: 'muted' }, clip(description, 200)),
        ],
      },
      { title: 'Inputs', class: 'optional', cell: ({ inputs }) => h('span', { class: 'mono muted' }, clip(inputs.map(({ name }) => name).join(', '), 36)) },
      { title: 'Version', class: 'numeric', cell: ({ version }) => `v${version}` },
      { title: 'Deployed', class: 'optional', cell: ({ deployed }) => h('span', { class: 'muted' }, time(deployed)) },
      { title: '', cell: (process) => mayOperate(process) && button('Start', { icon: 'play', 'aria-label': `Start ${process.name}`, onclick: () => startForm(process) }) },
    ],
  });
}

/** @param {boolean} searched */
function nothing(searched) {
  if (searched) return empty({ icon: 'search', title: 'No process matches' });
  return empty({ icon: 'flow', title: 'No process is deployed' },
    h('p', {}, 'A process says which services to call, in what order, and how to undo them. Write one here, or deploy a file.'),
    button('Open the editor', { kind: 'primary', icon: 'code', href: href('/editor') }),
    command('osiris deploy process.hcl'));
}
