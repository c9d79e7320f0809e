// Cancels or retries many instances. Only those of the preview that the user saw are touched.

import { explain, get, post } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { badge, tag } from '../ui/badge.js';
import { dialog } from '../ui/dialog.js';
import { loading } from '../ui/empty.js';
import { card, field, notice, unreachableNotice } from '../ui/layout.js';
import { instanceLink } from '../ui/links.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';
import { toast } from '../ui/toast.js';
import { cancelChoices, retryChoices } from './choices.js';

/** @typedef {import('../lib/router.js').Page['query']} Filter */
/** @typedef {{count: number, ids: string[], sample: import('../lib/shapes.js').Instance[], children: number, more: boolean, unreachable: string[]}} Preview */
/** @typedef {{id: string, failed: boolean, message: string}} Reason */

/** The most ids that the API takes in one request. */
const batchSize = 1000;
const sampleSize = 5;

/**
 * @param {Filter} filter
 * @param {() => void} done
 */
export function cancelMany(filter, done) {
  const { fields, read } = cancelChoices();
  actOnMany({ verb: 'Cancel', past: 'Cancelled', fields, read: () => ({ ...read(), status: filter.status }) }, filter, done);
}

/**
 * @param {Filter} filter
 * @param {() => void} done
 */
export function retryMany(filter, done) {
  actOnMany({ verb: 'Retry', past: 'Retried', ...retryChoices() }, { ...filter, status: 'stuck' }, done);
}

/**
 * @param {{verb: 'Cancel' | 'Retry', past: string, fields: import('../lib/dom.js').Child, read: () => object}} action
 * @param {Filter} filter
 * @param {() => void} done
 */
function actOnMany({ verb, past, fields, read }, { process, status, trigger }, done) {
  const route = `/v1/bulk/${verb.toLowerCase()}`;
  const summary = h('div', { class: 'stack preview' });
  let timer = 0;
  const age = h('input', {
    name: 'older_than', placeholder: 'such as 30m or 2d', autocomplete: 'off',
    oninput() {
      forget();
      timer = setTimeout(preview, 400);
    },
  });
  /** @type {string[]} those that are yet to be acted on */
  let ids = [];
  let asking = new AbortController();
  let changed = 0;
  /** @type {Reason[]} */
  const reasons = [];

  const element = dialog({ title: `${verb} many instances`, action: verb, danger: verb === 'Cancel', wide: true, submit },
    h('div', { class: 'actions' }, tag(status ?? 'not ended'), tag(process ? `process ${process}` : 'any process'), trigger && tag(`trigger ${trigger}`)),
    field('Only those older than', age), summary, fields);
  const confirm = /** @type {HTMLButtonElement} */ (element.querySelector('[type=submit]'));
  element.addEventListener('close', () => {
    clearTimeout(timer);
    asking.abort();
  });

  function forget() {
    clearTimeout(timer);
    asking.abort();
    ids = [];
    confirm.disabled = true;
  }

  async function preview() {
    const { signal } = (asking = new AbortController());
    try {
      /** @type {Preview} */
      const found = await get(route, { process, status, trigger, older_than: age.value.trim() }, signal);
      ({ ids } = found);
      patch(summary, describe(found));
      confirm.textContent = `${verb} ${count(found.count, 'instance')}`;
      confirm.disabled = !found.count;
    } catch (error) {
      if (!signal.aborted) patch(summary, notice('bad', explain(error)));
    }
  }

  async function submit() {
    const choices = read();
    const total = ids.length;
    if (!total) throw new Error('Nothing is selected.');
    age.disabled = true;
    while (ids.length && element.open) {
      patch(summary, h('progress', { max: total, value: total - ids.length }), `${number(ids.length)} to go. Closing this leaves them as they are.`);
      const tally = await post(route, { ids: ids.slice(0, batchSize), ...choices });
      ids = ids.slice(batchSize);
      changed += tally.changed;
      reasons.push(...tally.reasons);
    }
    report(`${past} ${count(changed, 'instance')}`, reasons);
    done();
  }

  forget();
  patch(summary, loading());
  void preview();
}

/** @param {Preview} preview */
function describe({ count: total, sample, children, more, unreachable }) {
  return [
    unreachableNotice(unreachable, 'The instances that started there are left out.'),
    total === 0 ? notice('quiet', 'No instance matches.') : card({}, table({
      rows: sample.slice(0, sampleSize),
      key: (instance) => instance.id,
      columns: [
        { title: 'Process', class: 'wide', cell: (instance) => instance.process },
        { title: 'Status', cell: (instance) => badge(instance.status) },
        { title: 'Id', cell: (instance) => h('code', {}, instance.id) },
        { title: 'Started', class: 'numeric', cell: (instance) => time(instance.started) },
      ],
    }), total > sampleSize && h('footer', {}, `and ${number(total - sampleSize)} more`)),
    children > 0 && h('p', { class: 'muted' }, `${count(children, 'child', 'children')} will be dealt with through the parents.`),
    more && notice('warn', 'There are more than can be taken at once. Repeat this for the older ones.'),
  ];
}

/**
 * @param {string} outcome
 * @param {Reason[]} reasons why the others were not changed
 */
function report(outcome, reasons) {
  if (!reasons.length) return toast(`${outcome}.`);
  const failed = reasons.filter((reason) => reason.failed);
  dialog({ title: outcome, wide: true },
    notice(failed.length ? 'warn' : 'quiet', `${number(failed.length)} failed, and ${number(reasons.length - failed.length)} had nothing to change.`),
    card({}, table({
      rows: [...failed, ...reasons.filter((reason) => !reason.failed)].slice(0, 100),
      key: (reason) => reason.id,
      columns: [{ title: 'Id', cell: (reason) => instanceLink(reason.id) }, { title: 'Why', class: 'wide', cell: (reason) => reason.message }],
    })));
}
