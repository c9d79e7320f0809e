// The catalog: a lookup, this peer's subscriptions, and the documents.

import { addDocuments, removeDocument, unsubscribe } from '../catalog/dialogs.js';
import { lookupCard } from '../catalog/lookup.js';
import { get } from '../lib/api.js';
import { h, patch } from '../lib/dom.js';
import { count, number } from '../lib/format.js';
import { has } from '../lib/session.js';
import { tag } from '../ui/badge.js';
import { button, command } from '../ui/button.js';
import { empty, loading } from '../ui/empty.js';
import { card, notice, pageHeader } from '../ui/layout.js';
import { table } from '../ui/table.js';
import { time } from '../ui/time.js';

/** @typedef {{name: string, private: boolean, resources: number, added: string}} Document */
/** @typedef {{name: string, rule: string, trigger: boolean, matches: number, problem?: string}} Subscription */

/** How many rows of a table are drawn. */
const listed = 200;

/** @param {import('../lib/router.js').Page} page */
export default function catalogPage(page) {
  const contents = h('div', { class: 'stack' }, card({}, loading()));
  const lookup = lookupCard(page, changed);
  const refresh = page.poll(async (signal) => {
    /** @type {{documents: Document[], subscriptions: Subscription[], whole: boolean, partial: boolean}} */
    const { documents, subscriptions, whole, partial } = await get('/v1/catalog', {}, signal);
    patch(contents,
      partial && notice('warn', 'The backbone did not answer, so public documents may be missing here. Lookups on this peer still work.'),
      card({ title: 'Subscriptions', class: 'subscriptions' },
        subscriptions.length ? subscriptionTable(subscriptions.slice(0, listed), lookup.show, changed) : noSubscriptions(whole),
        rest(subscriptions, 'more subscription')),
      card({ title: 'Documents', class: 'documents' },
        documents.length ? documentTable(documents.slice(0, listed), changed) : noDocuments(),
        rest(documents, 'more document')));
  }, 5000);

  function changed() {
    refresh();
    lookup.refresh();
  }

  return [
    pageHeader({ title: 'Catalog', about: 'Resources that are described in RDF, and the rules that select them.' },
      has('admin') && button('Add documents…', { icon: 'plus', kind: 'primary', onclick: () => addDocuments(changed) })),
    lookup.element,
    contents,
  ];
}

/**
 * @param {unknown[]} rows
 * @param {string} noun
 */
function rest(rows, noun) {
  return rows.length > listed && h('footer', {}, `${count(rows.length - listed, noun)}.`, h('code', {}, 'osiris catalog list'));
}

/**
 * @param {Subscription[]} subscriptions
 * @param {(rule: string) => void} lookUp
 * @param {() => void} done
 */
function subscriptionTable(subscriptions, lookUp, done) {
  return table({
    rows: subscriptions,
    key: ({ name, trigger }) => `${trigger} ${name}`,
    choose: ({ rule }) => lookUp(rule),
    columns: [
      {
        title: 'Name and rule',
        class: 'wide',
        cell: ({ name, rule, problem }) =>
          [h('strong', {}, name), h('div', { class: 'mono muted' }, rule), problem && h('div', { class: 'toned tone-warn' }, problem)],
      },
      { title: 'Matches', class: 'numeric optional', cell: ({ matches }) => number(matches) },
      {
        title: '',
        class: 'numeric',
        cell: ({ name, trigger }) => (trigger
          ? tag('trigger')
          : has('admin') && button('Unsubscribe…', { kind: 'quiet', 'aria-label': `Unsubscribe ${name}`, onclick: () => unsubscribe(name, done) })),
      },
    ],
  });
}

/**
 * @param {Document[]} documents
 * @param {() => void} done
 */
function documentTable(documents, done) {
  return table({
    rows: documents,
    key: (document) => `${document.private} ${document.name}`,
    columns: [
      { title: 'Name', class: 'wide', cell: (document) => [h('strong', {}, document.name), document.private && [' ', tag('private')]] },
      { title: 'Resources', class: 'numeric optional', cell: ({ resources }) => number(resources) },
      { title: 'Added', class: 'optional', cell: ({ added }) => time(added) },
      {
        title: '',
        cell: (document) => has('admin') &&
          button('Remove…', { kind: 'quiet', 'aria-label': `Remove ${document.name}`, onclick: () => removeDocument(document, done) }),
      },
    ],
  });
}

/** @param {boolean} whole */
function noSubscriptions(whole) {
  return h('p', { class: 'padded muted' }, whole
    ? 'This peer has none. It is on the backbone, so it holds the whole public catalog.'
    : 'This peer has none, so it holds nothing of the public catalog. Subscribe to a rule to have its matches here, even with no backbone in reach.');
}

function noDocuments() {
  return empty({ icon: 'book', title: 'There are no documents' },
    h('p', {}, 'Peers, services and processes are listed by themselves. Describe anything else in RDF/XML, Turtle or N-Triples.'),
    command('osiris catalog add sources.ttl'));
}
