// Asks for the input of a process, starts it, and goes to the new instance.

import { ApiError, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { clip } from '../lib/format.js';
import { parse, stringify } from '../lib/json.js';
import { button } from '../ui/button.js';
import { dialog } from '../ui/dialog.js';
import { jsonInput, readJSON } from '../ui/json.js';
import { field } from '../ui/layout.js';
import { instanceHref } from '../ui/links.js';

/** @typedef {import('../lib/shapes.js').Process} Process */
/** @typedef {Process['inputs'][number]} Input */
/** @typedef {{element: HTMLElement, read: () => unknown, refuse: (why: string) => void}} Entry `read` gives undefined for the default */

/** @type {Map<string, unknown>} the last input of each process, since one is often tried again and again */
const lastInputs = new Map();

/**
 * @param {Process} process
 * @param {{name: string, text: string}} [file] to run in place of the deployed process
 */
export function startForm(process, file) {
  const last = lastInputs.get(process.name);
  const earlier = new Map(Object.entries(last ?? {}));
  let fields = new Map(process.inputs.map((input) => [input.name, inputEntry(input, earlier.get(input.name))]));
  let whole = fields.size ? null : wholeEntry(last ?? {}, 'This process declares no inputs, so it takes any JSON value.');
  const keyBox = h('input', { name: 'key', autocomplete: 'off', spellcheck: 'false' });
  const key = entry(['Key ', h('span', { class: 'type' }, 'optional')], keyBox, 'Starting again with the same key gives the same instance.', () => keyBox.value);
  const inputs = h('div', { class: 'stack start-form' },
    whole?.element ?? [[...fields.values()].map(({ element }) => element), button('Edit as JSON', { icon: 'code', kind: 'quiet', onclick: editAsJSON })]);

  function editAsJSON() {
    const given = [...fields].map(([name, { read }]) => [name, attempt(read)]);
    [whole, fields] = [wholeEntry(Object.fromEntries(given), 'A field that is left out has its default.'), new Map()];
    inputs.replaceChildren(whole.element);
    inputs.querySelector('textarea')?.focus();
  }

  async function submit() {
    const entries = [...(whole ? [whole] : fields.values()), key];
    const values = entries.map(({ read, refuse }) => attempt(read, refuse));
    const input = whole ? values[0] : Object.fromEntries([...fields.keys()].map((name, i) => [name, values[i]]));
    try {
      if (!marked()) {
        const { id } = await post('/v1/instances', { ...(file ? { file } : { process: process.name }), input, key: keyBox.value });
        lastInputs.set(process.name, input);
        location.hash = instanceHref(id);
        return;
      }
    } catch (error) {
      if (!(error instanceof ApiError) || !blame(error)) throw error;
    }
    marked()?.focus();
    throw new Error('Nothing was started. See what is marked above.');
  }

  /**
   * Puts a refusal beside the field that it is about, if it is about one.
   * @param {ApiError} error
   */
  function blame({ code, message }) {
    const misfit = /^the input does not suit the process "[^"]*": input(.*)$/s.exec(message)?.[1];
    if (misfit === undefined) {
      if (code !== 'unavailable' && message.startsWith('the key ')) key.refuse(`T${message.slice(1)}.`);
    } else {
      whole?.refuse(`input${misfit}`);
      for (const [name, { refuse }] of fields) {
        const begin = [`.${name}`, `[${stringify(name)}]`].find((path) => misfit.startsWith(path) && /[ .[]/.test(misfit[path.length]));
        if (begin) refuse(name + misfit.slice(begin.length));
      }
    }
    return marked();
  }

  const element = dialog({ title: `${file ? 'Run' : 'Start'} ${process.name}`, action: file ? 'Run' : 'Start', submit },
    (process.description || file) && h('p', { class: 'muted' }, clip(process.description, 500), file && ' It runs as it is written, without being deployed.'),
    inputs, h('div', { class: 'start-form' }, key.element));
  const marked = () => /** @type {HTMLElement | null} */ (element.querySelector('[aria-invalid=true]'));
}

/**
 * @param {() => unknown} read
 * @param {(why: string) => void} [refuse] is told why it failed, or "" if it did not
 */
function attempt(read, refuse) {
  try {
    refuse?.('');
    return read();
  } catch (error) {
    refuse?.(/** @type {Error} */ (error).message);
    return undefined;
  }
}

/**
 * @param {import('../lib/dom.js').Child} label
 * @param {HTMLElement} control
 * @param {string | undefined} hint
 * @param {() => unknown} read
 * @returns {Entry}
 */
function entry(label, control, hint, read) {
  const fault = h('span', { class: 'hint fault slot' });
  const element = field(label, control, hint);
  const refuse = (/** @type {string} */ why) => {
    fault.textContent = why;
    control.ariaInvalid = String(why !== '');
  };
  element.append(fault);
  control.addEventListener('input', () => refuse(''));
  return { element, read, refuse };
}

/**
 * @param {unknown} value
 * @param {string} hint
 */
function wholeEntry(value, hint) {
  const box = jsonInput({ name: 'input', rows: 8 });
  box.value = stringify(value, 2);
  return entry('Input', box, hint, () => readJSON('The input', box.value));
}

/**
 * @param {Input} input
 * @param {unknown} earlier
 */
function inputEntry({ name, type, default: fallback, description }, earlier) {
  const required = fallback === undefined;
  const label = [name, ' ', h('span', { class: 'type' }, clip(type.replace(/\s+/g, ' '), 80), required && ' · required')];
  const first = earlier ?? fallback;
  if (type === 'bool') {
    const box = h('input', { name, type: 'checkbox', checked: first === true });
    return entry(label, box, description, () => (!required && box.checked === (fallback === true) ? undefined : box.checked));
  }
  /** @param {unknown} value */
  const written = (value) => (value === undefined || value === null ? '' : type === 'string' ? String(value) : stringify(value, 2));
  const oneLine = type === 'number' || (type === 'string' && !/[\r\n]/.test(written(first)));
  const box = oneLine ? h('input', { name, class: type === 'number' && 'mono', autocomplete: 'off', spellcheck: 'false' }) : jsonInput({ name, rows: 3, placeholder: specimen(type) });
  box.value = written(fallback);
  const untouched = box.value;
  box.value = written(first);
  return entry(label, box, description, () => {
    const text = type === 'string' ? box.value : box.value.trim();
    if (!required && (box.value === untouched || (!text && type !== 'string'))) return undefined;
    if (!text && required) throw new Error(type === 'string' ? 'This is required. For an empty text, edit the input as JSON.' : 'This is required.');
    if (type === 'string') return text;
    if (type !== 'number') return readJSON('This', text);
    if (!/^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/.test(text)) throw new Error('Write a number such as 12, -0.5 or 1e6, with no separators and no zero in front.');
    return parse(text);
  });
}

/** @param {string} type */
function specimen(type) {
  return /^(?:list|set|tuple)/.test(type) ? 'A list in JSON: […]' : /^(?:map|object)/.test(type) ? 'An object in JSON: {"name": …}' : 'Any JSON value';
}
