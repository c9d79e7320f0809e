// What the timeline and the list of calls both say of a step.

import { tone } from '../ui/badge.js';

/** @typedef {import('../lib/shapes.js').Step} Step */

/**
 * Tells one attempt from all others of its instance, from one refresh to the next.
 * @param {Step} step
 */
export function stepId({ key, attempt, started }) {
  return `${key} ${attempt} ${started}`;
}

/** @param {Step} step */
export function stepName({ action, name }) {
  return action === 'undo' ? `undo ${name}` : name;
}

/** @param {Step} step */
export function stepState({ action, status }) {
  return (action === 'undo' && { completed: 'undone', running: 'compensating' }[status]) || status;
}

/** @param {Step} step */
export function stepTone(step) {
  return tone(stepState(step));
}
