// Shows the page that the fragment names, as in #/instances?status=stuck.

import { ApiError, queryString } from './api.js';
import { bindKey } from './keys.js';
import { poll } from './poll.js';
import { has } from './session.js';

/**
 * @typedef {object} Route
 * @property {string} path such as /instances/:id
 * @property {() => Promise<{default: (page: Page) => Child | Promise<Child>}>} load
 * @property {string} [menu] its name in the side bar
 * @property {import('../ui/icon.js').IconName} [icon]
 * @property {string} [key] the letter after `g`
 * @property {string} [needs] the role without which it is not offered
 */

/**
 * What a page is given. All of it ends when the user leaves.
 * @typedef {object} Page
 * @property {Record<string, string>} params the `:name` parts of the path
 * @property {Record<string, string | undefined>} query
 * @property {AbortSignal} signal
 * @property {(changes: Query) => void} setQuery changes `query` and the address, and stays on the page
 * @property {(title: string) => void} setTitle
 * @property {(task: Parameters<typeof poll>[0], interval?: number) => () => void} poll see poll.js; a failure shows above the page
 * @property {(key: string, help: string, action: () => void) => void} key adds a shortcut; see keys.js
 */

/**
 * @typedef {object} Outlet
 * @property {() => void} leave the page that is shown is about to be replaced
 * @property {(path: string, content: Child) => void} show
 * @property {(path: string, error: ApiError) => void} fail
 * @property {(error?: ApiError) => void} warn
 */

/** @typedef {import('./dom.js').Child} Child */
/** @typedef {import('./api.js').Query} Query */

/**
 * The `href` of a page. Make a path that has values in it with the `path` tag of api.js.
 * @param {string} path
 * @param {Query} [query]
 */
export function href(path, query) {
  return `#${path}${queryString(query)}`;
}

/**
 * @param {string} path
 * @param {Query} [query]
 */
export function go(path, query) {
  location.hash = href(path, query);
}

export function current() {
  const [path = '', ...query] = location.hash.slice(1).split('?');
  return { path, query: Object.fromEntries(new URLSearchParams(query.join('?'))) };
}

/**
 * @param {string} pattern
 * @param {string} path
 */
function match(pattern, path) {
  const found = new RegExp(`^${pattern.replace(/:(\w+)/g, '(?<$1>[^/]+)')}$`).exec(path);
  try {
    return found && Object.fromEntries(Object.entries(found.groups ?? {}).map(([name, text]) => [name, decodeURIComponent(text)]));
  } catch {
    return null; // a stray %
  }
}

/**
 * Keeps `outlet` showing the current page until `until` aborts. The first route is the home page.
 * @param {Route[]} routes
 * @param {Outlet} outlet
 * @param {AbortSignal} until
 */
export function router(routes, outlet, until) {
  let visit = new AbortController();

  async function show() {
    if (current().path.length <= 1) history.replaceState(null, '', href(routes[0].path));
    const { path, query } = current();
    visit.abort();
    outlet.leave();
    const { signal } = (visit = new AbortController());
    const route = routes.find((candidate) => match(candidate.path, path));
    try {
      if (!route) throw new ApiError('not_found', 'The console has no such page.');
      if (route.needs && !has(route.needs)) throw new ApiError('denied', `This page needs the role ${route.needs}.`);
      const module = await route.load().catch(unloadable);
      signal.throwIfAborted();
      const page = newPage(path, match(route.path, path) ?? {}, query, outlet, signal);
      page.setTitle(route.menu ?? '');
      const content = await module.default(page);
      signal.throwIfAborted();
      outlet.show(path, content);
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof ApiError)) throw error;
      outlet.fail(path, error);
    }
  }

  until.addEventListener('abort', () => visit.abort());
  addEventListener('hashchange', () => void show(), { signal: until });
  void show();
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function unloadable(error) {
  throw error instanceof TypeError ? new ApiError('unreachable', `This page could not be fetched from ${location.host}.`) : error;
}

/**
 * @param {string} path
 * @param {Page['params']} params
 * @param {Page['query']} query
 * @param {Outlet} outlet
 * @param {AbortSignal} signal
 * @returns {Page}
 */
function newPage(path, params, query, outlet, signal) {
  /** @type {Map<unknown, ApiError | undefined>} */
  const failures = new Map();
  outlet.warn();
  return {
    params,
    query,
    signal,
    setQuery(changes) {
      for (const [name, value] of Object.entries(changes)) query[name] = String(value ?? '') || undefined;
      // The address changes before its event ends the visit, and that move must not be undone.
      if (!signal.aborted && current().path === path) history.replaceState(null, '', href(path, query));
    },
    setTitle(title) {
      document.title = title ? `${title} · Osiris` : 'Osiris';
    },
    poll: (task, interval = 2000) => poll(task, interval, signal, (error) => {
      outlet.warn([...failures.set(task, error).values()].find(Boolean));
    }),
    key: (key, help, action) => bindKey({ key, help, action, group: 'This page' }, signal),
  };
}
