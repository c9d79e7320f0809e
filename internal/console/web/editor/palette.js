// What can be added to a process: a call of each service or process of the cluster, and each kind of block.

import { symbol } from '../graph/symbols.js';
import { h, patch } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { searchBox } from '../ui/layout.js';

/** @typedef {import('./insert.js').Snippet} Snippet */
/** @typedef {Snippet & {type: import('../graph/shapes.js').Kind, about: string, label?: string, process?: string}} Offer */

/** @type {Offer[]} */
const blocks = [
  { type: 'parallel', name: 'both', about: 'Runs branches side by side', lines: ['branch "one" {‸', '}', 'branch "two" {', '}'] },
  { type: 'each', name: 'items', about: 'Runs its steps for each item of a list or map', lines: ['items = [1, 2, 3]‸'] },
  { type: 'choose', name: 'choice', about: 'Runs the first case that holds', lines: ['case "yes" {', '  when = true‸', '}', 'case "no" {', '}'] },
  { type: 'try', name: 'attempt', about: 'Undoes an option that fails, and tries the next', lines: ['option "first" {‸', '}', 'option "fallback" {', '}'] },
  { type: 'loop', name: 'rounds', about: 'Repeats its steps while a condition holds', lines: ['while = loop.index < 3‸'] },
  { type: 'wait', name: 'answer', about: 'Waits for a signal', lines: ['signal = "‸answer‸"'] },
  { type: 'sleep', name: 'pause', about: 'Waits for a time', lines: ['duration = "‸5s‸"'] },
  { type: 'let', name: 'value', about: 'Computes a value', lines: ['value = ‸null‸'] },
  { type: 'fail', name: 'refuse', about: 'Fails, so that what was done is undone', lines: ['when = ‸false‸', 'code = "refused"'] },
  { type: 'gather', name: 'answers', about: 'Calls every provider of a service', lines: ['service = "‸service‸"'] },
  { type: 'start', name: 'spawn', about: 'Starts a process, and does not wait for it', lines: ['process = "‸process‸"'] },
];

/** How many services, and how many processes, are listed at a time. */
const most = 100;

/** @param {(snippet: Snippet) => void} insert */
export function palette(insert) {
  /** @type {Record<string, Offer[]>} */
  const groups = { Blocks: blocks, Services: [], Processes: [] };
  let sought = '';
  const list = h('div', { class: 'palette-list', onkeydown });
  const search = searchBox('Insert…', '', (text) => {
    sought = text.toLowerCase();
    render();
  });

  function render() {
    let stops = 0;
    patch(list, Object.entries(groups).map(([title, offers]) => {
      const found = offers.filter(({ label, type }) => (label ?? type).toLowerCase().includes(sought));
      const hint = title === 'Services' && !offers.length && ['None yet. ', h('code', {}, 'osiris register'), ' adds some.'];
      return (hint || found.length > 0) && h('div', { key: title, role: 'group', 'aria-label': title, class: title === 'Blocks' && 'palette-blocks' },
        h('h3', {}, title),
        hint && h('p', { class: 'hint' }, hint),
        found.slice(0, most).map((offer) => h('button', { type: 'button', title: offer.about, tabindex: stops++ ? -1 : 0, onclick: () => insert(offer) },
          symbol({ kind: offer.type, process: offer.process }), h('span', {}, offer.label ?? offer.type))),
        found.length > most && h('p', { class: 'hint' }, `${count(found.length - most, 'more', 'more')}: search for them.`));
    }));
  }

  /**
   * The list is one stop for the Tab key, and arrows move within it.
   * @param {KeyboardEvent} event
   */
  function onkeydown(event) {
    const buttons = [...list.querySelectorAll('button')];
    const step = { ArrowDown: 1, ArrowRight: 1, ArrowUp: -1, ArrowLeft: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    buttons[buttons.findIndex((button) => button === event.target) + step]?.focus();
  }

  render();
  return {
    element: h('aside', { class: 'palette', 'aria-label': 'Palette' }, search, list),
    /**
     * @param {import('../lib/shapes.js').Service[]} services
     * @param {import('../lib/shapes.js').Process[]} processes
     */
    update(services, processes) {
      groups.Services = services.map(({ name, providers }) => ({
        ...call('service', name, '{}'), afterPivot: ['retry { forever = true }'], about: `Calls ${name}, on ${providers.map(({ peer }) => peer).join(', ')}`,
      }));
      groups.Processes = processes.map(({ name, inputs }) => {
        const required = inputs.filter((input) => input.default === undefined).map((input) => `${key(input.name)} = null`);
        return { ...call('process', name, required.length ? `{ ${required.join(', ')} }` : '{}'), process: name, about: `Runs ${name} as a child, and waits for it` };
      });
      render();
    },
  };
}

/**
 * @param {'service' | 'process'} attribute
 * @param {string} callee
 * @param {string} input
 */
function call(attribute, callee, input) {
  const name = callee.split('.').findLast((part) => /^[a-z]/i.test(part))?.replace(/\W/g, '_').slice(0, 100) ?? 'call';
  return { type: /** @type {const} */ ('step'), name, label: callee, lines: [`${attribute} = "${callee}"`, `input   = ${input}`] };
}

/** @param {string} name */
function key(name) {
  return /^[a-z_]\w*$/i.test(name) && name !== 'for' ? name : JSON.stringify(name).replace(/[$%](?=\{)/g, '$&$&').replaceAll('‸', '\\u2038');
}
