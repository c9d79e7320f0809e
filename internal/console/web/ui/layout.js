// The parts that pages are laid out with.

import { h } from '../lib/dom.js';
import { clip } from '../lib/format.js';
import { icon } from './icon.js';

/** @typedef {import('../lib/dom.js').Child} Child */

/**
 * @param {{title: Child, about?: Child, back?: {label: string, href: string}}} heading
 * @param {Child[]} actions
 */
export function pageHeader({ title, about, back }, ...actions) {
  return h('header', { class: 'page-header' },
    h('div', { class: 'page-heading' },
      back && h('a', { class: 'back', href: back.href }, icon('left'), back.label),
      h('h1', {}, title),
      about && h('div', { class: 'about' }, about)),
    h('div', { class: 'actions' }, actions));
}

/**
 * A box. Its content reaches its edges, as a table should; wrap other content in `.padded`.
 * @param {{title?: string, aside?: Child, class?: string}} heading
 * @param {Child[]} children
 */
export function card({ title, aside, class: name }, ...children) {
  return h('section', { class: ['card', name], key: title },
    title && h('header', {}, h('h2', {}, title), h('div', { class: 'actions' }, aside)),
    children);
}

/**
 * @param {import('./badge.js').Tone} tone
 * @param {Child[]} children
 */
export function notice(tone, ...children) {
  const grave = tone === 'bad' || tone === 'warn';
  return h('div', { class: ['notice', `tone-${tone}`], role: grave && 'alert' },
    icon(grave ? 'alert' : tone === 'wait' ? 'clock' : 'info'), h('div', {}, children));
}

/**
 * Says which peers are missing from an answer, if any.
 * @param {string[] | undefined} peers
 * @param {string} consequence
 */
export function unreachableNotice(peers, consequence) {
  return !!peers?.length && notice('warn', 'No answer from ', h('strong', {}, clip(peers.join(', '), 200)), `. ${consequence}`);
}

/**
 * Named values, of which the empty ones are left out.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  return h('dl', { class: 'facts' }, Object.entries(values).map(([name, value]) =>
    (value || value === 0) && h('div', { key: name }, h('dt', {}, name), h('dd', {}, value))));
}

/**
 * A control of a form, with its label.
 * @param {Child} label
 * @param {HTMLElement} control
 * @param {Child} [hint]
 */
export function field(label, control, hint) {
  return h('label', { class: ['field', control.matches('[type=checkbox]') && 'checkbox'] },
    h('span', { class: 'label' }, label), control, hint && h('span', { class: 'hint' }, hint));
}

/**
 * The box that `/` goes to.
 * @param {string} placeholder
 * @param {string | undefined} value
 * @param {(text: string) => void} search is called once the typing pauses
 */
export function searchBox(placeholder, value, search) {
  let timer = 0;
  const input = h('input', {
    type: 'search', placeholder, value, 'aria-label': placeholder, spellcheck: 'false', autocomplete: 'off',
    oninput() {
      clearTimeout(timer);
      timer = setTimeout(() => search(input.value.trim()), 200);
    },
  });
  return h('div', { class: 'search', stable: placeholder }, icon('search'), input, h('kbd', {}, '/'));
}

/**
 * A row of choices, of which one is taken.
 * @param {string} label
 * @param {[value: string, label: Child][]} choices
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
export function tabs(label, choices, chosen, choose) {
  return h('div', { class: 'tabs', role: 'group', 'aria-label': label }, choices.map(([value, text]) =>
    h('button', { type: 'button', value, 'aria-pressed': String(value === chosen), onclick: () => choose(value) }, text)));
}
