// The peers in a ring, and the work that each hands to the others.

import { h, svg } from '../lib/dom.js';
import { clip, count, number, sum } from '../lib/format.js';
import { tone } from '../ui/badge.js';

/** @typedef {import('../lib/shapes.js').Peer} Peer */
/** @typedef {import('./rates.js').Rates} Rates */
/** @typedef {{x: number, y: number}} Point */

const width = 520;
const height = 356;
const mostPeers = 12;
/** With more routes than this, their rates are only in their tooltips. */
const mostLabels = 12;

/**
 * @param {Peer[]} members
 * @param {Rates} rates
 */
export function peerMap(members, rates) {
  const calls = (/** @type {Peer} */ { name }) => rates.peers.get(name)?.calls ?? 0;
  const drawn = new Set(members.toSorted((a, b) => calls(b) - calls(a)).slice(0, mostPeers));
  const peers = members.filter((peer) => drawn.has(peer));
  const radius = peers.length > 6 ? 17 : 26;
  const places = new Map(peers.map(({ name }, i) => [name, place(i, peers.length)]));
  const routes = [...places].flatMap(([from, start]) => (rates.peers.get(from)?.handoffs ?? []).flatMap(({ to, count: total }) => {
    const end = places.get(to);
    const rate = rates.of(from, (peer) => peer.handoffs.find((handoffs) => handoffs.to === to)?.count);
    return end && to !== from && total ? { from, to, rate, total, ...arc(start, end, radius + 8) } : [];
  }));
  return [
    svg('svg', { class: 'peer-map', viewBox: `0 0 ${width} ${height}`, role: 'img', 'aria-label': 'Hand-offs between the peers' },
      routes.map(({ from, to, rate, total, line, head, middle }) => svg('g', { key: `${from}\n${to}`, class: ['route', rate > 0 && 'flowing'] },
        svg('title', {}, `${from} → ${to}: ${number(rate)} a second, ${number(total)} in all`),
        svg('path', { class: 'way', d: line }),
        svg('path', { class: 'head', d: head }),
        rate > 0 && svg('path', { class: 'dots', d: line, 'stroke-dasharray': `0 ${rate < 1 ? 96 : rate < 10 ? 48 : rate < 100 ? 24 : 12}` }),
        rate > 0 && routes.length <= mostLabels && svg('text', { x: middle.x, y: middle.y + 4 }, number(rate)))),
      peers.map((peer, i) => node(peer, place(i, peers.length), radius, rates))),
    members.length > peers.length && h('footer', {}, `The ${mostPeers} busiest of ${count(members.length, 'peer')}.`),
    members.length === 1 && h('footer', {}, h('span', {}, 'To add a peer, make a ticket with ', h('code', {}, 'osiris invite'), '.')),
  ];
}

/**
 * @param {number} index
 * @param {number} total
 * @returns {Point}
 */
function place(index, total) {
  if (total === 1) return { x: width / 2, y: height / 2 };
  const angle = 2 * Math.PI * (index / total) - (total === 2 ? Math.PI : Math.PI / 2);
  const lowest = total % 2 ? Math.cos(Math.PI / total) : 1;
  const reach = (height - 156) / (1 + lowest);
  return { x: width / 2 + 190 * Math.cos(angle), y: 78 + reach * (1 + Math.sin(angle)) };
}

/**
 * A curve that bends to its left, so that the way back is another.
 * @param {Point} from
 * @param {Point} to
 * @param {number} margin the room left at each end
 */
function arc(from, to, margin) {
  const bend = 0.13;
  const via = { x: (from.x + to.x) / 2 + (to.y - from.y) * bend, y: (from.y + to.y) / 2 - (to.x - from.x) * bend };
  /** @type {(point: Point, distance: number, turn?: number) => Point} */
  const inwards = (point, distance, turn = 0) => {
    const angle = Math.atan2(via.y - point.y, via.x - point.x) + turn;
    return { x: point.x + distance * Math.cos(angle), y: point.y + distance * Math.sin(angle) };
  };
  const at = (/** @type {Point} */ { x, y }) => `${x.toFixed(1)} ${y.toFixed(1)}`;
  const [start, tip] = [inwards(from, margin), inwards(to, margin)];
  return {
    line: `M${at(start)}Q${at(via)} ${at(inwards(tip, 7))}`,
    head: `M${at(tip)}L${at(inwards(tip, 10, 0.42))}L${at(inwards(tip, 10, -0.42))}z`,
    middle: { x: via.x * 1.15 - (from.x + to.x) * 0.075, y: via.y * 1.15 - (from.y + to.y) * 0.075 },
  };
}

/**
 * @param {Peer} peer
 * @param {Point} point
 * @param {number} radius
 * @param {Rates} rates
 */
function node({ name, status }, { x, y }, radius, rates) {
  const activity = rates.peers.get(name);
  const places = sum(activity?.services ?? [], (service) => service.concurrency);
  const share = activity && places ? Math.min(1, activity.running / places) : 0;
  const note = activity ? `${number(activity.running)} running${activity.queued ? `, ${number(activity.queued)} queued` : ''}`
    : status === 'up' ? 'no answer' : status;
  const textTop = y < height / 2 - 20 ? -radius - 24 : radius + 18;
  return svg('g', { key: name, class: ['peer', tone(status), status], transform: `translate(${x} ${y})` },
    svg('title', {}, `${name}: ${status}`),
    svg('circle', { class: 'disc', r: radius }),
    share > 0 && svg('circle', { class: 'share', r: radius, pathLength: 100, 'stroke-dasharray': `${100 * share} 100`, transform: 'rotate(-90)' }),
    svg('path', { class: 'machine', d: 'M-9-8h18v7h-18zM-9 1h18v7h-18zM-5.5-4.5h.1M-5.5 4.5h.1', transform: `scale(${radius / 26})` }),
    svg('circle', { class: 'light', r: 5.5, cx: radius * 0.72, cy: radius * 0.72 }),
    svg('text', { class: 'name', y: textTop }, clip(name, 18)),
    svg('text', { y: textTop + 15 }, note));
}
