// Works out how far an instance has come at each block. Only calls are on record, so the state of
// other blocks follows from what came after them, and is left open where that does not settle it.

import { count, number } from '../lib/format.js';

/** @typedef {import('./shapes.js').Block} Block */
/** @typedef {import('../lib/shapes.js').Instance} Instance */
/** @typedef {import('../lib/shapes.js').Step} Step */

/** The states, of which the first that any of its calls has is a block's. `passed` either ran or was skipped. */
const states = /** @type {const} */ (
  ['stuck', 'compensating', 'running', 'waiting', 'failed', 'unknown', 'undone', 'interrupted', 'completed', 'passed', 'skipped']);

/** @typedef {typeof states[number]} State */
/** @typedef {{state: State, note?: string, reason?: string}} Progress */

/** @type {Set<State | undefined>} */
const live = new Set(['stuck', 'compensating', 'running', 'waiting']);

/**
 * @param {Block[]} blocks
 * @param {Instance} instance
 * @param {boolean} gaps whether some of its steps may be missing, so that a count is a least and silence proves nothing
 * @returns {Map<string, Progress>} by name; a block that was not reached has no entry
 */
export function progressOf(blocks, instance, gaps) {
  const steps = (instance.steps ?? []).filter((step) => (step.restarts ?? 0) === (instance.restarts ?? 0));
  const attempts = Map.groupBy(steps, (step) => step.name);
  const waits = new Map((instance.waiting ?? []).toReversed().map(({ step, reason }) => [step, reason]));
  const turns = turnsOf(steps);
  const culprit = instance.error?.step;
  /** @type {Map<string, Progress>} */
  const progress = new Map();
  /** @type {Set<Block>} those of which, or of whose parts, the instance says something */
  const seen = new Set();

  /** @param {Block} block */
  function look(block) {
    const inner = (block.bodies ?? []).flatMap((body) => body.blocks).map(look).includes(true);
    if (inner || attempts.has(block.name) || waits.has(block.name) || block.name === culprit) seen.add(block);
    return seen.has(block);
  }

  /**
   * @param {Block[]} sequence
   * @param {boolean} ended whether it is known to have run to its end
   */
  function walk(sequence, ended) {
    const last = sequence.findLastIndex((block) => seen.has(block));
    sequence.forEach((block, i) => {
      const passed = ended || i < last;
      const entered = seen.has(block) || !block.when;
      block.bodies?.forEach((body, j) => walk(body.blocks, passed && entered && ranThrough(block, j, body.blocks.some((b) => seen.has(b)))));
      const found = seen.has(block) ? observe(block, passed) : passed && { state: infer(block, gaps) };
      if (found) progress.set(block.name, found);
    });
  }

  /**
   * @param {Block} block
   * @param {boolean} passed
   * @returns {Progress}
   */
  function observe(block, passed) {
    const reason = waits.get(block.name);
    const own = block.bodies ? compound(block, passed, reason) : ofCalls(attempts.get(block.name) ?? [], gaps);
    if (block.name === culprit && instance.status === 'stuck') return { state: 'stuck', reason };
    if (reason && !live.has(own.state)) return { state: 'waiting', note: own.note, reason };
    if (block.name !== culprit || live.has(own.state)) return { ...own, reason };
    if (instance.error?.code !== 'cancelled') return { state: 'failed', note: own.state === 'failed' ? own.note : undefined, reason: instance.error?.message };
    return attempts.has(block.name) ? own : { state: 'interrupted' };
  }

  /**
   * @param {Block} block
   * @param {boolean} passed
   * @param {string | undefined} reason
   * @returns {Progress}
   */
  function compound({ name, kind, bodies = [] }, passed, reason) {
    const inner = bodies.flatMap((body) => body.blocks.map((block) => progress.get(block.name)?.state));
    const tally = /^(\d+) of (\d+) done/.exec(reason ?? '');
    const begun = turns.get(name)?.size;
    const note = tally ? `${number(+tally[1])} of ${number(+tally[2])} done` : begun ? least(gaps) + count(begun, kind === 'loop' ? 'round' : 'item') : undefined;
    if (reason || inner.some((state) => live.has(state))) return { state: instance.status === 'compensating' ? 'compensating' : 'running', note };
    if (passed) return { state: 'completed', note };
    if (instance.status === 'running') return { state: 'running', note };
    return { state: inner.includes('failed') || inner.includes('unknown') ? 'failed' : 'interrupted', note };
  }

  blocks.forEach(look);
  walk(blocks, instance.status === 'completed');
  return progress;
}

/**
 * Whether a body must have run to its end, given that its block has.
 * @param {Block} block
 * @param {number} index
 * @param {boolean} seen
 */
function ranThrough({ kind, need, bodies = [] }, index, seen) {
  if (kind === 'parallel') return !need;
  return seen && (kind !== 'try' || index === bodies.length - 1);
}

/**
 * The state of a block that the instance is past, and says nothing of.
 * @param {Block} block
 * @param {boolean} gaps
 * @returns {State}
 */
function infer({ kind, when }, gaps) {
  if (kind === 'fail' || (when && kind === 'step' && !gaps)) return 'skipped';
  return when ? 'passed' : 'completed';
}

/**
 * @param {Step[]} attempts of one block
 * @param {boolean} gaps
 * @returns {Progress}
 */
function ofCalls(attempts, gaps) {
  /** @type {Map<string, State>} the latest of each call; a gather makes several at one place */
  const calls = new Map();
  for (const { key, action, status } of attempts) {
    const state = action === 'do' ? status : { running: 'compensating', completed: 'undone' }[status] ?? 'failed';
    calls.set(action === 'do' ? key : key.replace(/-undo$/, ''), /** @type {State} */ (state));
  }
  const tallies = Map.groupBy(calls.values(), (state) => state);
  const state = states.find((candidate) => tallies.has(candidate)) ?? 'passed';
  const alike = tallies.get(state)?.length ?? 0;
  if (calls.size > 1) return { state, note: least(gaps) + (alike === calls.size ? `${number(alike)}×` : `${number(alike)} of ${number(calls.size)}`) };
  const tries = attempts.at(-1)?.attempt ?? 0;
  return { state, note: tries > 1 ? `${number(tries)} tries` : undefined };
}

/** @param {boolean} gaps */
function least(gaps) {
  return gaps ? '≥ ' : '';
}

/**
 * The items or rounds of each block that made a call.
 * @param {Step[]} steps
 */
function turnsOf(steps) {
  /** @type {Map<string, Set<string>>} */
  const turns = new Map();
  for (const { path = [] } of steps) {
    path.forEach((part, depth) => {
      const name = /^(.*?)\[(?:\d+|".*")\]$/s.exec(part)?.[1];
      if (name) turns.set(name, (turns.get(name) ?? new Set()).add(path.slice(0, depth + 1).join('\n')));
    });
  }
  return turns;
}
