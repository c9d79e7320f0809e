// The graph of a process, which can show where an instance stands in it.

import { h, patch, svg } from '../lib/dom.js';
import { draw } from './draw.js';
import { layOut } from './layout.js';
import { progressOf } from './progress.js';
import { viewport } from './viewport.js';

/** @typedef {import('./shapes.js').Graph} Graph */
/** @typedef {import('./layout.js').Node} Node */

/**
 * @typedef {object} Options
 * @property {import('../lib/shapes.js').Instance} [instance] with its `steps` and `waiting`
 * @property {boolean} [truncated] whether those are only its newest steps
 * @property {(name: string | null, block?: import('./shapes.js').Block) => void} [onSelect] is told of the user's choice of a block, or of none
 */

/** A graph that does not fit opens at a block in the first of these states. */
const urgent = ['stuck', 'compensating', 'running', 'waiting', 'failed'];

/**
 * The element takes the height that its graph needs, within bounds; set `--graph-height` to fix it.
 * @param {Graph} graph as in GET /v1/instances/ID/definition
 * @param {Options} [options]
 */
export function graphView(graph, { instance, truncated, onSelect } = {}) {
  let layout = layOut(graph);
  /** @type {string | null} */
  let selected = null;

  const drawing = svg('svg', { role: 'group', onclick, onkeydown });
  const view = viewport(drawing);
  const element = h('div', { class: 'graph', key: drawing, stable: drawing }, view.elements);
  const nodeElements = () => [.../** @type {NodeListOf<SVGGElement>} */ (drawing.querySelectorAll('.graph-node'))];
  const indexOf = (/** @type {EventTarget | null} */ target) => nodeElements().findIndex((node) => target instanceof Element && node.contains(target));

  function render() {
    drawing.ariaLabel = `The graph of ${graph.name}. Arrow keys move between its blocks.`;
    element.classList.toggle('with-instance', instance !== undefined);
    element.style.setProperty('--natural-height', `${layout.height + 2}px`);
    const progress = instance && progressOf(graph.blocks, instance, Boolean(truncated || instance.unreachable?.length));
    patch(drawing, draw(layout, progress, instance?.status === 'completed'));
    view.setSize(layout);
    mark();
  }

  /** Shows the selection, and makes that node the graph's one stop for the Tab key. */
  function mark() {
    const nodes = nodeElements();
    const chosen = nodes.find((node) => node.dataset.name === selected);
    for (const node of nodes) {
      node.ariaPressed = String(node === chosen);
      node.tabIndex = node === (chosen ?? nodes[0]) ? 0 : -1;
    }
    return chosen ?? null;
  }

  /** @param {Node | undefined} node */
  function choose(node) {
    selected = node?.block.name ?? null;
    mark();
    onSelect?.(selected, node?.block);
  }

  /** @param {MouseEvent} event */
  function onclick({ target }) {
    choose(layout.nodes[indexOf(target)]);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const { key } = event;
    const index = indexOf(event.target);
    if (index < 0 || event.ctrlKey || event.metaKey || event.altKey) return;
    const next = nodeElements()[neighbour(layout.nodes, index, key)];
    if (next) {
      next.focus({ preventScroll: true });
      view.reveal(next);
    } else if (key === 'Enter' || key === ' ' || key === 'Escape') {
      choose(key === 'Escape' ? undefined : layout.nodes[index]);
    } else if (view.keys[key]) {
      view.keys[key]();
    } else {
      return;
    }
    event.preventDefault();
  }

  render();
  const leaves = nodeElements().filter((node) => !node.matches('.compound'));
  view.reveal(urgent.map((state) => leaves.findLast((node) => node.dataset.state === state)).find(Boolean) ?? null);
  return {
    element,
    /**
     * Shows another graph, or a later state of the instance. The zoom, the focus and the selection stay.
     * @param {Graph} next
     * @param {Omit<Options, 'onSelect'>} [options]
     */
    update(next, options = {}) {
      if (next !== graph) layout = layOut(next);
      [graph, instance, truncated] = [next, options.instance, options.truncated];
      render();
    },
    /**
     * Selects a block and scrolls to it, without telling `onSelect`.
     * @param {string | null} name
     */
    select(name) {
      if (name === selected) return;
      selected = name;
      view.reveal(mark());
    },
  };
}

/**
 * Where a key leads from a node: up and down go in file order, so that they reach every node.
 * @param {Node[]} nodes
 * @param {number} index
 * @param {string} key
 * @returns {number} -1 for nowhere
 */
function neighbour(nodes, index, key) {
  const side = { ArrowLeft: -1, ArrowRight: 1 }[key];
  if (!side) return { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: nodes.length - 1 }[key] ?? -1;
  const from = nodes[index];
  const distances = nodes.map(({ x, y }) => ((x - from.x) * side > 0 ? Math.abs(x - from.x) + 3 * Math.abs(y - from.y) : Infinity));
  const least = distances.reduce((a, b) => Math.min(a, b));
  return least < Infinity ? distances.indexOf(least) : -1;
}
