import { Lines } from '../hcl/lines.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { empty } from '../ui/empty.js';
import { diff } from './diff.js';

/** @typedef {import('../graph/shapes.js').Definition} Definition */
/** @typedef {import('./diff.js').Row} Row */

/** The unchanged lines shown on either side of a change. */
const context = 3;
/** How many lines are drawn at a time. */
const portion = 1000;

/**
 * Shows what changed from one version to another.
 * @param {Definition} from
 * @param {Definition} to
 */
export function diffView(from, to) {
  const [old, next] = [new Lines(from.source), new Lines(to.source)];
  const { rows, rough } = diff(old.all, next.all);
  const [removed, added] = [rows.filter((row) => row.new === undefined).length, rows.filter((row) => row.old === undefined).length];
  if (!added && !removed) return empty({ icon: 'check', title: 'No differences' }, h('p', {}, 'These two have the same source.'));

  /** @param {Row} row */
  function line({ old: i, new: j }) {
    return h('div', { class: ['diff-line', i === undefined && 'added tone-good', j === undefined && 'removed tone-bad'] },
      h('span', { class: 'diff-number' }, i !== undefined && from.line + i),
      h('span', { class: 'diff-number' }, j !== undefined && to.line + j),
      h('span', { class: 'diff-sign' }, i === undefined ? '+' : j === undefined && '−'),
      h('code', {}, j === undefined ? old.coloured(i ?? 0) : next.coloured(j)));
  }

  /**
   * @param {Row[]} hidden
   * @param {string} what
   */
  function fold(hidden, what) {
    const unfold = () => element.replaceWith(...show(hidden));
    const element = h('button', { type: 'button', class: 'diff-fold', onclick: unfold }, `Show ${count(hidden.length, `${what} line`)}`);
    return element;
  }

  /**
   * @param {Row[]} some
   * @returns {HTMLElement[]}
   */
  function show(some) {
    return [...some.slice(0, portion).map(line), ...(some.length > portion ? [fold(some.slice(portion), 'more')] : [])];
  }

  const parts = [];
  let drawn = 0;
  for (const { near, start, end } of stretches(rows)) {
    if (drawn > portion) {
      parts.push(fold(rows.slice(start), 'more'));
      break;
    }
    if (near) drawn += end - start;
    parts.push(near || end - start < context ? show(rows.slice(start, end)) : fold(rows.slice(start, end), 'unchanged'));
  }
  return h('div', { class: 'diff' },
    h('p', { class: 'diff-summary' },
      h('span', { class: 'toned tone-good' }, `${count(added, 'line')} added`), ', ', h('span', { class: 'toned tone-bad' }, `${removed} removed`),
      rough && '. They differ too much to find the fewest changes.'),
    parts);
}

/**
 * Divides rows into those near a change and those that are not.
 * @param {Row[]} rows
 */
function* stretches(rows) {
  const isNear = (/** @type {number} */ i) => rows.slice(Math.max(0, i - context), i + context + 1).some((row) => row.old === undefined || row.new === undefined);
  for (let start = 0, end = 0; start < rows.length; start = end) {
    const near = isNear(start);
    while (end < rows.length && isNear(end) === near) end++;
    yield { near, start, end };
  }
}
