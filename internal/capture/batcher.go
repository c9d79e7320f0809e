package capture

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// beatEvery is how often a quiet log is asked for a sign of life.
const beatEvery = time.Second

// mark is what a Position holds. Both kinds of database send a transaction only from its start, so a
// place within one is the place before it, and a count of changes to pass over.
type mark struct {
	Log    string `cbor:"1,keyasint"`           // the name of the log that gave it
	Origin string `cbor:"2,keyasint,omitempty"` // tells this server's log from another with the same places
	File   string `cbor:"3,keyasint,omitempty"` // of a binlog
	Offset uint64 `cbor:"4,keyasint,omitempty"` // in that file, or in the write-ahead log
	Skip   int    `cbor:"5,keyasint,omitempty"`

	Relations   []uint32     `cbor:"6,keyasint,omitempty"` // PostgreSQL's ids of the tables
	Definitions []definition `cbor:"7,keyasint,omitempty"` // MySQL's tables as they were at this place
}

// batcher makes batches of the changes that a log's parser finds.
type batcher struct {
	deliver func(Batch) error
	mark    mark // after the last transaction that has ended, and what was delivered of the next
	behind  func() bool

	whole, open pile // not yet delivered: of the transactions that have ended, and of the next
	seen        int  // the changes of the open transaction so far
	snapshot    bool // the open transaction is one
	due         bool // the reader waits for a batch, even an empty one
	wasBehind   bool
	delivered   time.Time
}

type pile struct {
	changes []Change
	bytes   int
}

func (p *pile) full() bool { return len(p.changes) >= maxBatchChanges || p.bytes >= maxBatchBytes }

// replayed counts a change, and reports whether the reader has it from before. If not, add must follow.
func (b *batcher) replayed() bool {
	b.seen++
	return b.seen <= b.mark.Skip
}

// take is replayed and add, for a change that costs nothing more to make.
func (b *batcher) take(c Change) error {
	if b.replayed() {
		return nil
	}
	return b.add(c)
}

func (b *batcher) add(c Change) error {
	for i, old := range c.Before {
		if c.Op == Update && c.After[i] == nil {
			c.After[i] = old
		}
	}
	for _, row := range [...]Row{c.Before, c.After} {
		for _, v := range row {
			b.open.bytes += len(v)
		}
	}
	if b.open.changes = append(b.open.changes, c); !b.open.full() {
		return nil
	}
	if err := b.flush(); err != nil {
		return err
	}
	part := b.open.changes
	b.open, b.mark.Skip = pile{}, b.seen
	return b.send(part)
}

// commit ends the open transaction, if there is one. The caller has moved the mark past it.
func (b *batcher) commit() error {
	if b.seen > 0 { // else the transaction that Skip counts in is still to come
		b.due = b.due || b.mark.Skip > 0 || b.snapshot
		b.mark.Skip = 0
	}
	if n := len(b.open.changes); n > 0 {
		b.open.changes[n-1].Last = true
	}
	b.whole = pile{append(b.whole.changes, b.open.changes...), b.whole.bytes + b.open.bytes}
	b.open, b.seen, b.snapshot = pile{}, 0, false
	if b.whole.full() || b.due {
		return b.flush()
	}
	return nil
}

// rollBack keeps the first changes of the open transaction. It reports false if the reader has others.
func (b *batcher) rollBack(keep int) bool {
	if keep < b.mark.Skip && b.seen >= b.mark.Skip {
		return false
	}
	b.open.changes = b.open.changes[:max(keep-b.mark.Skip, 0)]
	b.seen = keep
	return true
}

// flush delivers the transactions that have ended. A parser calls it before it waits for the database.
func (b *batcher) flush() error {
	if len(b.whole.changes) == 0 && !b.due && (!b.wasBehind || b.behind()) {
		return nil
	}
	changes := b.whole.changes
	b.whole = pile{}
	return b.send(changes)
}

// beat tells the reader that the database has spoken, unless it has heard so lately.
func (b *batcher) beat() error {
	if time.Since(b.delivered) < beatEvery*3/4 {
		return nil
	}
	return b.tell()
}

// tell delivers a batch, even if it is empty.
func (b *batcher) tell() error {
	b.due = true
	return b.flush()
}

func (b *batcher) send(changes []Change) error {
	batch := Batch{Changes: changes, Partial: b.mark.Skip > 0}
	batch.Behind = batch.Partial || b.behind()
	if !b.snapshot {
		batch.Position = wire.Encode(&b.mark)
	}
	b.due, b.wasBehind, b.delivered = false, batch.Behind, time.Now()
	return b.deliver(batch)
}
