// The findings of `osiris doctor`. It reads every peer's whole store, so it runs only on request.

import { explain, get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { badge } from '../ui/badge.js';
import { button, command } from '../ui/button.js';
import { loading } from '../ui/empty.js';
import { card, notice } from '../ui/layout.js';

/** @param {AbortSignal} signal */
export function health(signal) {
  const element = h('div', { class: 'slot health' });
  let busy = false;

  /** @type {(status: string | undefined, content: import('../lib/dom.js').Child) => void} */
  const show = (status, content) => patch(element, card({
    title: 'Health',
    aside: [status && badge(status), !busy && button('', { icon: 'close', kind: 'quiet', title: 'Hide the findings', onclick: () => patch(element) })],
  }, h('div', { class: 'padded stack' }, content)));

  async function check() {
    if (busy) return;
    busy = true;
    show(undefined, loading());
    try {
      /** @type {import('../lib/shapes.js').Diagnosis} */
      const diagnosis = await get('/v1/doctor', {}, signal).finally(() => (busy = false));
      show(diagnosis.status, report(diagnosis));
    } catch (error) {
      show(undefined, notice('bad', explain(error)));
    }
  }

  return { element, check: () => void check(), button: () => button('Check health', { icon: 'pulse', onclick: check }) };
}

/** @param {import('../lib/shapes.js').Diagnosis} diagnosis */
function report({ findings, checks }) {
  return [
    findings.map(({ severity, cause, remedy, command: line }) => notice(severity === 'problem' ? 'bad' : 'warn',
      h('strong', {}, cause), h('p', {}, remedy.split('`').map((part, i) => (i % 2 ? h('code', {}, part) : part))), line && command(line))),
    h('dl', { class: 'checks' }, checks.map(({ name, status, summary }) =>
      h('div', {}, h('dt', {}, badge(status, name), h('span', { class: 'muted small' }, status !== 'ok' && ` ${status}`)), h('dd', { class: 'muted' }, summary)))),
  ];
}
