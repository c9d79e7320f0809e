// What the keys that indent do to a text.

/**
 * Replaces the text from `from` to `to`, and then selects `select`, or else puts the cursor after it.
 * @typedef {{from: number, to: number, text: string, select?: [number, number]}} Edit
 */

export const unit = '  ';

/**
 * @param {string} text
 * @param {number} offset
 */
export function lineStart(text, offset) {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

/**
 * The white space that begins the line of an offset.
 * @param {string} text
 * @param {number} offset
 */
export function indentAt(text, offset) {
  return /^[ \t]*/.exec(text.slice(lineStart(text, offset), offset))?.[0] ?? '';
}

/**
 * @param {{key: string, shiftKey: boolean}} event
 * @param {string} text
 * @param {number} from the selection
 * @param {number} to
 * @returns {Edit | undefined} nothing for a key that the browser handles
 */
export function indenting({ key, shiftKey }, text, from, to) {
  const start = lineStart(text, from);
  const before = text.slice(start, from);
  if (key === 'Enter') {
    const opens = /[{[(]\s*$/.test(before);
    const inner = `\n${indentAt(text, from)}${opens ? unit : ''}`;
    const closes = opens && /[}\])]/.test(text[to] ?? '');
    return { from, to, text: closes ? `${inner}\n${indentAt(text, from)}` : inner, select: [from + inner.length, from + inner.length] };
  }
  if (/^[}\])]$/.test(key) && before.endsWith(unit) && !before.trim()) return { from: from - unit.length, to, text: key };
  if (key !== 'Tab') return undefined;
  if (from === to && !shiftKey) return { from, to, text: unit };
  const end = from === to ? start + Math.max(before.length, unit.length) : to;
  const old = text.slice(start, end);
  const moved = shiftKey ? old.replace(/^(?: {1,2}|\t)/gm, '') : old.replace(/^(?=.)/gm, unit);
  const last = Math.max(start, to + moved.length - old.length);
  return { from: start, to: end, text: moved, select: [from === to ? last : start, last] };
}

/**
 * The smallest edit that turns one text into another.
 * @param {string} old
 * @param {string} text
 * @returns {Edit}
 */
export function editBetween(old, text) {
  const shorter = Math.min(old.length, text.length);
  let [head, tail] = [0, 0];
  while (head < shorter && old[head] === text[head]) head++;
  while (tail < shorter - head && old[old.length - 1 - tail] === text[text.length - 1 - tail]) tail++;
  return { from: head, to: old.length - tail, text: text.slice(head, text.length - tail) };
}
