import { h } from '../lib/dom.js';
import { clip, duration, elapsed } from '../lib/format.js';
import { badge, tag } from '../ui/badge.js';
import { instanceHref } from '../ui/links.js';
import { table } from '../ui/table.js';
import { time, waitingFor } from '../ui/time.js';

/** @typedef {import('../lib/shapes.js').Instance} Instance */

/** @param {Instance[]} instances */
export function instanceTable(instances) {
  return table({
    rows: instances,
    key: (instance) => instance.id,
    href: (instance) => instanceHref(instance.id),
    columns: [
      { title: 'Process', class: 'process', cell: ({ process }) => h('strong', { title: process }, process) },
      { title: 'Status', class: 'status', cell: (instance) => badge(instance.status) },
      { title: 'Id', class: 'id optional', cell: (instance) => h('code', { class: 'muted' }, instance.id) },
      { title: 'Details', class: 'optional', cell: details },
      { title: 'Started', class: 'when numeric', cell: (instance) => time(instance.started) },
      { title: 'Duration', class: 'when numeric muted optional', cell: (instance) => duration(elapsed(instance), !instance.finished) },
    ],
  });
}

/** @param {Instance} instance */
function details({ key, error, waiting }) {
  const step = error ? error.step : waiting?.[0]?.step;
  const text = clip(error ? `${error.code}: ${error.message}` : waitingFor(waiting?.[0]?.reason ?? ''), 300);
  return h('span', { title: text }, key && [tag(clip(key, 28)), ' '], step && `${step} `, h('span', { class: 'muted' }, text));
}
