// Links to the things that many pages mention.

import { path } from '../lib/api.js';
import { h } from '../lib/dom.js';
import { href } from '../lib/router.js';

/** @param {string} id */
export function instanceHref(id) {
  return href(path`/instances/${id}`);
}

/** @param {string} id */
export function instanceLink(id) {
  return h('a', { class: 'mono', href: instanceHref(id) }, id);
}

/** @param {string} name */
export function processLink(name) {
  return h('a', { href: href(path`/processes/${name}`) }, name);
}
