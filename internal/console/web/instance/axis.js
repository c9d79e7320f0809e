// The timeline's axis. A long wait is folded, or it would squeeze the calls around it to nothing.

import { duration, sum } from '../lib/format.js';

/** @typedef {{from: number, to: number}} Span in ms */
/** @typedef {Span & {left: number, right: number}} Piece and where it is, in pixels */

const foldWidth = 56;
const mostFolds = 4;
/** A pause shorter than this, in ms, is never folded. */
const shortPause = 500;
const tickRoom = 80;
/** Round distances between ticks, in ms. */
const tickSteps = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 200, 500,
  ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21_600, 43_200, 86_400, 172_800, 604_800].map((seconds) => seconds * 1000)];

/**
 * @param {Span} whole
 * @param {Span[]} busy sorted by `from`
 * @param {number} width
 */
export function axis(whole, busy, width) {
  /** @type {Span[]} */
  const pauses = [];
  let reached = whole.from;
  for (const { from, to } of [...busy, { from: whole.to, to: whole.to }]) {
    if (from > reached) pauses.push({ from: reached, to: from });
    reached = Math.max(reached, to);
  }
  const working = length(whole) - sum(pauses, length);
  const folded = pauses.filter((pause) => length(pause) > Math.max(shortPause, working / 2))
    .sort((a, b) => length(b) - length(a)).slice(0, mostFolds).sort((a, b) => a.from - b.from);
  const scale = (width - folded.length * foldWidth) / Math.max(0.001, length(whole) - sum(folded, length));

  /** @type {Piece[]} */
  const folds = [];
  /** @param {number} time which is in no fold */
  const x = (time) => {
    const fold = folds.findLast(({ to }) => to <= time);
    return (fold?.right ?? 0) + (time - (fold?.to ?? whole.from)) * scale;
  };
  for (const pause of folded) folds.push({ ...pause, left: x(pause.from), right: x(pause.from) + foldWidth });

  // Ticks count from the start up to the first fold, and from the end of each fold after that.
  const step = tickSteps.find((candidate) => candidate * scale >= tickRoom) ?? Infinity;
  const ticks = [{ to: whole.from, right: 0 }, ...folds].flatMap(({ right }, i) => {
    const room = (folds[i]?.left ?? width) - right - tickRoom / 2;
    return Array.from({ length: Math.max(0, Math.floor(room / (step * scale))) }, (_, n) =>
      ({ x: right + (n + 1) * step * scale, label: `${i ? '+' : ''}${duration((n + 1) * step)}` }));
  });
  return { x, folds, ticks };
}

/** @param {Span} span */
function length({ from, to }) {
  return to - from;
}
