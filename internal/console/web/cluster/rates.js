/** @typedef {import('../lib/shapes.js').PeerActivity} PeerActivity */

/** Rates are means over this many ms. */
const period = 4500;

/** Turns the peers' counters, which only grow, into rates. */
export class Rates {
  /** @type {{at: number, peers: Map<string, PeerActivity>}[]} */
  #samples = [];

  /** @type {Map<string, PeerActivity>} the latest word of each peer that answered */
  peers = new Map();

  /**
   * @param {import('../lib/shapes.js').Activity} activity
   * @param {number} at in ms
   */
  add(activity, at) {
    this.peers = new Map(activity.peers.map((peer) => [peer.name, peer]));
    const earlier = this.#samples.filter((sample, i) => at - sample.at <= period || i === this.#samples.length - 1);
    this.#samples = [...earlier, { at, peers: this.peers }];
  }

  /** Whether there is a difference to take yet. */
  get known() {
    return this.#samples.length > 1;
  }

  /**
   * By how much a counter of a peer grows in a second.
   * @param {string} name
   * @param {(peer: PeerActivity) => number | undefined} counter
   */
  of(name, counter) {
    const now = this.peers.get(name);
    const first = this.#samples.find(({ peers }) => peers.get(name)?.since === now?.since); // a restart begins them again
    const then = first?.peers.get(name);
    if (!now || !first || !then || then === now) return 0;
    return (1000 * ((counter(now) ?? 0) - (counter(then) ?? 0))) / (this.#samples[this.#samples.length - 1].at - first.at);
  }
}
