// The cluster's peers and services, with their load.

import { h } from '../lib/dom.js';
import { clip, number, sum } from '../lib/format.js';
import { badge, tag } from '../ui/badge.js';
import { command } from '../ui/button.js';
import { empty } from '../ui/empty.js';
import { table } from '../ui/table.js';
import { fullTime } from '../ui/time.js';

/** @typedef {import('./rates.js').Rates} Rates */
/** @typedef {import('../lib/shapes.js').PeerActivity} PeerActivity */

const listedProviders = 3;

/**
 * @param {import('../lib/shapes.js').Peer[]} peers
 * @param {Rates} rates
 */
export function peerTable(peers, rates) {
  /** @type {(title: string, measure: (activity: PeerActivity) => number) => import('../ui/table.js').Column<{name: string}>} */
  const figure = (title, measure) => ({
    title,
    class: 'numeric',
    cell({ name }) {
      const activity = rates.peers.get(name);
      return activity ? number(measure(activity)) : '–';
    },
  });
  return table({
    rows: peers,
    key: (peer) => peer.name,
    columns: [
      { title: 'Peer', cell: (peer) => [h('strong', {}, peer.name), peer.self && [' ', tag('this one')]] },
      { title: 'Status', cell: (peer) => [badge(peer.status, peer.away_until && `away until ${fullTime(peer.away_until)}`), peer.leaving && [' ', badge('leaving')]] },
      { title: 'Backbone', cell: (peer) => (peer.leader ? 'leader' : h('span', { class: 'muted' }, peer.backbone ? 'voter' : '–')) },
      { title: 'Address', class: 'wide optional', cell: (peer) => h('code', { class: 'muted', title: peer.addresses.join('\n') }, peer.addresses[0]) },
      figure('Instances', (activity) => activity.live),
      figure('Calls/s', ({ name }) => rates.of(name, (activity) => activity.calls)),
      figure('Running', (activity) => activity.running),
      figure('Queued', (activity) => activity.queued),
    ],
  });
}

/**
 * @param {import('../lib/shapes.js').Service[]} services
 * @param {Rates} rates
 */
export function serviceTable(services, rates) {
  if (!services.length) {
    return empty({ icon: 'plus', title: 'No services yet' },
      h('p', {}, 'A service is a program or an HTTP endpoint that a peer offers to processes.'), command('osiris register services.hcl'));
  }
  const rows = services.map(({ name, providers }) => {
    const own = (/** @type {PeerActivity | undefined} */ activity) => activity?.services.find((service) => service.name === name);
    const loads = providers.flatMap(({ peer }) => own(rates.peers.get(peer)) ?? []);
    return {
      name,
      providers,
      rate: sum(providers, ({ peer }) => rates.of(peer, (activity) => own(activity)?.calls)),
      running: sum(loads, (load) => load.running),
      queued: sum(loads, (load) => load.queued),
      places: sum(loads, (load) => load.concurrency),
    };
  });
  return table({
    rows,
    key: (row) => row.name,
    columns: [
      { title: 'Service', cell: ({ name }) => h('strong', { title: name }, clip(name, 32)) },
      { title: 'Providers', class: 'wide optional', cell: ({ providers }) => providerList(providers) },
      { title: 'Calls/s', class: 'numeric rate', cell: (row) => number(row.rate) },
      { title: 'Load', class: 'load', cell: meter },
    ],
  });
}

/** @param {import('../lib/shapes.js').Provider[]} providers */
function providerList(providers) {
  const more = providers.length - listedProviders;
  return h('span', { class: 'muted' }, providers.slice(0, listedProviders).map(({ peer, up, labels }, i) => [
    i > 0 && ', ',
    h(up ? 'span' : 's', { class: !up && 'toned tone-bad', title: up ? Object.entries(labels).map((pair) => pair.join(' = ')).join('\n') : 'Out of reach' }, peer),
  ]), more > 0 && ` and ${number(more)} more`);
}

/** @param {{running: number, queued: number, places: number}} load */
function meter({ running, queued, places }) {
  return h('div', { class: queued ? 'tone-warn' : 'tone-active', title: `${running} of ${places} places taken, ${queued} queued` },
    h('span', { class: 'gauge' }, h('span', { style: { width: `${places ? Math.min(100, (100 * running) / places) : 0}%` } })),
    h('span', { class: ['small', queued ? 'toned' : 'muted'] }, queued ? `${number(queued)} queued` : `${number(running)}/${number(places)}`));
}
