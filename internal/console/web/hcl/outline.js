// Finds the blocks and attributes of a text as it stands, errors and all. The peer's ranges would
// be those of the last text that had none.

import { scanLine } from './scan.js';

/**
 * A block, or an attribute if it has no `open`. All places are offsets.
 * @typedef {object} Item
 * @property {string} type a block's keyword, or an attribute's name
 * @property {string} [name]
 * @property {number} start
 * @property {number} end
 * @property {number} [open] just past its opening brace
 * @property {number} [close] at its closing brace, if it has one
 * @property {Item[]} items
 */

/** The keywords of the blocks that a graph shows. */
export const flowTypes = new Set(['step', 'start', 'let', 'parallel', 'each', 'choose', 'try', 'loop', 'wait', 'sleep', 'fail', 'gather']);

/**
 * @param {string} text
 * @returns {Item[]}
 */
export function outline(text) {
  /** @type {Item[]} the open blocks, under one that stands for the file */
  const stack = [{ type: '', start: 0, end: text.length, items: [] }];
  /** @type {Item | null} the statement under way */
  let item = null;
  let [assigned, depth] = [false, 0];
  for (const { kind, text: token, start } of significant(text)) {
    const parent = stack[stack.length - 1];
    if (depth === 0 && (token === '\n' || token === '}')) {
      [item, assigned] = [null, false];
      if (token === '}' && stack.length > 1) Object.assign(stack.pop() ?? {}, { close: start, end: start + 1 });
    } else if (!item) {
      parent.items.push(item = { type: token, start, end: start + token.length, items: [] });
    } else if (token === '{' && !assigned && depth === 0) {
      stack.push(Object.assign(item, { open: start + 1, end: text.length }));
      item = null;
    } else if (token !== '\n') {
      item.end = start + token.length;
      if (kind === 'mark') depth = Math.max(0, depth + Number('{[('.includes(token)) - Number('}])'.includes(token)));
      if (token === '=') assigned = true;
      else if (!assigned) item.name ??= unquote(token);
    }
  }
  return stack[0].items;
}

/**
 * Yields the tokens that give a text its structure, and "\n" where a line's end ends a statement.
 * @param {string} text
 */
function* significant(text) {
  /** @type {import('./scan.js').State} */
  let state = null;
  let start = 0;
  for (const line of text.split('\n')) {
    const scanned = scanLine(line, state);
    for (const { kind, text: token, nested } of scanned.tokens) {
      if (kind !== 'space' && kind !== 'comment' && (!nested || (kind === 'string' && token.length > 1) || token === '"')) yield { kind, text: token, start };
      start += token.length;
    }
    state = scanned.state;
    if (!state) yield { kind: 'space', text: '\n', start };
    start++;
  }
}

/** @param {string} label */
function unquote(label) {
  try {
    return label.startsWith('"') ? String(JSON.parse(label)).replace(/([$%])\1\{/g, '$1{').normalize() : label;
  } catch {
    return label;
  }
}

/**
 * The blocks around an offset, outermost first.
 * @param {Item[]} items
 * @param {number} offset
 */
export function blocksAt(items, offset) {
  const path = [];
  for (let block; (block = items.find(({ open, start, end }) => open && start <= offset && offset <= end)); items = block.items) path.push(block);
  return path;
}

/**
 * All that is inside an item, at any depth.
 * @param {Item} item
 */
export function descendants(item) {
  const all = [...item.items];
  for (const { items } of all) for (const inner of items) all.push(inner);
  return all;
}
