// One instance: where it stands, what it did, and what can be done about it.

import { graphView } from '../graph/graph.js';
import { actionsFor, cancel, retry, sendSignal } from '../instance/actions.js';
import { callList } from '../instance/calls.js';
import { history } from '../instance/history.js';
import { situation, summary } from '../instance/summary.js';
import { timeline } from '../instance/timeline.js';
import { ApiError, explain, get, path } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { href } from '../lib/router.js';
import { mayOperate } from '../lib/session.js';
import { badge } from '../ui/badge.js';
import { button, copyButton } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { jsonView } from '../ui/json.js';
import { card, notice, pageHeader } from '../ui/layout.js';

/** @typedef {import('../lib/shapes.js').Instance} Instance */

/** How many of the newest steps are fetched, unless the user asks for all. */
const newestSteps = 2000;

/** @param {import('../lib/router.js').Page} page */
export default async function instancePage(page) {
  /** @type {number | undefined} */
  let last = newestSteps;
  /** @type {(id: string, signal: AbortSignal) => Promise<Instance>} */
  const fetchInstance = (id, signal) => get(path`/v1/instances/${id}`, { values: false, last }, signal);
  let instance = await fetchInstance(page.params.id, page.signal);
  const { id } = instance; // the address may have only its beginning
  const truncated = () => instance.steps?.length === last;
  page.setTitle(`${instance.process} ${id}`);

  const top = h('div', { class: 'stack' });
  const values = h('div', { class: 'stack' });
  const graphBox = h('div', {}, loading());
  /** @type {ReturnType<typeof graphView> | undefined} */
  let graph;
  /** @type {import('../graph/shapes.js').Graph} */
  let shape;
  const calls = callList(id, page.signal, (step) => {
    lanes.select(step);
    graph?.select(step?.name ?? null);
  });
  const lanes = timeline(page.signal, calls.reveal);

  let fetched = true;
  const refresh = page.poll(async (signal) => {
    if (!fetched) instance = await fetchInstance(id, signal);
    fetched = false;
    show();
    return !instance.finished || !!instance.unreachable?.length;
  }, 1000);

  page.poll(async (signal) => {
    try {
      ({ graph: shape } = await get(path`/v1/instances/${id}/definition`, {}, signal));
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      patch(graphBox, empty({ icon: 'flow', title: 'No graph' }, h('p', {}, explain(error))));
      return !instance.finished || error.code !== 'not_found';
    }
    graph = graphView(shape, { instance, truncated: truncated(), onSelect: (name) => calls.onlyOf(name) });
    graphBox.replaceChildren(graph.element);
    return false;
  }, 5000);

  function show() {
    const can = actionsFor(instance);
    patch(top,
      pageHeader({
        title: [instance.process, badge(instance.status)],
        about: h('span', { class: 'actions' }, h('code', {}, id), copyButton('the id', () => id)),
        back: { label: 'Instances', href: href('/instances') },
      },
      can.signal && button('Signal…', { key: 'signal', icon: 'send', kind: can.awaited ? 'primary' : undefined, onclick: () => sendSignal(instance, refresh) }),
      can.retry && button('Retry…', { key: 'retry', icon: 'retry', kind: 'primary', onclick: () => retry(instance, refresh) }),
      can.cancel && button('Cancel…', { key: 'cancel', icon: 'stop', onclick: () => cancel(instance, refresh) })),
      situation(instance),
      truncated() && notice('quiet', `Only the newest ${number(newestSteps)} attempts are shown. `,
        h('button', { type: 'button', class: 'link', onclick: fetchAll }, 'Fetch all')),
      summary(instance));
    patch(values,
      history(instance),
      instance.event ? card({ title: 'Event' }, jsonView(instance.event)) : card({ title: 'Input' }, jsonView(instance.input)),
      instance.status === 'completed' && card({ title: 'Output' }, jsonView(instance.output)));
    lanes.update(instance);
    calls.update(instance.steps ?? []);
    graph?.update(shape, { instance, truncated: truncated() });
  }

  function fetchAll() {
    last = undefined;
    refresh();
  }

  if (mayOperate(instance)) {
    page.key('s', 'Send a signal', () => actionsFor(instance).signal && sendSignal(instance, refresh));
    page.key('r', 'Retry', () => actionsFor(instance).retry && retry(instance, refresh));
    page.key('c', 'Cancel', () => actionsFor(instance).cancel && cancel(instance, refresh));
  }
  return [top, h('div', { class: 'instance' }, h('div', { class: 'stack' }, lanes.element, calls.element, values), card({ title: 'Graph' }, graphBox))];
}
