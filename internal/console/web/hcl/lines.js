// A text as lines with their colours. It scans only as far as it is asked to show, and after a
// change only from there on, so a long file costs little more than a short one.

import { h } from '../lib/dom.js';
import { scanLine } from './scan.js';

/** A longer line is shown without colours. */
const longestColoured = 2000;
const literals = new Set(['true', 'false', 'null', 'for', 'in', 'if']);
const variables = new Set(['input', 'step', 'each', 'loop', 'error', 'instance', 'provider', 'event', 'call', 'response']);

export class Lines {
  /** @type {string[]} */
  all = [];
  /** @type {number[]} the offset of each */
  starts = [];
  /** @type {import('./scan.js').State[]} */
  #states = [null];

  /** @param {string} text with LF line ends */
  constructor(text) {
    this.set(text);
  }

  /** @param {string} text */
  set(text) {
    const lines = text.split('\n');
    const changed = lines.findIndex((line, i) => line !== this.all[i]);
    if (changed >= 0) this.#states.length = Math.min(this.#states.length, changed + 1);
    let offset = 0;
    this.all = lines;
    this.starts = lines.map((line) => (offset += line.length + 1) - line.length - 1);
  }

  /**
   * The index of the line that holds an offset.
   * @param {number} offset
   */
  indexAt(offset) {
    let [low, high] = [0, this.starts.length];
    while (high - low > 1) {
      const middle = (low + high) >> 1;
      if (this.starts[middle] <= offset) low = middle;
      else high = middle;
    }
    return low;
  }

  /**
   * The offset of a position of the API, whose columns count code points and not UTF-16 units.
   * @param {import('../graph/shapes.js').Position} position
   */
  offsetOf({ line, column }) {
    const index = Math.min(line, this.all.length) - 1;
    const text = this.all[index];
    let at = 0;
    for (let left = column - 1; left > 0 && at < text.length; left--) at += (text.codePointAt(at) ?? 0) > 0xffff ? 2 : 1;
    return this.starts[index] + at;
  }

  /** @param {number} index */
  coloured(index) {
    if (this.all[index].length > longestColoured) return [this.all[index]];
    for (let i = this.#states.length - 1; i < index; i++) this.#states.push(scanLine(this.all[i], this.#states[i]).state);
    const { tokens } = scanLine(this.all[index], this.#states[index]);
    const solid = tokens.filter(({ kind }) => kind !== 'space');
    let place = -1;
    return tokens.map((token) => {
      if (token.kind === 'space') return token.text;
      place++;
      return h('span', { class: `hcl-${token.kind === 'word' ? role(token, solid[place - 1], solid[place + 1]) : token.kind}` }, token.text);
    });
  }
}

/** @typedef {import('./scan.js').Token} Token */

/**
 * @param {Token} word
 * @param {Token | undefined} before
 * @param {Token | undefined} after
 */
function role({ text, nested }, before, after) {
  if (before?.text === '.') return 'word';
  if (after?.text === '=') return 'attribute';
  if (literals.has(text)) return 'literal';
  if (after?.text === '(') return 'function';
  if (!before && !nested && (after?.kind === 'string' || after?.text === '{')) return 'keyword';
  return variables.has(text) ? 'variable' : 'word';
}
