// What the list of instances asks the peer. Each question is for one short page, however many there are.

import { get } from '../lib/api.js';
import { elapsed } from '../lib/format.js';

/** @typedef {import('../lib/shapes.js').Instances} Instances */
/** @typedef {import('../lib/router.js').Page['query']} Query */

export const pageSize = 50;

/** How many of the stuck, and of the slow, come before the newest. */
const groupSize = 5;
/** An instance younger than this, in ms, has not waited long. */
const youth = 3000;

/**
 * @param {import('../lib/api.js').Query} query
 * @param {AbortSignal} signal
 * @returns {Promise<Instances>}
 */
function ask(query, signal) {
  return get('/v1/instances', { ...query, waiting: true, values: false }, signal);
}

/**
 * The page that the user's filters and search select.
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function listing({ process, status, trigger, oldest, after, search }, signal) {
  const filter = { process, status, trigger, oldest, after, limit: pageSize };
  if (!search) return ask(filter, signal);
  const questions = /^[0-9a-z]{1,17}$/i.test(search) ? [{ key: search }, { prefix: search }] : [{ key: search }];
  const pages = await Promise.all(questions.map((question) => ask({ ...filter, ...question }, signal)));
  return merge(pages, pageSize, !!oldest);
}

/**
 * The oldest of those that are stuck, and of those that are under way.
 * @param {Query} query
 * @param {AbortSignal} signal
 */
export async function attention({ process, trigger }, signal) {
  const [stuck, ...moving] = await Promise.all(['stuck', 'running', 'compensating'].map((status) =>
    ask({ process, trigger, status, oldest: true, limit: groupSize }, signal)));
  const slow = merge(moving, groupSize, true);
  return { stuck, slow: { ...slow, instances: slow.instances.filter((instance) => elapsed(instance) > youth) } };
}

/**
 * Makes one page of the first pages of several listings.
 * @param {Instances[]} pages
 * @param {number} limit
 * @param {boolean} oldest
 * @returns {Instances}
 */
function merge(pages, limit, oldest) {
  const all = [...new Map(pages.flatMap((page) => page.instances).map((instance) => [instance.id, instance])).values()]
    .sort((a, b) => (a.id < b.id === oldest ? -1 : 1));
  const instances = all.slice(0, limit);
  const more = all.length > limit || pages.some((page) => page.next);
  return { instances, next: more ? instances[instances.length - 1].id : '', unreachable: pages[0].unreachable };
}
