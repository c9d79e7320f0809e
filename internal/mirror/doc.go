// Package mirror keeps a peer's copies of seats: those that it runs, those that it is the standby of,
// and those that are being copied to it. It has no I/O, goroutines, clock or randomness, and knows of a
// seat only that tables in lower case are live state, and those in upper case history.
//
// In an epoch, each batch of the primary goes to both disks at once, and lands when both have it. One
// is in flight at a time, so the copies differ by one batch at most. After a restart or a new session
// they are levelled first: the longer wins.
//
// When one of the two must do without the other, it moves the seat. While the backbone answers, it
// seals its copy, so that it never writes or acknowledges in that epoch again. It then gives the live
// state to a third peer, and asks the backbone to swap the two in as the next epoch. Of rival swaps the
// first wins. History follows with the batches of the new epoch, and until it has all of that, a standby
// is slow to take over. A copy is dropped only when the chart supersedes it.
//
// Safety depends on no clock. Time only decides when to move a seat, and when a primary stops starting
// calls because it may have been replaced.
package mirror
