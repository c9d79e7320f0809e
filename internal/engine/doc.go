// Package engine is the state machine of a seat, and Group that of all the seats of a peer. They have
// no I/O, goroutines, clock or randomness, so the same code runs in a peer, in `osiris test` and in the
// simulator.
//
// A driver, such as package seats, calls one method at a time, and has these duties:
//
//   - Call Provide before anything else. Call Tick before each group of events, and at Deadline.
//   - After a group of events, carry out Effects at once.
//   - Cut an engine's Batch when it is Urgent, and soon whenever it is Dirty. Commit its writes
//     atomically, and only then call Committed, send its frames, in order, and act on the rest. An
//     engine has one batch in flight; events go on meanwhile and fill the next.
//   - Give a caller the answer of Start, Signal, Cancel or Retry only after the next batch's commit.
//   - Stop for good if a commit fails.
//   - Deliver a link's frames in order. If one may have been lost, report Disconnected and Connected
//     to either of its ends.
//
// A broken invariant, such as a stored record that cannot be read, panics.
package engine
