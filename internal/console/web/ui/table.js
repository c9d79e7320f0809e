import { h } from '../lib/dom.js';

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => import('../lib/dom.js').Child} cell
 * @property {string} [class] `numeric`, `wrapped`, `wide` to wrap and take the spare room, `optional` to go in a narrow window
 */

/**
 * A table. With `href` or `choose`, a click on a row follows it, as do j, k and Enter.
 * @template Row
 * @param {object} options
 * @param {Column<Row>[]} options.columns
 * @param {Row[]} options.rows
 * @param {(row: Row) => string} options.key
 * @param {(row: Row) => string} [options.href]
 * @param {(row: Row) => void} [options.choose]
 * @param {string} [options.chosen] the key of the row to mark
 * @param {import('../lib/dom.js').Child} [options.detail] what to show under that row
 */
export function table({ columns, rows, key, href, choose, chosen, detail }) {
  /**
   * @param {Row} row
   * @param {import('../lib/dom.js').Child} content
   */
  function opener(row, content) {
    if (href) return h('a', { class: 'row-link', href: href(row) }, content);
    return choose ? h('button', { class: 'row-link', type: 'button', onclick: () => choose(row) }, content) : content;
  }
  return h('div', { class: 'table', key: 'table' }, h('table', {},
    h('thead', {}, h('tr', {}, columns.map((column) => h('th', { class: column.class, scope: 'col' }, column.title)))),
    h('tbody', { onclick: followRow }, rows.map((row) => [
      h('tr', { key: key(row), 'aria-current': key(row) === chosen && 'true' },
        columns.map(({ cell, class: name }, index) => h('td', { class: name }, index ? cell(row) : opener(row, cell(row))))),
      key(row) === chosen && detail && h('tr', { key: `under ${chosen}` }, h('td', { class: 'detail', colspan: columns.length }, detail)),
    ]))));
}

/** @param {MouseEvent} event */
function followRow({ target }) {
  if (!(target instanceof Element) || target.closest('a, button, input, summary') || getSelection()?.toString()) return;
  /** @type {HTMLElement | null | undefined} */
  const link = target.closest('tr')?.querySelector('.row-link');
  link?.focus();
  link?.click();
}

/**
 * Moves the focus through the rows of the page's tables.
 * @param {1 | -1} step
 */
export function moveInRows(step) {
  const links = [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('main .row-link'))];
  const at = links.findIndex((link) => link.closest('tr')?.contains(document.activeElement));
  links[at < 0 ? 0 : at + step]?.focus();
}
