// Gives each part of a graph its place. Processes are block-structured, so one pass up the tree
// finds the sizes and one pass down the places, and no edge ever crosses another.

import { allBlocks } from './shapes.js';
import { fit, measure } from './text.js';

/** @typedef {import('./shapes.js').Block} Block */
/** @typedef {import('./shapes.js').Body} Body */

/** @typedef {{x: number, y: number, width: number, height: number}} Rect */
/** @typedef {Rect & {block: Block, title: string, lines: string[], undo?: string}} Node */
/** @typedef {{path: string, of?: string, after?: string, dashed?: boolean}} Edge it is taken once the block `of` is reached, or the block `after` is past */
/** @typedef {Rect & {title: string, line: string, full: string, of?: string}} Label */
/** @typedef {{nodes: Node[], edges: Edge[], labels: Label[], frames: (Rect & {block: Block})[], ends: Rect[], width: number, height: number}} Layout */

/**
 * A part that has been measured. Its flow enters and leaves on one vertical axis.
 * @typedef {object} Box
 * @property {number} left of the axis
 * @property {number} right
 * @property {number} height
 * @property {boolean} open whether anything can follow it
 * @property {(x: number, y: number) => void} place takes the top of the axis
 */

/** A node's insides, which graph.js draws. */
export const inside = { text: 42, padding: 12, title: 28, line: 16, undo: 24 };

const gap = { row: 26, column: 22, frame: 20, margin: 28 };
const widths = { least: 160, most: 220, label: 190 };
const corner = 10;
const endSize = 14;
/** A first line of so many characters has room beside the block's kind. */
const shortLine = 16;

/**
 * The lines under a block's name.
 * @param {Block} block
 */
export function caption(block) {
  const { kind, service, process, need, when, details = [] } = block;
  const calls = process ? `${kind === 'start' ? 'start' : 'process'} ${process}` : service;
  const lines = [calls, need && `need ${need}`, ...details].filter((line) => typeof line === 'string');
  if (kind !== 'step' && kind !== 'start') {
    if (lines[0]?.length <= shortLine) lines[0] = `${kind} · ${lines[0]}`;
    else lines.unshift(kind);
  }
  return when ? [...lines, `when ${when}`] : lines;
}

/**
 * @param {import('./shapes.js').Graph} graph
 * @returns {Layout}
 */
export function layOut(graph) {
  const plotter = new Plotter(nodeWidth(graph.blocks));
  const box = plotter.process(graph.blocks);
  box.place(gap.margin + box.left, gap.margin);
  return { ...plotter.parts, width: box.left + box.right + 2 * gap.margin, height: box.height + 2 * gap.margin };
}

/**
 * All nodes have one width, which looks tidier than each its own.
 * @param {Block[]} blocks
 */
function nodeWidth(blocks) {
  let widest = 0;
  for (const block of allBlocks(blocks)) {
    widest = Math.max(widest, measure(block.name, 'name'), ...[...caption(block), block.compensate?.service ?? ''].map((line) => measure(line, 'code')));
  }
  return 2 * Math.ceil(Math.min(widths.most, Math.max(widths.least, inside.text + widest + inside.padding)) / 2);
}

class Plotter {
  /** @type {Omit<Layout, 'width' | 'height'>} */
  parts = { nodes: [], edges: [], labels: [], frames: [], ends: [] };

  /** @param {number} width of every node */
  constructor(width) {
    this.width = width;
  }

  /**
   * @param {Block[]} blocks
   * @returns {Box}
   */
  process(blocks) {
    const body = this.sequence(blocks);
    const ends = blocks.length > 0 ? 2 : 1;
    return {
      ...body,
      height: body.height + 2 * endSize + ends * gap.row,
      place: (x, y) => {
        const end = (/** @type {number} */ top) => this.parts.ends.push({ x: x - endSize / 2, y: top, width: endSize, height: endSize });
        const top = y + endSize + (ends - 1) * gap.row;
        end(y);
        if (blocks.length) this.arrow(x, y + endSize, top, blocks[0].name);
        body.place(x, top);
        if (!body.open) return;
        this.arrow(x, top + body.height, top + body.height + gap.row, '');
        end(top + body.height + gap.row);
      },
    };
  }

  /**
   * @param {Block[]} blocks
   * @returns {Box}
   */
  sequence(blocks) {
    const boxes = blocks.map((block) => this.block(block));
    return {
      left: most(boxes, (box) => box.left),
      right: most(boxes, (box) => box.right),
      height: Math.max(0, boxes.reduce((sum, box) => sum + box.height + gap.row, -gap.row)),
      open: boxes.every((box) => box.open),
      place: (x, y) => boxes.forEach((box, i) => {
        if (boxes[i - 1]?.open) this.arrow(x, y - gap.row, y, blocks[i].name);
        box.place(x, y);
        y += box.height + gap.row;
      }),
    };
  }

  /** @param {Block} block */
  block(block) {
    if (!block.bodies) return this.node(block);
    return block.kind === 'each' || block.kind === 'loop' ? this.frame(block, block.bodies[0]) : this.fork(block, block.bodies);
  }

  /**
   * @param {Block} block
   * @returns {Box}
   */
  node(block) {
    const { width } = this;
    const room = width - inside.text - inside.padding;
    const lines = caption(block).map((line) => fit(line, 'code', room));
    const undo = block.compensate && fit(block.compensate.service, 'code', room);
    const height = inside.title + lines.length * inside.line + 4 + (undo ? inside.undo : 0);
    return {
      left: width / 2,
      right: width / 2,
      height,
      open: block.kind !== 'fail' || block.when !== undefined,
      place: (x, y) => this.parts.nodes.push({ block, title: fit(block.name, 'name', room), lines, undo, x: x - width / 2, y, width, height }),
    };
  }

  /**
   * An each or a loop, whose node sits on the upper edge of a frame around its body.
   * @param {Block} block
   * @param {Body} body
   * @returns {Box}
   */
  frame(block, { blocks }) {
    const [head, content] = [this.node(block), this.sequence(blocks)];
    const side = block.kind === 'loop' ? 1.5 * gap.frame : gap.frame;
    const [left, right] = [Math.max(head.left, content.left) + side, Math.max(head.right, content.right) + side];
    const top = head.height + (blocks.length ? gap.row : 0);
    const height = top + content.height + gap.row;
    return {
      left,
      right,
      height,
      open: true,
      place: (x, y) => {
        const edge = y + 22;
        this.parts.frames.push({ block, x: x - left, y: edge, width: left + right, height: y + height - edge });
        head.place(x, y);
        if (blocks.length) this.arrow(x, y + head.height, y + top, blocks[0].name);
        content.place(x, y + top);
        const bottom = y + top + content.height;
        if (content.open) this.parts.edges.push({ path: `M${x} ${bottom}V${y + height}`, after: blocks.at(-1)?.name });
        if (block.kind !== 'loop' || !content.open || !blocks.length) return;
        const [turn, back, entry] = [bottom + gap.row / 2, x - left + gap.frame * 0.7, y + head.height - 11];
        const path = rounded([[x, bottom], [x, turn], [back, turn], [back, entry], [x - head.left, entry]]);
        this.parts.edges.push({ path: `${path}m-5 -4l5 4l-5 4`, after: blocks.at(-1)?.name });
      },
    };
  }

  /**
   * A parallel, a choose or a try, whose bodies stand side by side.
   * @param {Block} block
   * @param {Body[]} bodies
   * @returns {Box}
   */
  fork(block, bodies) {
    const head = this.node(block);
    const ways = bodies.at(-1)?.when ? [...bodies, { blocks: [] }] : bodies; // no case may hold
    const labels = ways.map((body, i) => label(block, body, i));
    const labelHeight = labels.some(({ line }) => line) ? 34 : 20;
    const arms = ways.map((body) => this.sequence(body.blocks));
    let width = -gap.column;
    const axes = arms.map((arm, i) => {
      const axis = width + gap.column + Math.max(arm.left, labels[i].width / 2);
      width = axis + Math.max(arm.right, labels[i].width / 2);
      return axis;
    });
    const centre = (axes[(axes.length - 1) >> 1] + axes[axes.length >> 1]) / 2;
    const split = head.height + 16;
    const top = split + 12 + labelHeight + 20;
    const join = top + most(arms, (arm) => arm.height) + 18;
    const open = arms.some((arm) => arm.open);
    const height = open ? join + corner : join - 18;
    return {
      left: Math.max(head.left, centre),
      right: Math.max(head.right, width - centre),
      height,
      open: open || block.when !== undefined,
      place: (x, y) => {
        head.place(x, y);
        arms.forEach((arm, i) => {
          const [at, { blocks }, dashed] = [x - centre + axes[i], ways[i], block.kind === 'try' && i > 0];
          const of = blocks[0]?.name;
          const path = rounded([[x, y + head.height], [x, y + split], [at, y + split], [at, y + top]]);
          this.parts.edges.push({ path: blocks.length ? path + arrowhead : path, of, dashed });
          this.parts.labels.push({ ...labels[i], of, x: at - labels[i].width / 2, y: y + split + 12, height: labels[i].line ? 34 : 20 });
          arm.place(at, y + top);
          if (!arm.open) return;
          const onward = rounded([[at, y + top + arm.height], [at, y + join], [x, y + join], [x, y + height]]);
          this.parts.edges.push({ path: onward, after: blocks.at(-1)?.name, dashed: dashed && !blocks.length });
        });
      },
    };
  }

  /**
   * @param {number} x
   * @param {number} from
   * @param {number} to
   * @param {string} of
   */
  arrow(x, from, to, of) {
    this.parts.edges.push({ path: `M${x} ${from}V${to}${arrowhead}`, of });
  }
}

const arrowhead = 'm-4 -5.5l4 5l4 -5';

/**
 * @param {Block} block
 * @param {Body} body
 * @param {number} index
 */
function label({ kind }, { name, when, on }, index) {
  let condition = '';
  if (kind === 'choose' && name) condition = when ?? 'otherwise';
  if (kind === 'try' && index > 0) condition = `on ${on?.join(', ') ?? 'any error'}`;
  const [title, line] = [fit(name ?? 'otherwise', 'note', widths.label), fit(condition, 'code', widths.label)];
  return { title, line, full: `${name ?? 'If no case holds'}\n${condition}`.trim(), width: Math.max(measure(title, 'note'), measure(line, 'code')) + 16 };
}

/**
 * @param {Box[]} boxes
 * @param {(box: Box) => number} size
 */
function most(boxes, size) {
  return boxes.reduce((largest, box) => Math.max(largest, size(box)), 0);
}

/**
 * A path of level and upright lines through some points, with round corners.
 * @param {[number, number][]} points
 */
function rounded(points) {
  /** @type {(from: number[], to: number[]) => string} */
  const towards = ([x, y], [toX, toY]) => {
    const step = (/** @type {number} */ distance) => Math.sign(distance) * Math.min(corner, Math.abs(distance) / 2);
    return `${x + step(toX - x)} ${y + step(toY - y)}`;
  };
  return points.map((point, i) => {
    if (i === 0 || i === points.length - 1) return `${i ? 'L' : 'M'}${point.join(' ')}`;
    return `L${towards(point, points[i - 1])}Q${point.join(' ')} ${towards(point, points[i + 1])}`;
  }).join('');
}
