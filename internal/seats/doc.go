// Package seats runs all the seats of one peer: an engine for each that it hosts, and the keeper of
// their copies. It has no I/O, goroutines, clock or randomness, so the same code runs in a peer and in
// the simulator.
//
// A driver calls one method at a time, and has these duties:
//
//   - Call Tick before each group of events, and at Deadline.
//   - After each group, call Cut, and then carry out Effects at once, Hosted before Released.
//   - Commit what Cut returns atomically, and then call Committed. Events go on meanwhile. Stop for
//     good if a commit fails.
//   - Deliver a session's envelopes in order. If one may have been lost, report Disconnected.
//   - Give Reseat only charts that are stored, so that a restart never brings an older one.
package seats
