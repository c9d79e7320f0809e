// The list of an instance's attempts. The values of one are fetched when it is opened.

import { explain, get, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { duration, elapsed, number } from '../lib/format.js';
import { badge, tag } from '../ui/badge.js';
import { button } from '../ui/button.js';
import { loading } from '../ui/empty.js';
import { jsonView } from '../ui/json.js';
import { card, facts, notice, tabs } from '../ui/layout.js';
import { instanceLink } from '../ui/links.js';
import { table } from '../ui/table.js';
import { fullTime } from '../ui/time.js';
import { stepId, stepName, stepState } from './step.js';
import { failure } from './summary.js';

/** @typedef {import('../lib/shapes.js').Step} Step */

const pageSize = 25;

/** @type {Record<string, (step: Step) => boolean>} */
const kinds = {
  all: () => true,
  running: (step) => step.status === 'running',
  failed: (step) => step.status !== 'running' && step.status !== 'completed',
  undo: (step) => step.action === 'undo',
};

/**
 * @param {string} id of the instance
 * @param {AbortSignal} signal
 * @param {(step?: Step) => void} onOpen
 */
export function callList(id, signal, onOpen) {
  const element = h('div', { class: 'calls slot' });
  /** @type {Step[]} */
  let steps = [];
  let kind = 'all';
  /** @type {string | null} */
  let block = null;
  let first = 0;
  /** @type {{step: Step, full?: Step, error?: string} | undefined} */
  let open;

  const ofBlock = () => steps.filter((step) => !block || step.name === block || step.path?.some((part) => part.startsWith(`${block}/`) || part.startsWith(`${block}[`)));

  /** @param {Step} [step] */
  async function show(step) {
    /** @type {typeof open} */
    const mine = (open = step && { step });
    onOpen(step);
    render();
    if (!mine) return;
    try {
      /** @type {import('../lib/shapes.js').Instance} */
      const found = await get(path`/v1/instances/${id}`, { call: mine.step.key }, signal);
      mine.full = found.steps?.findLast((attempt) => attempt.attempt === mine.step.attempt);
      if (!mine.full) mine.error = `The peer ${mine.step.peer}, which keeps its values, does not answer.`;
    } catch (error) {
      mine.error = explain(error);
    }
    if (open === mine) render();
  }

  /** @param {number} to */
  function turn(to) {
    first = to;
    render();
  }

  /** @param {string | null} name */
  function onlyOf(name) {
    [block, kind] = [name, 'all'];
    turn(0);
    const found = ofBlock();
    if (found.length === 1) void show(found[0]);
  }

  function render() {
    const candidates = ofBlock();
    const rows = candidates.filter(kinds[kind]);
    if (first >= rows.length) first = 0;
    const end = Math.min(rows.length, first + pageSize);
    const counts = Object.entries(kinds).map(([name, test]) => ({ name, size: candidates.filter(test).length }))
      .filter(({ name, size }) => size || name === 'all' || name === kind);
    const chosen = open && stepId(open.step);
    patch(element, steps.length > 0 && card({
      title: 'Calls',
      aside: [
        block && button(block, { icon: 'close', kind: 'quiet', title: 'Show the calls of all blocks', onclick: () => onlyOf(null) }),
        counts.length > 1 && tabs('Calls', counts.map(({ name, size }) => [name, [name, h('span', { class: 'count' }, number(size))]]), kind, (name) => {
          kind = name;
          turn(0);
        }),
      ],
    },
    rows.length === 0 ? h('p', { class: 'padded muted' }, 'No such call was made.') : table({
      rows: rows.slice(first, end),
      key: stepId,
      chosen,
      detail: open && detail(open),
      choose: (step) => void show(stepId(step) === chosen ? undefined : step),
      columns: [
        { title: 'Step', class: 'wide', cell: title },
        { title: 'Status', cell: (step) => badge(stepState(step)) },
        { title: 'Peer', cell: (step) => step.peer },
        { title: 'Duration', class: 'numeric muted optional', cell: (step) => duration(elapsed(step)) },
      ],
    }),
    rows.length > pageSize && h('footer', {}, `${number(first + 1)}–${number(end)} of ${number(rows.length)}`, h('div', { class: 'actions' },
      button('Previous', { disabled: first === 0, onclick: () => turn(first - pageSize) }),
      button('Next', { disabled: end === rows.length, onclick: () => turn(end) }),
      button('Last', { disabled: end === rows.length, onclick: () => turn(pageOf(rows.length - 1)) })))));
  }

  return {
    element,
    onlyOf,
    /** @param {Step[]} latest */
    update(latest) {
      steps = latest;
      const was = open?.step;
      const now = was && !was.finished && steps.findLast((step) => step.key === was.key && step.attempt === was.attempt);
      if (now && now.finished) void show(now);
      else render();
    },
    /**
     * Opens an attempt, wherever it is in the list.
     * @param {Step} step
     */
    reveal(step) {
      [block, kind, first] = [null, 'all', pageOf(steps.indexOf(step))];
      void show(step).then(() => element.querySelector('.detail')?.scrollIntoView({ block: 'nearest' }));
    },
  };
}

/** @param {number} index */
function pageOf(index) {
  return index - (index % pageSize);
}

/** @param {Step} step */
function title(step) {
  return [
    step.path && h('span', { class: 'muted' }, `${step.path.join(' › ')} › `),
    h('strong', {}, stepName(step)),
    step.attempt > 1 && [' ', tag(`attempt ${step.attempt}`)],
  ];
}

/** @param {{step: Step, full?: Step, error?: string}} open */
function detail({ step, full, error }) {
  /** @type {(name: string, content: unknown) => HTMLElement} */
  const value = (name, content) => h('div', { class: 'value' }, h('h3', {}, name), jsonView(content));
  return h('div', { class: 'stack' },
    facts({
      [step.child ? 'Process' : 'Service']: h('code', {}, step.service),
      Child: step.child && instanceLink(step.child),
      Started: fullTime(step.started),
      'Idempotency key': h('code', {}, step.key),
      'After restart': step.restarts,
    }),
    step.error && failure({ ...step.error, step: undefined }, 'bad'),
    error ? notice('warn', error) : !full ? loading() : h('div', { class: 'values' },
      value('Input', full.input), full.status === 'completed' && value('Output', full.output)));
}
