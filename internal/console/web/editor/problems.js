import { h } from '../lib/dom.js';
import { count } from '../lib/format.js';
import { icon } from '../ui/icon.js';

/** @typedef {import('../graph/shapes.js').Validation} Validation */

/**
 * The verdict on a text, in a few words.
 * @param {Validation} validation
 */
export function verdict({ problems, more_problems: more }) {
  const errors = problems.filter(({ severity }) => severity === 'error').length;
  const warnings = problems.length - errors;
  const words = [errors && count(errors, 'error'), warnings && count(warnings, 'warning'), more && `${more} more`].filter(Boolean).join(', ');
  return h('span', { class: ['verdict toned', errors ? 'tone-bad' : warnings ? 'tone-warn' : 'tone-good'] }, icon(words ? 'alert' : 'check'), words || 'No problems');
}

/**
 * Lists problems, errors first.
 * @param {Validation} validation
 * @param {(index: number) => void} goTo
 */
export function problemList({ problems }, goTo) {
  return ['error', 'warning'].map((wanted) => problems.map(({ severity, summary, detail, range }, index) =>
    severity === wanted && h('button', { type: 'button', class: ['problem', severity === 'error' ? 'tone-bad' : 'tone-warn'], onclick: () => goTo(index) },
      icon(severity === 'error' ? 'stop' : 'alert'),
      h('span', {}, h('strong', {}, summary), ' ', h('span', { class: 'muted' }, detail)),
      h('span', { class: 'muted small' }, `${severity} · line ${range.start.line}`))));
}
