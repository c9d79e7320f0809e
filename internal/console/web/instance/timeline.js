// An instance's attempts in time, with a lane for each peer.

import { h, patch, svg } from '../lib/dom.js';
import { clip, duration, instant } from '../lib/format.js';
import { tone } from '../ui/badge.js';
import { button } from '../ui/button.js';
import { empty } from '../ui/empty.js';
import { card } from '../ui/layout.js';
import { axis } from './axis.js';
import { stepId, stepName, stepState, stepTone } from './step.js';

/** @typedef {import('../lib/shapes.js').Step} Step */
/** @typedef {{step: Step, left: number, right: number, y: number, label: string, labelAt: number}} Bar */
/** @typedef {{name: string, top: number, height: number, bars: Bar[]}} Lane */

/** Sizes in pixels. Past `labelled` attempts, bars are thin and have no label. */
const labelled = 40;
const roomy = { bar: 20, track: 26, tracks: labelled };
const dense = { bar: 6, track: 8, tracks: 16 };
const namesWidth = 96;
const axisHeight = 28;
const lanePadding = 7;
const characterWidth = 6.6;
const mostZoom = 256;

/**
 * @param {AbortSignal} until
 * @param {(step: Step) => void} onChoose
 */
export function timeline(until, onChoose) {
  const element = h('div');
  /** @type {import('../lib/shapes.js').Instance | undefined} */
  let instance;
  /** @type {string | undefined} */
  let chosen;
  let zoom = 1;
  let drawnWidth = 0;
  /** @type {Bar[]} */
  let bars = [];

  const observer = new ResizeObserver(() => element.clientWidth !== drawnWidth && requestAnimationFrame(render));
  observer.observe(element);
  until.addEventListener('abort', () => observer.disconnect());

  /** @param {number} factor */
  function zoomBy(factor) {
    const pane = /** @type {HTMLElement} */ (element.querySelector('.timeline-pane'));
    const middle = pane.scrollLeft + pane.clientWidth / 2;
    zoom *= factor;
    render();
    pane.scrollLeft = middle * factor - pane.clientWidth / 2;
  }

  function render() {
    drawnWidth = element.clientWidth;
    if (!instance || !drawnWidth) return;
    const { steps = [], finished } = instance;
    if (!steps.length) {
      patch(element, card({ title: 'Timeline' }, empty({ icon: 'pulse', title: finished ? 'It called no service' : 'No calls yet' })));
      return;
    }
    const width = Math.max(200, drawnWidth - namesWidth - 18) * zoom;
    const size = steps.length > labelled ? dense : roomy;
    const { lanes, scale } = arrange(instance, width, size);
    bars = lanes.flatMap((lane) => lane.bars);
    const height = lanes.reduce((bottom, lane) => bottom + lane.height, axisHeight);
    patch(element, card({
      title: 'Timeline',
      aside: [
        h('span', { class: 'legend' }, [...new Set(steps.map(stepState))].map((state) => h('span', { class: tone(state) }, state))),
        button('', { icon: 'minus', kind: 'quiet', title: 'Zoom out', disabled: zoom === 1, onclick: () => zoomBy(1 / 2) }),
        button('', { icon: 'plus', kind: 'quiet', title: 'Zoom in', disabled: zoom === mostZoom, onclick: () => zoomBy(2) }),
      ],
    }, h('div', { class: 'timeline' },
      h('div', { class: 'timeline-names', style: { width: `${namesWidth}px`, 'padding-top': `${axisHeight}px` } },
        lanes.map((lane) => h('div', { title: lane.name, style: { height: `${lane.height}px` } }, lane.name))),
      h('div', { class: 'timeline-pane' }, svg('svg', {
        width: width + 16, height, role: 'img', 'aria-label': 'The calls in time, by peer. The list below has the same.', onclick: size === dense && chooseNearest,
      },
        scale.folds.map(({ left, right, from, to }) => svg('g', { class: 'fold' },
          svg('rect', { x: left + 4, width: right - left - 8, height }),
          svg('text', { x: (left + right) / 2, y: 18 }, duration(to - from, true)),
          svg('title', {}, `No call for ${duration(to - from)}`))),
        scale.ticks.map(({ x, label }) => svg('g', { class: 'tick' }, svg('path', { d: `M${x} ${axisHeight}V${height}` }), svg('text', { x, y: 18 }, label))),
        svg('path', { class: 'rule', d: lanes.map((lane) => `M0 ${lane.top + 0.5}h${width + 16}`).join('') }),
        size === roomy && svg('path', { class: 'again', d: retries(bars, size.bar) }),
        size === dense ? drawDense() : lanes.map((lane) => svg('g', { key: lane.name, 'data-peer': lane.name }, lane.bars.map(drawBar))))))));
  }

  /** One path for each colour, however many the bars are. What went wrong comes last, so that nothing covers it. */
  function drawDense() {
    const outline = (/** @type {Bar[]} */ some) => some.map(({ left, right, y }) => `M${left.toFixed(1)} ${y}H${right.toFixed(1)}v${dense.bar}H${left.toFixed(1)}z`).join('');
    const colours = Map.groupBy(bars.toSorted((a, b) => Number(!!a.step.error) - Number(!!b.step.error)), (bar) => stepTone(bar.step));
    return [
      [...colours].map(([colour, alike]) => svg('path', { class: ['bars', colour], d: outline(alike) })),
      svg('path', { class: 'outline', d: outline(bars.filter((bar) => stepId(bar.step) === chosen)) }),
    ];
  }

  /** @param {MouseEvent} event */
  function chooseNearest({ currentTarget, clientX, clientY }) {
    const corner = /** @type {Element} */ (currentTarget).getBoundingClientRect();
    const [x, y] = [clientX - corner.x, clientY - corner.y];
    const distance = (/** @type {Bar} */ bar) => Math.hypot(Math.max(0, bar.left - x, x - bar.right), bar.y + dense.bar / 2 - y);
    const nearest = bars.reduce((best, bar) => (distance(bar) < distance(best) ? bar : best));
    if (distance(nearest) < roomy.bar) onChoose(nearest.step);
  }

  /** @param {Bar} bar */
  function drawBar({ step, left, right, y, label, labelAt }) {
    return svg('g', { class: ['bar', stepTone(step), stepId(step) === chosen && 'chosen'], onclick: () => onChoose(step) },
      svg('path', { class: 'gap', d: `M${labelAt} ${y}H${left}v${roomy.bar}H${labelAt}z` }), // so that a click between the two counts
      svg('rect', { x: left + 0.5, y, width: right - left, height: roomy.bar, rx: 4 }),
      svg('text', { x: labelAt, y: y + 14 }, label),
      svg('title', {}, `${[...step.path ?? [], stepName(step)].join(' › ')}: ${step.status}`));
  }

  return {
    element,
    /** @param {import('../lib/shapes.js').Instance} latest */
    update(latest) {
      instance = latest;
      if (element.isConnected) render();
      else requestAnimationFrame(render); // by when it has a width
    },
    /** @param {Step} [step] */
    select(step) {
      chosen = step && stepId(step);
      render();
    },
  };
}

/**
 * @param {import('../lib/shapes.js').Instance} instance
 * @param {number} width
 * @param {typeof roomy} size
 */
function arrange({ steps = [], started, finished }, width, size) {
  const end = finished ? instant(finished) : Date.now();
  const spans = steps.map((step) => {
    const from = instant(step.started);
    return { step, from, to: Math.max(from, step.finished ? instant(step.finished) : end) };
  }).sort((a, b) => a.from - b.from);
  // The peers' clocks may differ, so a step may seem to lie outside of its instance.
  const scale = axis({ from: Math.min(instant(started), spans[0].from), to: spans.reduce((last, { to }) => Math.max(last, to), end) }, spans, width);
  let top = axisHeight;
  const lanes = [...Map.groupBy(spans, ({ step }) => step.peer)].map(([name, own]) => {
    const bars = own.map(({ step, from, to }) => {
      const left = scale.x(from);
      return { step, left, right: Math.max(scale.x(to), left + (size === roomy ? 5 : 2)), y: top + lanePadding, label: '', labelAt: 0 };
    });
    const { kept, tracks } = stack(bars, width, size);
    const lane = { name, top, height: Math.max(tracks * size.track - size.track + size.bar, roomy.bar) + 2 * lanePadding, bars: kept };
    top += lane.height;
    return lane;
  });
  return { lanes, scale };
}

/**
 * Puts each bar on the first track with room for it and its label. With no room, a bar is merged into
 * one of its colour. So the bars are as many as fit, however many the attempts are.
 * @param {Bar[]} bars from left to right
 * @param {number} width
 * @param {typeof roomy} size
 */
function stack(bars, width, size) {
  /** @type {{end: number, last: Bar}[]} */
  const tracks = [];
  const kept = bars.filter((bar) => {
    const [begin, end] = size === roomy ? label(bar, width) : [bar.left, bar.right];
    let track = tracks.findIndex((candidate) => candidate.end <= begin);
    if (track < 0 && tracks.length === size.tracks) {
      const alike = tracks.find(({ last }) => stepTone(last.step) === stepTone(bar.step));
      if (alike) {
        alike.end = alike.last.right = Math.max(alike.end, end);
        return false;
      }
      track = size.tracks - 1;
    }
    if (track < 0) track = tracks.length;
    tracks[track] = { end, last: bar };
    bar.y += track * size.track;
    return true;
  });
  return { kept, tracks: tracks.length };
}

/**
 * Gives a bar its label: inside, else after it, else before it.
 * @param {Bar} bar
 * @param {number} width
 * @returns {[number, number]} the room that both take
 */
function label(bar, width) {
  const { step, left, right } = bar;
  bar.label = clip(stepName(step), 24) + (/\[\d+\]$/.exec(step.path?.at(-1) ?? '')?.[0] ?? '') + (step.attempt > 1 ? ` #${step.attempt}` : '');
  const needed = bar.label.length * characterWidth + 10;
  const at = needed <= right - left ? left : right + needed <= width + 16 ? right : left - needed;
  bar.labelAt = at + 6;
  return [Math.min(left, at), Math.max(right, at + needed)];
}

/**
 * A path that joins each attempt to the next one of its call.
 * @param {Bar[]} bars
 * @param {number} height
 */
function retries(bars, height) {
  return [...Map.groupBy(bars, (bar) => bar.step.key).values()].flatMap((attempts) =>
    attempts.sort((a, b) => a.left - b.left).slice(1).map((to, i) => {
      const from = attempts[i];
      const middle = (from.right + to.left) / 2;
      return `M${from.right} ${from.y + height / 2}C${middle} ${from.y + height / 2} ${middle} ${to.y + height / 2} ${to.left} ${to.y + height / 2}`;
    })).join('');
}
