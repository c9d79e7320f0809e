// Shows or edits HCL. It is a plain textarea, so that undo, selection, input methods and screen
// readers are the browser's own. Its letters are invisible, and the lines in view are drawn beneath.

import { h } from '../lib/dom.js';
import { editBetween, shifting, typing } from './indent.js';
import { Lines } from './lines.js';

/** @typedef {import('./indent.js').Edit} Edit */
/** @typedef {{from: number, to: number, severity: string}} Mark */

/** As in styles/code.css, in px. */
const lineHeight = 20;
const padding = 10;
/** Browsers take minutes over an undoable insertion that is much longer. */
const longestUndoable = 50_000;

/**
 * @param {object} options
 * @param {string} options.label
 * @param {string} options.text
 * @param {number} [options.firstLine] the number to count from
 * @param {() => void} [options.onChange] without it the text is read-only
 * @param {(offset: number) => void} options.onCursor
 */
export function codeBox({ label, text, firstLine = 1, onChange, onCursor }) {
  const area = h('textarea', {
    'aria-label': label, readonly: !onChange, wrap: 'off', spellcheck: 'false', autocapitalize: 'off', autocomplete: 'off', autocorrect: 'off',
    oninput, onkeydown, onbeforeinput, onscroll: render, onselectionchange: moved, onkeyup: moved, onmouseup: moved,
  }, text);
  const [gutter, page] = [h('div', { class: 'code-numbers' }), h('div', { class: 'code-lines' })];
  const element = h('div', { class: 'code-box', stable: area }, h('div', { class: 'code-paint', 'aria-hidden': 'true' }, page, gutter), area);
  let shown = area.value;
  const lines = new Lines(shown);
  /** @type {Mark[]} */
  let marks = [];
  /** @type {{from: number, to: number} | null} */
  let region = null;
  let cursor = 0;
  /** Some browsers report `edit` as if it were typed. */
  let editing = false;
  area.setSelectionRange(0, 0);
  new ResizeObserver(render).observe(area);

  function render() {
    const first = Math.max(0, Math.floor((area.scrollTop - padding) / lineHeight));
    const count = Math.max(0, Math.min(lines.all.length - first, Math.ceil(area.clientHeight / lineHeight) + 1));
    const current = onChange ? lines.indexAt(cursor) : -1;
    const rows = Array.from({ length: count }, (_, i) => {
      const index = first + i;
      const [from, to] = [lines.starts[index], lines.starts[index] + lines.all[index].length];
      const here = marks.filter((mark) => mark.from <= to && (mark.to > from || mark.from >= from));
      const within = region && region.from <= to && region.to > from;
      const gravest = here.find(({ severity }) => severity === 'error') ?? here[0];
      return [
        h('div', { class: [index === current && 'current', within && 'within', gravest?.severity] }, firstLine + index),
        h('div', { class: [index === current && 'current', within && 'within'] }, here.map((mark) => underline(lines.all[index], from, mark)), lines.coloured(index)),
      ];
    });
    element.style.setProperty('--digits', String(Math.max(2, String(firstLine + lines.all.length).length)));
    element.style.setProperty('--top', `${padding + first * lineHeight - area.scrollTop}px`);
    element.style.setProperty('--left', `${-area.scrollLeft}px`);
    gutter.replaceChildren(...rows.map(([number]) => number));
    page.replaceChildren(...rows.map(([, line]) => line));
  }

  function oninput() {
    // The marks move with their text until the next check replaces them.
    const { from, to, text: added } = editBetween(shown, area.value);
    const shift = (/** @type {number} */ offset) => (offset <= from ? offset : Math.max(from, offset + added.length - (to - from)));
    for (const mark of region ? [...marks, region] : marks) [mark.from, mark.to] = [shift(mark.from), shift(mark.to)];
    lines.set(shown = area.value);
    cursor = area.selectionStart;
    render();
    onChange?.();
  }

  function moved() {
    if (cursor === area.selectionStart) return;
    cursor = area.selectionStart;
    render();
    onCursor(cursor);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    if (event.key !== 'Tab' || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    instead(event, shifting(shown, area.selectionStart, area.selectionEnd, event.shiftKey));
  }

  /** @param {InputEvent} event */
  function onbeforeinput(event) {
    const typed = event.inputType === 'insertLineBreak' ? '\n' : event.inputType === 'insertText' && event.data;
    if (typed && !editing) instead(event, typing(shown, area.selectionStart, area.selectionEnd, typed));
  }

  /**
   * @param {Event} event
   * @param {Edit | undefined} change
   */
  function instead(event, change) {
    if (!change || !onChange) return;
    event.preventDefault();
    edit(change);
  }

  /** @param {Edit} change */
  function edit({ from, to, text: added, select = [from + added.length, from + added.length] }) {
    area.focus({ preventScroll: true });
    if (area.value.slice(from, to) !== added) {
      area.setSelectionRange(from, to);
      editing = true;
      // Nothing has replaced execCommand as the way into the browser's undo history.
      if (added.length > longestUndoable || !document.execCommand(added ? 'insertText' : 'delete', false, added)) {
        area.setRangeText(added, from, to);
        oninput();
      }
      editing = false;
    }
    place(...select);
  }

  /**
   * Selects a piece, and scrolls to it.
   * @param {number} from
   * @param {number} to
   */
  function place(from, to) {
    area.setSelectionRange(from, to);
    const index = lines.indexAt(from);
    const top = padding + index * lineHeight;
    if (top < area.scrollTop || top + 2 * lineHeight > area.scrollTop + area.clientHeight) area.scrollTop = top - area.clientHeight / 3;
    const left = ((from - lines.starts[index]) * lineHeight) / 2.6; // about, as letters are not all one width
    if (left < area.scrollLeft || left > area.scrollLeft + area.clientWidth) area.scrollLeft = left - area.clientWidth / 2;
    moved();
  }

  return {
    element,
    lines,
    edit,
    place,
    focus: () => area.focus(),
    text: () => shown,
    cursor: () => area.selectionStart,
    /**
     * Shows another document, with no way back by undo.
     * @param {string} next
     */
    load(next) {
      area.value = next;
      [marks, region, shown] = [[], null, area.value];
      lines.set(shown);
      place(0, 0);
      render();
    },
    /** @param {Mark[]} next are kept, and moved as the text changes */
    mark(next) {
      marks = next;
      render();
    },
    /** @param {{from: number, to: number} | null} next the piece whose lines stand out */
    highlight(next) {
      region = next;
      render();
    },
  };
}

/**
 * An invisible copy of a line up to a mark, so that the underline falls in the right place whatever the letters' widths.
 * @param {string} line
 * @param {number} start
 * @param {Mark} mark
 */
function underline(line, start, { from, to, severity }) {
  const begin = from < start ? Math.max(0, line.search(/\S/)) : from - start;
  return h('span', { class: 'code-mark' }, line.slice(0, begin), h('u', { class: severity }, line.slice(begin, to - start) || '\u00a0'));
}
