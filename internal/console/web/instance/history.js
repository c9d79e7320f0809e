// Who has signalled, cancelled and retried an instance.

import { h } from '../lib/dom.js';
import { number } from '../lib/format.js';
import { card } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';

/** @typedef {import('../lib/shapes.js').Action} Action */

const mostRows = 50;

/** @param {Action} taken */
function describe({ action, signal, force, skip }) {
  if (action === 'signal') return ['Sent the signal ', h('strong', {}, signal)];
  if (action === 'cancel') return force ? 'Cancelled it, undoing nothing' : 'Cancelled it';
  return skip ? 'Skipped what it was stuck at' : 'Retried it';
}

/** @param {import('../lib/shapes.js').Instance} instance */
export function history({ actions = [] }) {
  return actions.length > 0 && card({ title: 'Actions', class: 'history' },
    table({
      rows: [...actions.entries()].slice(-mostRows),
      key: ([index]) => String(index),
      columns: [
        { title: 'By', cell: ([, taken]) => taken.by },
        { title: 'What', class: 'wide', cell: ([, taken]) => describe(taken) },
        { title: 'When', class: 'numeric', cell: ([, taken]) => time(taken.at) },
      ],
    }),
    actions.length > mostRows && h('footer', {}, `${number(actions.length - mostRows)} earlier ones are left out; osiris inspect --all lists them.`));
}
