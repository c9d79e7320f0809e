// The differences between two lists of lines, by Myers' algorithm.

/** @typedef {{old?: number, new?: number}} Row the indexes of a line; it lacks one if it was added or removed */

/** Past either bound the search stops, as its time and memory grow with the square of the changes. */
const mostChanges = 2000;
const mostSteps = 20_000_000;

/**
 * @param {string[]} old
 * @param {string[]} next
 * @returns {{rows: Row[], rough: boolean}} if rough, the rows are true but not the fewest
 */
export function diff(old, next) {
  // A line that only one side has is a change for sure, and leaving it out shortens the search.
  const [inOld, inNext] = [new Set(old), new Set(next)];
  const a = [...old.keys()].filter((i) => inNext.has(old[i]));
  const b = [...next.keys()].filter((j) => inOld.has(next[j]));
  const codes = new Map([...inOld].map((line, code) => [line, code]));
  const { pairs, rough } = common(a.map((i) => codes.get(old[i])), b.map((j) => codes.get(next[j])));
  /** @type {Row[]} */
  const rows = [];
  let [i, j] = [0, 0];
  for (const [toOld, toNext] of [...pairs.map(([x, y]) => [a[x], b[y]]), [old.length, next.length]]) {
    while (i < toOld) rows.push({ old: i++ });
    while (j < toNext) rows.push({ new: j++ });
    if (i < old.length) rows.push({ old: i++, new: j++ });
  }
  return { rows, rough };
}

/**
 * A longest common subsequence, as pairs of indexes; or if that is too much work, the common beginning and end.
 * @param {unknown[]} a
 * @param {unknown[]} b
 */
function common(a, b) {
  /** @type {Int32Array[]} for each number of changes d, how far in `a` each diagonal k reaches, at (k + d) / 2 */
  const reaches = [];
  for (let d = 0, steps = 0; d <= mostChanges && steps < mostSteps; d++) {
    const reach = new Int32Array(d + 1);
    for (let slot = 0; slot <= d; slot++) {
      const k = 2 * slot - d;
      let x = d ? origin(reaches[d - 1], slot).x : 0;
      for (steps++; x < a.length && x - k < b.length && a[x] === b[x - k]; steps++) x++;
      reach[slot] = x;
      if (x >= a.length && x - k >= b.length) return { pairs: trace([...reaches, reach], slot), rough: false };
    }
    reaches.push(reach);
  }
  const pairs = trace(reaches.slice(0, 1), 0);
  let tail = 0;
  while (pairs.length + tail < Math.min(a.length, b.length) && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  for (; tail > 0; tail--) pairs.push([a.length - tail, b.length - tail]);
  return { pairs, rough: true };
}

/**
 * The better of the two ways onto a diagonal: by adding a line, or by removing one.
 * @param {Int32Array} before
 * @param {number} slot
 */
function origin(before, slot) {
  const adds = slot === 0 || (slot < before.length && before[slot - 1] < before[slot]);
  return adds ? { slot, x: before[slot] } : { slot: slot - 1, x: before[slot - 1] + 1 };
}

/**
 * @param {Int32Array[]} reaches
 * @param {number} slot of the last, where the path ends
 */
function trace(reaches, slot) {
  const pairs = [];
  for (let d = reaches.length - 1; d >= 0; d--) {
    const from = d ? origin(reaches[d - 1], slot) : { slot, x: 0 };
    for (let x = reaches[d][slot] - 1; x >= from.x; x--) pairs.push([x, x - (2 * slot - d)]);
    slot = from.slot;
  }
  return pairs.reverse();
}
