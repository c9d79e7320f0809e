// The SQL sources of all peers, and a query over those on a topic.

import { explain, get, postForLines } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { clip, count } from '../lib/format.js';
import { parse, stringify } from '../lib/json.js';
import { badge, tag } from '../ui/badge.js';
import { button, command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, field, notice, pageHeader } from '../ui/layout.js';
import { table } from '../ui/table.js';

/** @typedef {{name: string, peer: string, driver: string, topics: string[], allow?: string[], up: boolean, error?: string}} Source */
/** @typedef {{source: string, peer: string, error: string}} Missing */
/** @typedef {{rows: Record<string, unknown>[], missing: Missing[], cut: boolean}} Result */

const limit = 200;

/** @param {import('../lib/router.js').Page} page */
export default function sourcesPage(page) {
  const [list, topics] = [card({ class: 'sources' }, loading()), h('datalist', { id: 'topics' })];
  page.poll(async (signal) => {
    /** @type {{sources: Source[]}} */
    const { sources } = await get('/v1/sources', {}, signal);
    patch(topics, [...new Set(sources.flatMap((source) => source.topics))].map((value) => h('option', { value })));
    patch(list, sources.length ? sourceTable(sources) : empty({ icon: 'database', title: 'No peer has a source' },
      h('p', {}, 'A ', h('code', {}, 'source'), ' block connects a peer to a database. Register it on a peer that reaches one.'),
      command('osiris register sources.hcl')));
  }, 5000);
  return [pageHeader({ title: 'Sources', about: 'The databases that peers reach.' }), list, queryCard(page, topics)];
}

/** @param {Source[]} sources */
function sourceTable(sources) {
  return table({
    rows: sources,
    key: ({ name, peer }) => `${name} ${peer}`,
    columns: [
      { title: 'Source', cell: ({ name }) => h('strong', {}, name) },
      { title: 'Peer', cell: ({ peer }) => peer },
      { title: 'State', cell: ({ up }) => badge(up ? 'up' : 'down') },
      { title: 'Driver', class: 'optional', cell: ({ driver }) => driver },
      { title: 'Allows', class: 'optional', cell: ({ allow }) => allow?.join(', ') ?? h('span', { class: 'muted' }, 'all') },
      { title: 'Topics', class: 'wide', cell: ({ topics, error }) => [topics.map((topic) => [tag(topic), ' ']), error && h('div', { class: 'toned tone-warn' }, error)] },
    ],
  });
}

/**
 * @param {import('../lib/router.js').Page} page
 * @param {HTMLElement} topics
 */
function queryCard(page, topics) {
  const topic = h('input', { name: 'topic', list: topics.id, required: true, autocomplete: 'off' });
  const statement = h('textarea', { name: 'query', class: 'mono', rows: 2, required: true, spellcheck: 'false' });
  const answer = h('div');
  let running = new AbortController();
  page.signal.addEventListener('abort', () => running.abort());

  /** @param {Event} event */
  async function submit(event) {
    event.preventDefault();
    running.abort();
    running = new AbortController();
    const { signal } = running;
    patch(answer, loading());
    try {
      patch(answer, resultView(await ask({ topic: topic.value.trim(), query: statement.value }, signal)));
    } catch (error) {
      if (!signal.aborted) patch(answer, h('div', { class: 'padded' }, notice('warn', explain(error))));
    }
  }

  return card({ title: 'Query', class: 'query' },
    h('form', { class: 'padded', onsubmit: submit }, field('Topic', topic), topics, field('Read-only SQL', statement),
      button('Run', { type: 'submit', icon: 'play' })),
    answer);
}

/**
 * Reads no further than the limit. The peer sends each row on a line, and then a line with the rest.
 * @param {{topic: string, query: string}} query
 * @param {AbortSignal} signal
 * @returns {Promise<Result>}
 */
async function ask(query, signal) {
  const rows = [];
  for await (const line of postForLines('/v1/query', query, signal)) {
    if (/^,?\{"_source"/.test(line)) {
      if (rows.length === limit) return { rows, missing: [], cut: true };
      rows.push(parse(line.replace(/^,/, '')));
    } else if (line.endsWith('}')) {
      return { rows, missing: parse(line.replace(/^\],/, '{')).missing, cut: false };
    }
  }
  throw new Error('The answer has broken off.');
}

/** @param {Result} result */
function resultView({ rows, missing, cut }) {
  const names = [...new Set(['_source', ...rows.flatMap((row) => Object.keys(row))])];
  return [
    h('div', { class: 'padded' },
      missing.map(({ source, peer, error }) => notice('warn', h('strong', {}, `${source} on ${peer}`), ` is missing: ${error}`)),
      h('p', { class: 'muted' }, cut ? `The first ${limit} rows. The query was stopped, so some sources may not have answered.` : count(rows.length, 'row'))),
    rows.length > 0 && table({
      rows: [...rows.entries()],
      key: ([index]) => String(index),
      columns: names.map((name) => ({ title: name, cell: ([, row]) => Object.hasOwn(row, name) && cell(row[name]) })),
    }),
  ];
}

/** @param {unknown} value */
function cell(value) {
  return value === null ? h('span', { class: 'muted' }, 'NULL') : clip(typeof value === 'string' ? value : stringify(value), 200);
}
