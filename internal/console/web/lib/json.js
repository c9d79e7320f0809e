// JSON that keeps every digit. Use it in place of JSON.parse and JSON.stringify.

/** @typedef {{rawJSON?: (text: string) => unknown}} RawJSON what TypeScript does not know of yet */
const { rawJSON } = /** @type {RawJSON} */ (JSON);

/** Whether this browser can read and write the text of a number. */
export const keepsDigits = rawJSON !== undefined;

/** A number that a JavaScript number would change, such as 9007199254740993 or 1.10. */
export class Exact {
  /** @param {string} text */
  constructor(text) { this.text = text; }
  toJSON() { return rawJSON?.(this.text); }
  toString() { return this.text; }
  valueOf() { return Number(this.text); }
}

/**
 * @param {string} text
 * @returns {any}
 * @throws {SyntaxError}
 */
export function parse(text) {
  return JSON.parse(text, revive);
}

/**
 * @param {string} _key
 * @param {unknown} value
 * @param {{source: string}} [context]
 */
function revive(_key, value, context) {
  return typeof value === 'number' && context && String(value) !== context.source ? new Exact(context.source) : value;
}

/**
 * @param {unknown} value
 * @param {number} [indent]
 */
export function stringify(value, indent) {
  return JSON.stringify(value, null, indent);
}
