// The changes that an admin can make to the catalog.

import { readFile } from '../editor/files.js';
import { path, post, request } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { dialog } from '../ui/dialog.js';
import { field } from '../ui/layout.js';
import { toast } from '../ui/toast.js';

/** @param {() => void} done */
export function addDocuments(done) {
  const files = h('input', { name: 'files', type: 'file', multiple: true, required: true });
  const keep = h('input', { name: 'private', type: 'checkbox' });
  async function submit() {
    const read = await Promise.all([...files.files ?? []].map(readFile));
    await post('/v1/catalog/documents', { documents: read.map(({ name, text }) => ({ name, text })), private: keep.checked });
    toast(`Added ${count(read.length, 'document')}.`);
    done();
  }
  dialog({ title: 'Add documents', action: 'Add', submit },
    field('Files', files, 'RDF/XML, Turtle or N-Triples. Each replaces the document of its name.'),
    field('Private', keep, 'They stay on this peer.'));
}

/**
 * @param {{name: string, private: boolean}} document
 * @param {() => void} done
 */
export function removeDocument(document, done) {
  async function submit() {
    await request('DELETE', path`/v1/catalog/documents/${document.name}`, { query: { scope: document.private ? 'private' : 'public' } });
    toast(`Removed ${document.name}.`);
    done();
  }
  dialog({ title: `Remove ${document.name}?`, action: 'Remove', danger: true, submit },
    h('p', {}, 'What matches only because of it leaves the subscriptions, and triggers are told.'));
}

/**
 * @param {string} typed
 * @param {() => void} done
 */
export function subscribe(typed, done) {
  const name = h('input', { name: 'name', required: true, autocomplete: 'off' });
  const rule = h('textarea', { name: 'subscribed', class: 'mono', rows: 4, required: true, spellcheck: 'false' });
  rule.value = typed;
  async function submit() {
    const made = await request('PUT', path`/v1/catalog/subscriptions/${name.value.trim()}`, { body: { rule: rule.value } });
    toast(`Subscribed ${made.name}, with ${count(made.matches, 'match', 'matches')}.`);
    done();
  }
  dialog({ title: 'Subscribe to a rule', action: 'Subscribe', submit },
    field('Name', name, 'It replaces a subscription of the same name.'),
    field('Rule', rule, 'This peer holds its matches, and keeps them up to date.'));
}

/**
 * @param {string} name
 * @param {() => void} done
 */
export function unsubscribe(name, done) {
  async function submit() {
    await request('DELETE', path`/v1/catalog/subscriptions/${name}`);
    toast(`Unsubscribed ${name}.`);
    done();
  }
  dialog({ title: `Unsubscribe ${name}?`, action: 'Unsubscribe', danger: true, submit },
    h('p', {}, 'This peer drops what no other rule of its own selects.'));
}
