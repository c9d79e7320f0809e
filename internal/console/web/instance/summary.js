// The top of an instance's page: why it stands where it does, and its particulars.

import { h } from '../lib/dom.js';
import { clip, duration, elapsed, number, sentence } from '../lib/format.js';
import { href } from '../lib/router.js';
import { tag } from '../ui/badge.js';
import { card, facts, notice, unreachableNotice } from '../ui/layout.js';
import { instanceLink, processLink } from '../ui/links.js';
import { fullTime, time, waitingFor } from '../ui/time.js';

/** @typedef {import('../lib/shapes.js').Instance} Instance */

/** How many waits, names or children are listed. */
const listed = 5;

/** @param {Instance} instance */
export function situation({ status, error, waiting = [], unreachable, partial, steps = [] }) {
  const stuck = status === 'stuck';
  const children = steps.flatMap((step) => (step.child && !step.finished ? step.child : [])).slice(0, 100);
  const waits = [...Map.groupBy(waiting, ({ step, reason }) => `${step}\n${reason}`).values()];
  return [
    unreachableNotice(unreachable, 'The steps that ran there are missing.'),
    partial && notice('warn', 'The backbone does not answer, so the names that it holds are missing.'),
    error && !stuck && failure(error, status === 'cancelled' || status === 'terminated' ? 'quiet' : 'bad'),
    waits.length > 0 && notice(stuck ? 'warn' : 'wait',
      waits.slice(0, listed).map(([{ step, reason, lock }, ...alike]) => h('p', {},
        step && h('strong', {}, step, ': '),
        linked(step ? waitingFor(reason) : sentence(waitingFor(reason)), [...children, ...lock?.holders ?? [], ...(lock?.waiters ?? []).map((waiter) => waiter.instance)]),
        alike.length > 0 && ` (${number(alike.length + 1)} times)`)),
      more(waits.length - listed)),
  ];
}

/**
 * @param {import('../lib/shapes.js').Failure} error
 * @param {import('../ui/badge.js').Tone} tone
 */
export function failure({ code, message, step }, tone) {
  return notice(tone, h('strong', {}, clip(code, 200)), step && [' at ', h('strong', {}, step)], message && `: ${clip(message, 10_000)}`);
}

/**
 * Makes links of the ids in a text.
 * @param {string} text
 * @param {string[]} ids
 */
function linked(text, ids) {
  return text.split(/\b(\w{14,17})\b/).map((part) => (ids.includes(part) ? instanceLink(part) : part));
}

/** @param {number} rest */
function more(rest) {
  return rest > 0 && h('span', { class: 'muted' }, `and ${number(rest)} more`);
}

/** @param {Instance} instance */
export function summary(instance) {
  const { process, version, trigger, parent, holds = [], steps = [] } = instance;
  const children = [...new Set(steps.flatMap((step) => step.child ?? []))];
  return card({ class: 'padded' }, facts({
    Process: version ? [processLink(process), ` version ${version}`] : instance.event ? processLink(process) : 'not deployed',
    Started: [fullTime(instance.started), h('span', { class: 'muted' }, ' · ', time(instance.started))],
    'Started by': instance.started_by && h('span', { title: `With the roles ${instance.roles?.join(', ')}` }, instance.started_by),
    Allows: instance.allow?.join(', '),
    Duration: duration(elapsed(instance), !instance.finished && elapsed(instance) < 60_000),
    Home: instance.home,
    Key: instance.key,
    Trigger: trigger && h('a', { href: href('/instances', { trigger }) }, trigger),
    Parent: parent && instanceLink(parent),
    Children: children.length > 0 && h('div', { class: 'actions' }, children.slice(0, listed).map(instanceLink), more(children.length - listed)),
    'Restarts after deadlocks': instance.restarts,
    Holds: holds.length > 0 && h('div', { class: 'actions' },
      holds.slice(0, listed).map(({ name, mode }) => h('span', {}, h('a', { href: href('/locks', { prefix: name }) }, name), ' ', tag(mode))),
      more(holds.length + (instance.more_holds ?? 0) - listed)),
  }));
}
