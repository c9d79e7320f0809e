import { h } from '../lib/dom.js';
import { icon } from './icon.js';

/** The place of the toasts. It is on the page from the start, or a screen reader would miss the first. */
export const toasts = h('div', { class: 'toasts', role: 'status' });

/**
 * Says briefly how an action went.
 * @param {string} message
 * @param {'good' | 'bad'} [tone]
 */
export function toast(message, tone = 'good') {
  const element = h('div', { class: ['toast', `tone-${tone}`] }, icon(tone === 'good' ? 'check' : 'alert'), h('span', {}, message));
  toasts.append(element);
  setTimeout(() => element.remove(), tone === 'good' ? 4000 : 10_000);
}
