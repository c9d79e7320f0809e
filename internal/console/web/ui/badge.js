import { h } from '../lib/dom.js';

/**
 * A tone is a class that sets --tone and --tone-soft, for anything that is coloured by state.
 * @typedef {'active' | 'good' | 'warn' | 'bad' | 'undo' | 'wait' | 'quiet'} Tone
 */

/** @type {Map<string, Tone>} */
const tones = new Map(/** @type {[Tone, string][]} */ ([
  ['active', 'running write'],
  ['good', 'completed up ok'],
  ['warn', 'stuck unknown interrupted warning away leaving'],
  ['bad', 'failed lost down problem'],
  ['undo', 'compensating undone'],
  ['wait', 'waiting read'],
]).flatMap(([name, statuses]) => statuses.split(' ').map((status) => [status, name])));

/**
 * The class that colours the status of an instance, a step, a peer or a check.
 * @param {string} status
 */
export function tone(status) {
  return `tone-${tones.get(status) ?? 'quiet'}`;
}

/**
 * @param {string} status
 * @param {string} [label]
 */
export function badge(status, label = status) {
  return h('span', { class: ['badge', tone(status)] }, label);
}

/**
 * A small label that is no status.
 * @param {import('../lib/dom.js').Children} children
 */
export function tag(...children) {
  return h('span', { class: 'tag' }, children);
}
