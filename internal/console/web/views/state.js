// How a view stands with its sources.

import { h } from '../lib/dom.js';
import { number, sentence } from '../lib/format.js';
import { badge } from '../ui/badge.js';
import { notice } from '../ui/layout.js';

/**
 * @typedef {object} View
 * @property {string} name
 * @property {string} peer
 * @property {string} query
 * @property {string[]} columns
 * @property {number} count
 * @property {'loading' | 'current' | 'lagging'} state
 * @property {number} lag
 * @property {{name: string, error?: string}[]} sources
 */

const statuses = { loading: 'running', current: 'ok', lagging: 'warning' };

/** @param {View} view */
export function state(view) {
  return badge(statuses[view.state], view.state === 'lagging' ? `lags by ${number(Math.ceil(view.lag))} s` : view.state);
}

/** @param {View} view */
export function sourceErrors(view) {
  return view.sources.map(({ name, error }) => !!error &&
    notice('warn', h('strong', {}, view.name), ' keeps trying its source ', h('strong', {}, name), '. ', sentence(`${error}.`)));
}
