// Hears of changes through a stream of server-sent events. EventSource cannot send a token, so this fetches.

import { queryString } from './api.js';
import { sessionToken } from './session.js';

const reconnectAfter = 2000;
/** The least ms between two runs of a task, however fast the news comes. */
const shortestRest = 150;

/**
 * Polls with a page, and also soon after each call of `heard`. `refresh` runs the task at once.
 * @param {import('./router.js').Page} page
 * @param {(signal: AbortSignal) => Promise<void>} task
 * @param {number} interval
 */
export function pollOnNews(page, task, interval) {
  let resting = false;
  let outdated = false;

  const refresh = page.poll(async (signal) => {
    const began = performance.now();
    [resting, outdated] = [true, false];
    try {
      await task(signal);
    } finally {
      setTimeout(rested, Math.max(shortestRest, 3 * (performance.now() - began)), signal);
    }
  }, interval);

  /** @param {AbortSignal} signal of the run, which another may have replaced */
  function rested(signal) {
    if (signal.aborted) return;
    resting = false;
    if (outdated) refresh();
  }

  return { refresh, heard: () => (resting ? (outdated = true) : refresh()) };
}

/**
 * Calls `heard` whenever the stream has said something, until `signal` aborts. A stream that fails is opened
 * again, and it is for the page's own requests to say why. A hidden tab has none, since a browser allows few.
 * @param {string} route
 * @param {import('./api.js').Query} query
 * @param {AbortSignal} signal
 * @param {() => void} heard
 */
export function onNews(route, query, signal, heard) {
  let open = new AbortController();

  async function listen() {
    open.abort();
    if (document.hidden || signal.aborted) return;
    const mine = (open = new AbortController());
    try {
      const { ok, body } = await fetch(`..${route}${queryString(query)}`, {
        signal: mine.signal, headers: { Authorization: `Bearer ${sessionToken() ?? ''}` }, cache: 'no-store', redirect: 'error',
      });
      if (ok) await body?.pipeTo(new WritableStream({ write: heard }));
    } catch {
      // like a stream that has ended
    }
    setTimeout(() => mine.signal.aborted || void listen(), reconnectAfter);
  }

  signal.addEventListener('abort', () => open.abort());
  document.addEventListener('visibilitychange', () => void listen(), { signal });
  void listen();
}
