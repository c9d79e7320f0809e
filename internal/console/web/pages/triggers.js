// The triggers of the peer that serves the console.

import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip, count, number } from '../lib/format.js';
import { href } from '../lib/router.js';
import { badge, tag } from '../ui/badge.js';
import { command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, pageHeader } from '../ui/layout.js';
import { instanceHref, processLink } from '../ui/links.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';

/** @typedef {import('../lib/shapes.js').Trigger} Trigger */

/** @param {import('../lib/router.js').Page} page */
export default function triggersPage(page) {
  const list = card({}, loading());
  page.poll(async (signal) => {
    /** @type {{triggers: Trigger[]}} */
    const { triggers } = await get('/v1/triggers', {}, signal);
    patch(list, triggers.length ? triggerTable(triggers) : empty({ icon: 'bolt', title: 'This peer has no triggers' },
      h('p', {}, 'A ', h('code', {}, 'trigger'), ' block starts a process for each new file, webhook or call of a service. Register it on the peer that sees them.'),
      command('osiris register triggers.hcl')));
  });
  return [pageHeader({ title: 'Triggers', about: 'What starts instances on this peer. Each other peer lists its own.' }), list];
}

/** @param {Trigger[]} triggers */
function triggerTable(triggers) {
  return table({
    rows: triggers,
    key: (trigger) => trigger.name,
    href: (trigger) => href('/instances', { trigger: trigger.name }),
    columns: [
      { title: 'Trigger', cell: (trigger) => h('strong', {}, trigger.name) },
      { title: 'State', cell: state },
      { title: 'Starts', class: 'optional', cell: (trigger) => processLink(trigger.process) },
      { title: 'Source', class: 'wide', cell: source },
      { title: 'Events', class: 'numeric optional', cell: (trigger) => number(trigger.events) },
      { title: 'Backlog', class: 'numeric', cell: (trigger) => number(trigger.backlog) },
      { title: 'Latest', class: 'numeric optional', cell: (trigger) => time(trigger.latest) ?? h('span', { class: 'muted' }, 'never') },
    ],
  });
}

/** @param {Trigger} trigger */
function state({ registered, failed, source_error: hindrance }) {
  if (!registered) return badge('unregistered');
  return failed || hindrance ? badge('warning', 'hindered') : badge('ok', 'watching');
}

/** @param {Trigger} trigger */
function source(trigger) {
  return [
    trigger.source && tag(trigger.source), ' ', h('span', { class: 'muted' }, trigger.url ?? trigger.position),
    trigger.source_error && h('div', { class: 'toned tone-warn' }, trigger.source_error),
    trigger.error && h('div', { class: 'toned tone-warn' },
      `${count(trigger.failed, 'event')} cannot start: ${clip(trigger.error, 400)}. `,
      trigger.error_id && h('a', { href: instanceHref(trigger.error_id) }, 'See the last')),
  ];
}
