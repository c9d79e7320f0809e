// The dialogs that signal, cancel and retry one instance.

import { cancelChoices, retryChoices } from '../instances/choices.js';
import { path, post } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { sentence } from '../lib/format.js';
import { mayOperate } from '../lib/session.js';
import { dialog } from '../ui/dialog.js';
import { jsonInput, readJSON } from '../ui/json.js';
import { field } from '../ui/layout.js';
import { toast } from '../ui/toast.js';
import { failure } from './summary.js';

/** @typedef {import('../lib/shapes.js').Instance} Instance */

/** @param {Instance} instance */
function awaitedSignals({ waiting = [] }) {
  return [...new Set(waiting.flatMap(({ reason }) => /^waiting for the signal "([^"]+)"/.exec(reason)?.[1] ?? []))];
}

/** @param {Instance} instance */
export function actionsFor(instance) {
  const live = !instance.finished && mayOperate(instance);
  return { signal: live, awaited: awaitedSignals(instance).length > 0, cancel: live, retry: live && instance.status === 'stuck' };
}

/**
 * @param {{changed: boolean, message: string}} receipt
 * @param {() => void} done
 */
function acknowledge({ changed, message }, done) {
  toast(sentence(message), changed ? 'good' : 'bad');
  done();
}

/**
 * @param {Instance} instance
 * @param {() => void} done
 */
export function sendSignal(instance, done) {
  const awaited = awaitedSignals(instance);
  const name = h('input', { name: 'signal', required: true, value: awaited[0], list: 'signals', autocomplete: 'off', pattern: '[\\w.\\-]+' });
  const payload = jsonInput({ name: 'payload', placeholder: 'null', autofocus: awaited.length > 0 });
  const key = `console-${crypto.getRandomValues(new BigUint64Array(1))[0]}`; // so that sending again after a lost answer is safe
  dialog({
    title: 'Send a signal',
    action: 'Send',
    submit: async () => acknowledge(await post(path`/v1/instances/${instance.id}/signals/${name.value}`, readJSON('The payload', payload.value), { key }), done),
  },
  field('Name', name, awaited.length ? `It waits for ${awaited.join(', ')}.` : 'It waits for no signal now. This one is kept until it does.'),
  h('datalist', { id: 'signals' }, awaited.map((value) => h('option', { value }))),
  field('Payload', payload, 'JSON, which becomes the result of the wait.'));
}

/**
 * @param {Instance} instance
 * @param {() => void} done
 */
export function cancel(instance, done) {
  const { fields, read } = cancelChoices();
  dialog({
    title: `Cancel this instance of ${instance.process}?`,
    action: 'Cancel the instance',
    danger: true,
    submit: async () => acknowledge(await post(path`/v1/instances/${instance.id}/cancel`, undefined, read()), done),
  }, h('p', {}, 'It stops, and its finished steps are undone, newest first. Past a pivot it only goes forward, unless you choose to undo nothing.'), fields);
}

/**
 * @param {Instance} instance
 * @param {() => void} done
 */
export function retry(instance, done) {
  const { fields, read } = retryChoices();
  async function submit() {
    const { skip, output } = read();
    acknowledge(await post(path`/v1/instances/${instance.id}/retry`, { output }, { skip }), done);
  }
  dialog({ title: `Retry this instance of ${instance.process}?`, action: 'Retry', submit },
    instance.error && failure(instance.error, 'warn'), h('p', {}, 'It tries again what it could not do.'), fields);
}
