// Package scale simulates a large cluster without faults, in virtual time, to show that what an
// ordinary peer holds and sends follows its subscriptions. It has only tests and a benchmark.
//
// Each peer runs the production seats.Host and replica.Replica, on compiled processes, and reads its
// records and derives its subscriptions with package schema. These are modelled, and not run:
//
//   - Raft. One voter publishes what would have been agreed, and its heartbeats are counted.
//   - libp2p. Frames and gossip take a millisecond and calls no time. Sessions and connections end
//     after transport.IdleTime. The heartbeats of sessions and TCP's keep-alives are not counted.
//   - Gossipsub. News goes to all connected listeners, each of which passes it to six of its own.
//     Its own control messages are not counted.
//   - The goroutines of packages node, repo and metadata, disks, signatures and services.
package scale
