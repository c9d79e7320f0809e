// Calls the peer's API, which docs/api.md describes.

import { sentence } from './format.js';
import { parse, stringify } from './json.js';
import { endSession, sessionToken } from './session.js';

/** @typedef {Record<string, string | number | boolean | null | undefined>} Query empty values are left out */

/**
 * @typedef {object} Options
 * @property {Query} [query]
 * @property {unknown} [body]
 * @property {AbortSignal} [signal]
 * @property {string} [token] in place of the session's
 */

/** A refusal with the API's code, or with `unreachable` if no peer answered. */
export class ApiError extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * A template tag that keeps each value one segment: path`/v1/instances/${id}`.
 * @param {TemplateStringsArray} parts
 * @param {(string | number)[]} values
 */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** @param {Query} [query] */
export function queryString(query = {}) {
  const pairs = Object.entries(query).filter(([, value]) => value !== undefined && value !== null && value !== '');
  return pairs.length ? `?${new URLSearchParams(pairs.map(([name, value]) => [name, String(value)]))}` : '';
}

/**
 * @param {string} method
 * @param {string} route such as /v1/peers
 * @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(method, route, options = {}) {
  const response = await open(method, route, options);
  return parse(await reached(response.text(), options.signal));
}

/**
 * @template T
 * @param {Promise<T>} exchange
 * @param {AbortSignal} [signal]
 */
async function reached(exchange, signal) {
  try {
    return await exchange;
  } catch {
    signal?.throwIfAborted();
    throw new ApiError('unreachable', `The peer at ${location.host} does not answer.`);
  }
}

/**
 * Returns an answer that is yet to be read, or throws the refusal.
 * @param {string} method
 * @param {string} route
 * @param {Options} options
 */
async function open(method, route, { query, body, signal, token }) {
  const bearer = token ?? sessionToken();
  const response = await reached(fetch(`..${route}${queryString(query)}`, {
    method,
    signal,
    headers: { Authorization: `Bearer ${bearer ?? ''}`, 'Content-Type': 'application/json' },
    body: body === undefined ? undefined : stringify(body),
    cache: 'no-store',
    redirect: 'error',
  }), signal);
  if (!response.headers.get('Content-Type')?.startsWith('application/json')) {
    throw new ApiError('unreachable', `What answers at ${location.host} is not a peer (HTTP ${response.status}).`);
  }
  if (response.ok) return response;
  const answer = parse(await reached(response.text(), signal));
  if (response.status === 401 && token === undefined && bearer === sessionToken()) {
    endSession('Your session has expired, its token was revoked, or the peer has restarted. Sign in again to go on where you were.');
  }
  throw new ApiError(answer.error?.code ?? 'internal', answer.error?.message ?? `HTTP ${response.status}`);
}

/**
 * @param {string} route
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export function get(route, query, signal) {
  return request('GET', route, { query, signal });
}

/**
 * @param {string} route
 * @param {unknown} [body]
 * @param {Query} [query]
 * @param {AbortSignal} [signal]
 */
export function post(route, body, query, signal) {
  return request('POST', route, { body, query, signal });
}

/**
 * Gives the lines of an answer as they come. Leaving the loop drops the rest.
 * @param {string} route
 * @param {unknown} body
 * @param {AbortSignal} signal
 */
export async function* postForLines(route, body, signal) {
  const reader = (await open('POST', route, { body, signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  try {
    for (let rest = ''; reader;) {
      const { done, value } = await reached(reader.read(), signal);
      if (done) return;
      const lines = value.split('\n');
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? '';
      yield* lines;
    }
  } finally {
    reader?.cancel().catch(() => undefined); // it has failed already
  }
}

/**
 * The words to show for whatever was thrown.
 * @param {unknown} error
 */
export function explain(error) {
  return sentence(error instanceof Error ? error.message : String(error));
}
