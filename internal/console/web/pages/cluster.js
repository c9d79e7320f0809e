// The peers and services, and the work that flows between them.

import { health } from '../cluster/health.js';
import { peerMap } from '../cluster/map.js';
import { Rates } from '../cluster/rates.js';
import { peerTable, serviceTable } from '../cluster/tables.js';
import { get } from '../lib/api.js';
import { h, patch, svg } from '../lib/dom.js';
import { count, number, sum } from '../lib/format.js';
import { href } from '../lib/router.js';
import { loading } from '../ui/empty.js';
import { card, notice, pageHeader } from '../ui/layout.js';

/** How many seconds a tile's curve shows. */
const curveLength = 60;

/** @param {import('../lib/router.js').Page} page */
export default function clusterPage(page) {
  const header = h('div', {}, pageHeader({ title: 'Cluster' }));
  const content = h('div', { class: 'stack' }, loading());
  const doctor = health(page.signal);
  const rates = new Rates();
  /** @type {import('../lib/shapes.js').Peer[] | undefined} */
  let peers;
  /** @type {{services: import('../lib/shapes.js').Service[], partial?: boolean}} */
  let offers = { services: [] };
  /** @type {Record<string, number[]>} */
  const curves = { started: [], calls: [], live: [], stuck: [] };

  page.poll(async (signal) => {
    ({ peers } = await get('/v1/peers', {}, signal));
    show();
  }, 3000);

  page.poll(async (signal) => {
    offers = await get('/v1/services', {}, signal);
    show();
  }, 5000);

  page.poll(async (signal) => {
    rates.add(await get('/v1/activity', {}, signal), performance.now());
    const now = [...rates.peers.values()];
    const values = {
      started: sum(now, ({ name }) => rates.of(name, (peer) => peer.started)),
      calls: sum(now, ({ name }) => rates.of(name, (peer) => peer.calls)),
      live: sum(now, (peer) => peer.live),
      stuck: sum(now, (peer) => peer.stuck),
    };
    for (const [name, value] of Object.entries(values)) {
      if (rates.known || name === 'live' || name === 'stuck') curves[name] = [...curves[name].slice(1 - curveLength), value];
    }
    show();
  }, 1000);

  function show() {
    if (!peers) return;
    const up = peers.filter((peer) => peer.status === 'up').length;
    const self = peers.find((peer) => peer.self)?.name;
    patch(header, pageHeader({
      title: 'Cluster',
      about: `${up < peers.length ? `${number(up)} of ` : ''}${count(peers.length, 'peer')} up, with ${count(offers.services.length, 'service')}, as ${self} sees it.`,
    }, doctor.button()));
    patch(content,
      offers.partial && notice('warn', 'The backbone does not answer, so only the services that this peer knows of are listed.'),
      h('div', { class: 'tiles', key: 'tiles' },
        tile('Starts per second', curves.started, 'active'),
        tile('Calls per second', curves.calls, 'active'),
        tile('Under way', curves.live, 'wait', href('/instances', { status: 'running' })),
        tile('Stuck', curves.stuck, curves.stuck.at(-1) ? 'warn' : 'quiet', href('/instances', { status: 'stuck' }))),
      h('div', { class: 'cluster', key: 'cluster' },
        card({ title: 'Hand-offs', aside: h('span', { class: 'muted small' }, 'per second') }, peerMap(peers, rates)),
        card({ title: 'Services' }, serviceTable(offers.services, rates))),
      card({ title: 'Peers' }, peerTable(peers, rates)));
  }

  page.key('d', 'Check the cluster’s health', doctor.check);
  return [header, doctor.element, content];
}

/**
 * @param {string} title
 * @param {number[]} curve
 * @param {import('../ui/badge.js').Tone} tone
 * @param {string} [link]
 */
function tile(title, curve, tone, link) {
  const value = curve.at(-1);
  const top = Math.max(1, ...curve) * 1.1;
  const points = curve.map((y, i) => `${(100 * i) / Math.max(1, curve.length - 1)} ${29 - (28 * y) / top}`).join('L');
  return h(link ? 'a' : 'div', { class: ['card', 'tile', `tone-${tone}`], href: link },
    h('span', { class: 'muted' }, title),
    h('strong', {}, value === undefined ? '–' : number(value)),
    svg('svg', { viewBox: '0 0 100 30', preserveAspectRatio: 'none', 'aria-hidden': 'true' },
      curve.length > 1 && [svg('path', { class: 'area', d: `M0 30L${points}V30z` }), svg('path', { class: 'line', d: `M${points}` })]));
}
