// One version of a process: its graph beside its source, and what it takes.

import { graphView } from '../graph/graph.js';
import { allBlocks } from '../graph/shapes.js';
import { codeBox } from '../hcl/code-box.js';
import { h } from '../lib/dom.js';
import { clip } from '../lib/format.js';
import { stringify } from '../lib/json.js';
import { copyButton } from '../ui/button.js';
import { card } from '../ui/layout.js';
import { table } from '../ui/table.js';

/** @typedef {import('../graph/shapes.js').Definition} Definition */

/** @param {Definition} definition */
export function overview({ graph, source, file, line, inputs }) {
  const code = codeBox({ label: 'Source', text: source, firstLine: line || 1, onCursor });
  const pieces = [...allBlocks(graph.blocks)].flatMap(({ name, range }) =>
    (range ? { name, from: code.lines.offsetOf(range.start), to: code.lines.offsetOf(range.end) } : []));
  const drawing = graphView(graph, {
    onSelect(name) {
      const piece = pieces.find((candidate) => candidate.name === name) ?? null;
      if (piece) code.place(piece.from, piece.from);
      code.highlight(piece);
    },
  });

  /** @param {number} offset */
  function onCursor(offset) {
    const piece = pieces.findLast(({ from, to }) => from <= offset && offset <= to) ?? null;
    drawing.select(piece?.name ?? null);
    code.highlight(piece);
  }

  return h('div', { class: 'stack' },
    h('div', { class: 'columns overview' },
      card({ title: 'Graph' }, drawing.element),
      card({ title: 'Source', aside: [h('span', { class: 'muted' }, clip(file, 40)), copyButton('the source', () => source)] }, code.element)),
    inputs.length > 0 && card({ title: 'Inputs' }, inputTable(inputs)));
}

/** @param {Definition['inputs']} inputs */
function inputTable(inputs) {
  return table({
    rows: inputs,
    key: ({ name }) => name,
    columns: [
      { title: 'Name', cell: ({ name }) => h('strong', {}, name) },
      { title: 'Type', cell: ({ type }) => h('code', { title: type }, clip(type, 48)) },
      { title: 'Default', cell: (input) => (input.default === undefined ? h('span', { class: 'muted' }, 'required') : h('code', {}, clip(stringify(input.default), 40))) },
      { title: 'Description', class: 'wide', cell: ({ description }) => description },
    ],
  });
}
