import { ApiError } from './api.js';

/** A poll rests this many times as long as it took, so a busy peer or a large answer gets fewer. */
const restFactor = 5;
const longestRest = 30_000;
/** A frozen peer refuses nothing, so after this many ms its silence is reported. */
const patience = 10_000;

/**
 * Runs `task` now, and again `interval` ms after each run, until `signal` aborts or it returns false.
 * Runs never overlap, and none begins in a hidden tab.
 * @param {(signal: AbortSignal) => Promise<boolean | void>} task
 * @param {number} interval
 * @param {AbortSignal} signal
 * @param {(error?: ApiError) => void} report is told how each run went
 * @returns {() => void} drops the run under way, whose question may be out of date, and runs at once
 */
export function poll(task, interval, signal, report) {
  let timer = 0;
  let running = new AbortController();
  let due = false;

  async function run() {
    clearTimeout(timer);
    running.abort();
    due = document.hidden;
    if (due || signal.aborted) return;
    const mine = (running = new AbortController());
    const began = performance.now();
    const overdue = setTimeout(() => report(new ApiError('unreachable', `The peer at ${location.host} is slow to answer.`)), patience);
    let again = true;
    try {
      again = (await task(mine.signal)) !== false;
      if (!mine.signal.aborted) report();
    } catch (error) {
      if (mine.signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      report(error);
    } finally {
      clearTimeout(overdue);
    }
    const rest = Math.max(interval, Math.min(longestRest, restFactor * (performance.now() - began)));
    if (again && !mine.signal.aborted) timer = setTimeout(run, rest);
  }

  signal.addEventListener('abort', () => running.abort());
  document.addEventListener('visibilitychange', () => due && void run(), { signal });
  queueMicrotask(run); // once the page that asked has been put together
  return () => void run();
}
