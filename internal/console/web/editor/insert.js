// Finds the place for a new block, and a name for it.

import { indentAt, unit } from '../hcl/indent.js';
import { blocksAt, descendants, flowTypes, outline } from '../hcl/outline.js';

/** @typedef {import('../hcl/outline.js').Item} Item */

/**
 * @typedef {object} Snippet
 * @property {string} type the block's keyword
 * @property {string} name made unique as needed
 * @property {string[]} lines its content; ‸ marks where the cursor goes, which is otherwise on the name
 * @property {string[]} [afterPivot] more, so that the block may follow a pivot
 */

const sequences = new Set(['process', 'branch', 'case', 'option', 'each', 'loop']);

/**
 * Puts a block after the one at the cursor, or first in the body that the cursor is in.
 * @param {string} text
 * @param {number} cursor
 * @param {Snippet} snippet
 * @returns {import('../hcl/indent.js').Edit}
 */
export function insertion(text, cursor, snippet) {
  const processes = outline(text).filter(({ type, open }) => type === 'process' && open);
  const process = processes.findLast(({ start }) => start <= cursor) ?? processes[0];
  if (!process) {
    const before = `${text.trim() ? '\n' : ''}process "new" {\n`;
    return edit(text.length, text.length, before, write(snippet, snippet.name, unit, false), '\n}\n');
  }
  const inside = blocksAt([process], cursor).findLast(({ type, open = 0, close = Infinity }) => sequences.has(type) && open <= cursor && cursor <= close);
  const { items, start, open = 0, close } = inside ?? process;
  const anchor = items.findLast((item) => flowTypes.has(item.type) && (!inside || item.start <= cursor)) ?? lastOfPreamble(items);
  const after = anchor?.end ?? open;

  const all = descendants(process);
  const pastPivot = all.some((item) => item.type === 'pivot' && item.start < after && text.slice(item.start, item.end).endsWith('true'));
  const outer = indentAt(text, start);
  const oneLine = close !== undefined && !text.slice(open, close).includes('\n');
  const indent = items[0] && !oneLine ? indentAt(text, items[0].start) : outer + unit;
  const block = write(snippet, freshName(snippet.name, all), indent, pastPivot);
  if (oneLine) { // which cannot hold a block, and so is opened up
    const content = text.slice(open, close).trim();
    const [above, below] = !content ? ['', ''] : anchor ? [`${indent}${content}\n\n`, ''] : ['', `\n\n${indent}${content}`];
    return edit(open, close, `\n${above}`, block, `${below}\n${outer}`);
  }
  const end = after + (/^[ \t]*(?:(?:#|\/\/).*)?/.exec(text.slice(after))?.[0].length ?? 0); // a comment stays on its line
  const crowded = /^\n[ \t]*[^\s}]/.test(text.slice(end));
  return edit(end, end, anchor ? '\n\n' : '\n', block, crowded || text[end] !== '\n' ? '\n' : '');
}

/**
 * The last of the inputs and settings that come before a body's steps.
 * @param {Item[]} items
 */
function lastOfPreamble(items) {
  const first = items.findIndex(({ type }) => flowTypes.has(type) || type === 'output');
  return first < 0 ? items.at(-1) : items[first - 1];
}

/**
 * @param {string} wanted
 * @param {Item[]} items
 */
function freshName(wanted, items) {
  const taken = new Set(items.filter(({ type }) => flowTypes.has(type)).map(({ name }) => name));
  let name = wanted;
  for (let n = 2; taken.has(name); n++) name = `${wanted}_${n}`;
  return name;
}

/**
 * @param {Snippet} snippet
 * @param {string} name
 * @param {string} indent
 * @param {boolean} pastPivot
 */
function write({ type, lines, afterPivot = [] }, name, indent, pastPivot) {
  const content = [...lines, ...(pastPivot ? afterPivot : [])].map((line) => unit + line);
  const label = content.some((line) => line.includes('‸')) ? name : `‸${name}‸`;
  return [`${type} "${label}" {`, ...content, '}'].map((line) => indent + line).join('\n');
}

/**
 * @param {number} from
 * @param {number} to
 * @param {string} before
 * @param {string} block with its cursor marks
 * @param {string} after
 * @returns {import('../hcl/indent.js').Edit}
 */
function edit(from, to, before, block, after) {
  const parts = block.split('‸');
  const start = from + before.length + parts[0].length;
  return { from, to, text: before + parts.join('') + after, select: [start, start + (parts.length > 2 ? parts[1].length : 0)] };
}
