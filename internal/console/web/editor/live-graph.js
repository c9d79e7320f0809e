// The graph beside the text. While a process has errors, its last good graph stays, dimmed.

import { graphView } from '../graph/graph.js';
import { h, patch } from '../lib/dom.js';
import { empty } from '../ui/empty.js';
import { tabs } from '../ui/layout.js';

/** @typedef {import('../graph/shapes.js').Definition} Definition */

/** @param {(process: string, block: string | null) => void} onSelect */
export function liveGraph(onSelect) {
  /** @type {Map<string, Definition>} */
  let known = new Map();
  /** @type {Set<string>} those of them that the text now gives */
  let sound = new Set();
  let wanted = '';
  const view = graphView({ name: '', blocks: [] }, { onSelect: (block) => block && onSelect(wanted, block) });
  /** @type {Definition | undefined} */
  let drawn;
  const choice = h('div', { class: 'slot graph-choice' });
  const note = h('div', { class: 'slot graph-note' });
  const element = h('section', { class: 'editor-graph', 'aria-label': 'Graph' }, choice, view.element, note);
  view.element.hidden = true;

  function render() {
    if (!known.has(wanted)) [wanted = ''] = known.keys();
    const definition = known.get(wanted);
    if (definition && definition !== drawn) view.update(definition.graph);
    drawn = definition;
    const outdated = definition !== undefined && !sound.has(wanted);
    view.element.hidden = !definition;
    element.classList.toggle('outdated', outdated);
    patch(choice, known.size > 1 && tabs('Process', [...known.keys()].map((name) => [name, name]), wanted, (name) => {
      show(name, null);
      onSelect(name, null);
    }));
    patch(note,
      outdated && h('span', { class: 'tag' }, 'As it was before the errors'),
      !definition && empty({ icon: 'flow', title: 'No graph yet' }, h('p', {}, 'It appears once the text has a process with no errors.')));
  }

  /**
   * @param {string | undefined} process
   * @param {string | null} block
   */
  function show(process, block) {
    if (process && process !== wanted && known.has(process)) {
      wanted = process;
      render();
    }
    view.select(process === wanted ? block : null);
  }

  return {
    element,
    show,
    shown: () => wanted,
    /** @param {import('../graph/shapes.js').Validation} validation */
    update({ valid, processes }) {
      sound = new Set(processes.map(({ name }) => name));
      known = new Map([...(valid ? [] : known), ...processes.map((process) => /** @type {const} */ ([process.name, process]))]);
      render();
    },
    clear() {
      known = new Map();
      view.element.hidden = true;
    },
  };
}
