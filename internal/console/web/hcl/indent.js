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
 * A new line begins under the last, or further in after a bracket; a closing bracket moves out again.
 * @param {string} text
 * @param {number} from the selection
 * @param {number} to
 * @param {string} typed
 * @returns {Edit | undefined} nothing for what goes in as it is
 */
export function typing(text, from, to, typed) {
  const before = text.slice(lineStart(text, from), from);
  if (typed !== '\n') return /^[}\])]$/.test(typed) && before.endsWith(unit) && !before.trim() ? { from: from - unit.length, to, text: typed } : undefined;
  const opens = /[{[(]$/.test(before.trimEnd());
  const inner = `\n${indentAt(text, from)}${opens ? unit : ''}`;
  const closes = opens && /[}\])]/.test(text[to] ?? '');
  return { from, to, text: closes ? `${inner}\n${indentAt(text, from)}` : inner, select: [from + inner.length, from + inner.length] };
}

/**
 * What Tab does, which moves the selected lines in, or with Shift out.
 * @param {string} text
 * @param {number} from
 * @param {number} to
 * @param {boolean} out
 * @returns {Edit}
 */
export function shifting(text, from, to, out) {
  if (from === to && !out) return { from, to, text: unit };
  const start = lineStart(text, from);
  const end = from === to ? Math.max(to, start + (/^[ \t]*/.exec(text.slice(start, start + unit.length))?.[0].length ?? 0)) : to;
  const old = text.slice(start, end);
  const moved = out ? old.replace(/^(?: {1,2}|\t)/gm, '') : old.replace(/^(?=.)/gm, unit);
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
