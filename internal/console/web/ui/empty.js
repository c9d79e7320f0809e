import { h } from '../lib/dom.js';
import { icon } from './icon.js';

/**
 * What stands where there is nothing to show. The children say why, and what to do next.
 * @param {{icon: import('./icon.js').IconName, title: string}} heading
 * @param {import('../lib/dom.js').Children} children
 */
export function empty(heading, ...children) {
  return h('div', { class: 'empty', key: 'empty' }, h('div', { class: 'empty-icon' }, icon(heading.icon)), h('h3', {}, heading.title), children);
}

/** What stands there until the first answer. */
export function loading() {
  return h('div', { class: 'loading', key: 'loading', role: 'progressbar', 'aria-label': 'Loading' });
}
