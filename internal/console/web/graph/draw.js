// Turns a layout, and an instance's progress in it, into SVG.

import { svg } from '../lib/dom.js';
import { tone } from '../ui/badge.js';
import { icon } from '../ui/icon.js';
import { caption, inside } from './layout.js';
import { symbol } from './symbols.js';
import { measure } from './text.js';

/** @typedef {import('./progress.js').Progress} Progress */

/** @type {Record<import('./progress.js').State, import('../ui/icon.js').IconName>} */
const marks = {
  stuck: 'alert', compensating: 'undo', running: 'play', waiting: 'clock', failed: 'close', unknown: 'alert',
  undone: 'undo', interrupted: 'stop', completed: 'check', passed: 'right', skipped: 'right',
};

/**
 * @param {import('./layout.js').Layout} layout
 * @param {Map<string, Progress> | undefined} progress
 * @param {boolean} completed
 */
export function draw({ frames, edges, ends, labels, nodes }, progress, completed) {
  const reached = (/** @type {string | undefined} */ name) => (name === '' ? completed : name !== undefined && progress?.has(name));
  const past = (/** @type {string | undefined} */ name) => ['completed', 'undone', 'passed', 'skipped'].includes(progress?.get(name ?? '')?.state ?? '');
  return [
    svg('g', {}, frames.map(({ block, ...rect }) => svg('rect', { class: ['graph-frame', block.kind], rx: 14, ...rect }))),
    // Edges share their ends, so those that were taken go on top.
    [false, true].map((taken) => svg('g', { class: ['graph-edges', taken && 'taken'] }, [false, true].map((dashed) => svg('path', {
      class: dashed && 'dashed',
      d: edges.filter((edge) => !!edge.dashed === dashed && (reached(edge.of) || past(edge.after)) === taken).map((edge) => edge.path).join(''),
    })))),
    svg('g', {}, ends.map((rect, i) => svg('g', { class: ['graph-end', progress && (!i || completed) && 'taken'], transform: at(rect) },
      svg('circle', { cx: 7, cy: 7, r: 6.5 }), i > 0 && svg('circle', { class: 'core', cx: 7, cy: 7, r: 3.5 })))),
    svg('g', {}, labels.map((label) => svg('g', { class: ['graph-label', reached(label.of) && 'taken'], transform: at(label) },
      svg('title', {}, label.full),
      svg('rect', { width: label.width, height: label.height, rx: 6 }),
      svg('text', { class: 'note', x: label.width / 2, y: 14 }, label.title),
      label.line && svg('text', { class: 'code', x: label.width / 2, y: 28 }, label.line)))),
    svg('g', { class: 'graph-nodes' }, nodes.map((node) => drawNode(node, progress?.get(node.block.name)))),
  ];
}

/** @param {{x: number, y: number}} point */
function at({ x, y }) {
  return `translate(${x} ${y})`;
}

/**
 * @param {import('./layout.js').Node} node
 * @param {Progress | undefined} progress
 */
function drawNode(node, progress) {
  const { block, width, height, undo } = node;
  const radius = block.bodies ? 22 : 8;
  const words = [
    `${block.kind} ${block.name}`,
    ...caption(block).filter((line) => line !== block.kind),
    block.pivot && 'a pivot: it cannot be undone',
    block.compensate && `undone by ${block.compensate.service}${block.compensate.when ? ` when ${block.compensate.when}` : ''}`,
    progress && [progress.state === 'passed' ? 'ran or was skipped' : progress.state, progress.note].filter(Boolean).join(', '),
    progress?.reason?.slice(0, 500),
  ].filter(Boolean);
  return svg('g', {
    key: block.name, 'data-name': block.name, 'data-state': progress?.state, transform: at(node), role: 'button', tabindex: -1,
    class: ['graph-node', block.bodies && 'compound', block.pivot && 'pivot', progress && tone(progress.state)],
  },
  svg('title', {}, words.join('\n')),
  svg('rect', { class: 'halo', x: -4, y: -4, width: width + 8, height: height + 8, rx: radius + 4 }),
  svg('rect', { class: 'box', width, height, rx: radius }),
  svg('rect', { class: 'plate', x: 9, y: 11, width: 26, height: 26, rx: block.bodies ? 13 : 6 }),
  svg('g', { class: 'symbol', transform: 'translate(14 16)' }, symbol(block)),
  svg('text', { class: 'name', x: inside.text, y: 21 }, node.title),
  node.lines.map((line, i) => svg('text', { class: 'code', x: inside.text, y: 37 + i * inside.line }, line)),
  undo && svg('g', { class: 'undo', key: 'undo', transform: at({ x: 0, y: height - inside.undo }) },
    svg('path', { class: 'rule', d: `M1 0H${width - 1}` }), smallIcon('undo', 16, 6), svg('text', { class: 'code', x: inside.text, y: 16 }, undo)),
  block.pivot && svg('g', { class: 'pivot-tag', key: 'pivot', transform: at({ x: width - 52, y: height - 6 }) },
    svg('rect', { width: 44, height: 15, rx: 4 }), svg('text', { class: 'note', x: 22, y: 11 }, 'pivot')),
  progress && drawState(progress, width));
}

/**
 * The state in a sign and in words, for those who cannot tell it by its colour.
 * @param {Progress} progress
 * @param {number} nodeWidth
 */
function drawState({ state, note }, nodeWidth) {
  const word = state === 'completed' ? '' : state === 'compensating' ? 'undoing' : state;
  const text = [word, note].filter(Boolean).join(' · ');
  const width = text ? measure(text, 'note') + 27 : 18;
  return svg('g', { class: 'state', key: 'state', transform: at({ x: nodeWidth + 6 - width, y: -10 }) },
    svg('rect', { width, height: 18, rx: 9 }), smallIcon(marks[state], text ? 5 : 3, 3), svg('text', { class: 'note', x: 20, y: 13 }, text));
}

/**
 * @param {import('../ui/icon.js').IconName} name
 * @param {number} x
 * @param {number} y
 */
function smallIcon(name, x, y) {
  return svg('g', { class: 'small-icon', transform: `${at({ x, y })} scale(0.75)` }, [...icon(name).children]);
}
