// Shows and takes JSON values. One of many MiB costs no more than what is unfolded of it.

import { h } from '../lib/dom.js';
import { clip, count, number } from '../lib/format.js';
import { Exact, parse, stringify } from '../lib/json.js';
import { button, copyButton } from './button.js';

/** How many members, and how many characters of a string, are shown at first. */
const firstMembers = 50;
const firstCharacters = 1000;
/** How many lines are unfolded at first. */
const firstLines = 40;

/** @param {unknown} value */
export function jsonView(value) {
  const text = stringify(value ?? null);
  return h('div', { class: 'json', stable: text },
    h('div', { class: 'json-tools' },
      text.length > firstCharacters && button('', { icon: 'download', kind: 'quiet', title: 'Save the value', onclick: () => save(text) }),
      copyButton('the value', () => text)),
    h('div', { class: 'json-tree' }, member(null, value ?? null, { lines: firstLines })));
}

/** @param {string} text */
function save(text) {
  const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
  h('a', { href, download: 'value.json' }).click();
  URL.revokeObjectURL(href);
}

/**
 * @param {string | null} name
 * @param {unknown} value
 * @param {{lines: number}} budget
 * @returns {HTMLElement}
 */
function member(name, value, budget) {
  const label = name !== null && [h('span', { class: 'json-key' }, clip(stringify(name), 200)), ': '];
  if (typeof value !== 'object' || value === null || value instanceof Exact) return h('div', {}, label, scalar(value));
  const list = Array.isArray(value);
  const keys = list ? null : Object.keys(value);
  const size = keys?.length ?? /** @type {unknown[]} */ (value).length;
  const [opening, closing] = list ? '[]' : '{}';
  if (size === 0) return h('div', {}, label, opening, closing);

  const members = h('div', { class: 'json-members' });
  let shown = 0;
  const more = h('button', { type: 'button', class: 'json-more', onclick: () => unfold({ lines: 0 }) });
  /** @param {{lines: number}} left */
  const unfold = (left) => {
    const end = Math.min(size, shown + Math.max(firstMembers, Math.min(shown, 2000)));
    left.lines -= end - shown;
    for (; shown < end; shown++) more.before(member(keys?.[shown] ?? null, Reflect.get(value, keys?.[shown] ?? shown), left));
    more.textContent = `${number(size - shown)} more…`;
    if (shown === size) more.remove();
  };
  members.append(more);
  const open = size <= budget.lines || budget.lines === firstLines;
  if (open) unfold(budget);
  return h('details', { open, ontoggle: () => shown || unfold({ lines: firstLines / 2 }) },
    h('summary', {}, label, opening, h('span', { class: 'json-folded' }, h('i', {}, ` ${count(size, list ? 'item' : 'field')} `), closing)),
    members, closing);
}

/** @param {unknown} value */
function scalar(value) {
  const text = stringify(value);
  const kind = typeof value === 'string' ? 'json-string' : value === null || typeof value === 'boolean' ? 'json-word' : 'json-number';
  const element = h('span', { class: kind });
  let shown = 0;
  const more = h('button', { type: 'button', class: 'json-more', onclick: extend });
  function extend() {
    const end = Math.min(text.length, shown + Math.max(firstCharacters, Math.min(4 * shown, 100_000)));
    more.before(text.slice(shown, end));
    shown = end;
    more.textContent = `${count(text.length - shown, 'more character')}…`;
    if (shown === text.length) more.remove();
  }
  element.append(more);
  extend();
  return element;
}

/**
 * A box to type a value into.
 * @param {import('../lib/dom.js').Attributes} [attributes]
 */
export function jsonInput(attributes) {
  return h('textarea', { class: 'mono', rows: 4, spellcheck: 'false', autocapitalize: 'off', ...attributes });
}

/**
 * Reads what was typed, which is undefined if it is blank.
 * @param {string} what as in "The payload"
 * @param {string} text
 * @returns {unknown}
 */
export function readJSON(what, text) {
  try {
    return text.trim() ? parse(text.trim()) : undefined;
  } catch (error) {
    throw new Error(`${what} is not JSON: ${/** @type {Error} */ (error).message}. Text needs "double quotes".`, { cause: error });
  }
}
