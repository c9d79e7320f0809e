package mirror

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// A volume's own keys, beside the seat's tables.
const (
	labelKey = "#"
	lastKey  = "#last" // the keys of the last batch, from which the other copy is levelled
)

// Label says what a volume holds.
type Label struct {
	Seat     wire.Seat    `cbor:"1,keyasint"`
	Epoch    uint64       `cbor:"2,keyasint,omitempty"`
	Source   seating.Peer `cbor:"3,keyasint"`           // the primary of that epoch, or the peer that would be
	Number   uint64       `cbor:"4,keyasint,omitempty"` // of the last batch that was meant for two disks
	Complete bool         `cbor:"5,keyasint,omitempty"` // it has all the live state
	Sealed   bool         `cbor:"6,keyasint,omitempty"`
	Backfill string       `cbor:"7,keyasint,omitempty"` // it lacks the history from this key on
}

// ReadLabel returns the label of a volume.
func ReadLabel(volume kv.Reader) (label Label, err error) {
	err = wire.Decode(volume.Get(labelKey), &label)
	return label, err
}

// damaged is what to panic with at a bad record. A driver's view of the store makes an error of it.
func damaged(cause error) string { return "the seat's store is damaged: " + cause.Error() }

// Write returns the write that gives a volume the label.
func (l Label) Write() kv.Write { return kv.Write{Key: labelKey, Value: wire.Encode(&l)} }

// seatCopy is one volume. Its Label includes the writes that are not durable yet.
type seatCopy struct {
	Label
	keeper  *Keeper
	volume  kv.Volume
	store   kv.Reader
	dropped bool

	saved    Label
	filling  []kv.Write
	commit   uint64 // the keeper's commit that has the last of its writes
	deferred []deferred

	// Of the stream that it sends on as a primary, or receives on.
	stream uint64
	serial uint64

	lead *lead // nil unless it is the primary
	watch
	move *move
}

type deferred struct {
	commit uint64
	do     func()
}

func (c *seatCopy) write(writes ...kv.Write) {
	if c.filling == nil {
		c.filling = slices.Clip(writes)
	} else {
		c.filling = append(c.filling, writes...)
	}
	if len(writes) > 0 || c.Label != c.saved {
		c.commit = c.keeper.cuts + 1
	}
}

// writeBatch takes the next numbered batch.
func (c *seatCopy) writeBatch(writes []kv.Write) {
	keys := make([]string, len(writes))
	for i, w := range writes {
		keys[i] = w.Key
	}
	c.Number++
	c.write(writes...)
	c.write(kv.Write{Key: lastKey, Value: wire.Encode(&keys)})
}

// lastBatch needs the copy to be durable. It is empty if the copy has taken none since it was made.
func (c *seatCopy) lastBatch() (writes []kv.Write) {
	var keys []string
	if stored := c.store.Get(lastKey); stored != nil {
		if err := wire.Decode(stored, &keys); err != nil {
			panic(damaged(err))
		}
	}
	for _, key := range keys {
		writes = append(writes, kv.Write{Key: key, Value: slices.Clone(c.store.Get(key))})
	}
	return writes
}

func (c *seatCopy) durable() bool { return c.commit <= c.keeper.commits }

// whenDurable does something once all that was written so far is on the disk.
func (c *seatCopy) whenDurable(do func()) {
	if c.write(); c.durable() {
		do()
	} else {
		c.deferred = append(c.deferred, deferred{c.commit, do})
	}
}

func (c *seatCopy) runDeferred() {
	for !c.dropped && len(c.deferred) > 0 && c.deferred[0].commit <= c.keeper.commits {
		next := c.deferred[0]
		c.deferred = c.deferred[1:]
		next.do()
	}
}

func (c *seatCopy) cut() kv.Change {
	change := kv.Change{Volume: c.volume, Writes: c.filling}
	if c.filling = nil; c.Label != c.saved {
		change.Writes, c.saved = append(change.Writes, c.Write()), c.Label
	}
	return change
}

func (c *seatCopy) packet(kind kind) Packet {
	return Packet{Kind: kind, Seat: c.Seat, Epoch: c.Epoch, Stream: c.stream, Serial: c.serial, Number: c.Number}
}

// tables is a range of a seat's tables, by their first and last letter.
type tables struct{ first, last byte }

var live, history = tables{'a', 'z'}, tables{'A', 'Z'}

func (t tables) start() string { return string(t.first) }

func (t tables) has(key string) bool { return key != "" && t.first <= key[0] && key[0] <= t.last }

// read returns about so many bytes from a key on, and the key to go on from, or "" at the end.
func (t tables) read(store kv.Reader, from string, bytes int) (writes []kv.Write, next string) {
	for ; t.has(from); from = kv.End(from[:1]) {
		for key, value := range store.Ascend(from, kv.End(from[:1])) {
			if bytes <= 0 {
				return writes, key
			}
			writes, bytes = append(writes, kv.Write{Key: key, Value: slices.Clone(value)}), bytes-len(key)-len(value)
		}
	}
	return writes, ""
}
