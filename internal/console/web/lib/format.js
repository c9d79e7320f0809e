// Numbers and durations in words.

/** @param {number} n */
export function number(n) {
  return n.toLocaleString('en-US', { maximumFractionDigits: Math.abs(n) < 10 ? 1 : 0 });
}

/**
 * @param {number} n
 * @param {string} one
 * @param {string} [many]
 */
export function count(n, one, many = `${one}s`) {
  return `${number(n)} ${n === 1 ? one : many}`;
}

/** @type {[string, number][]} */
const units = [['d', 86_400_000], ['h', 3_600_000], ['min', 60_000], ['s', 1000]];

/**
 * @param {number} ms
 * @param {boolean} [rough] in its largest unit alone
 */
export function duration(ms, rough = false) {
  if (ms < 999.5 && !rough) return `${number(Math.max(0, ms))} ms`;
  if (ms < 59_500 && !rough) return `${number(ms / 1000)} s`;
  const whole = Math.round(ms / 1000) * 1000;
  const index = units.findIndex(([, size]) => whole >= size);
  if (index < 0) return '0 s';
  const [unit, size] = units[index];
  const [smaller, smallerSize] = units[index + 1] ?? units[index];
  const rest = rough ? 0 : Math.floor((whole % size) / smallerSize);
  return `${Math.floor(whole / size)} ${unit}${rest ? ` ${rest} ${smaller}` : ''}`;
}

/**
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} measure
 */
export function sum(items, measure) {
  return items.reduce((total, item) => total + measure(item), 0);
}

/**
 * The milliseconds that an instance or a step took, or has taken so far.
 * @param {{started: string, finished?: string}} span
 */
export function elapsed({ started, finished }) {
  return (finished ? instant(finished) : Date.now()) - instant(started);
}

/**
 * Date.parse with the fraction of a millisecond, which is all that many calls take.
 * @param {string} when in RFC 3339
 */
export function instant(when) {
  return Date.parse(when) + Number(`0.${/\.\d{3}(\d+)/.exec(when)?.[1] ?? 0}`);
}

/**
 * Makes a message of the API, which may begin with a name, begin like a sentence.
 * @param {string} message
 */
export function sentence(message) {
  return message.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase());
}

/**
 * Cuts a text that could be of any length.
 * @param {string} text
 * @param {number} most
 */
export function clip(text, most) {
  return text.length > most ? `${text.slice(0, most - 1).toWellFormed()}…` : text;
}
