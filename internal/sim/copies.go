package sim

import (
	"cmp"
	"encoding/binary"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// The tables of a seat that the checks look into by themselves.
const (
	tableOutbox   = "o"
	tableQueue    = "q"
	tableWork     = "w"
	tableStashes  = "u"
	tablePlans    = "v"
	tableEnded    = "E"
	tableJournal  = "J"
	tableEventIDs = "D"
	tableCatalog  = "C"

	liveTables    = "abcdefghijklmnopqrstuvwxyz"
	historyTables = tableCatalog + tableEventIDs + tableEnded + tableJournal
)

var labelKey = mirror.Label{}.Write().Key

// seatCopy is a volume of a peer's disk.
type seatCopy struct {
	mirror.Label
	kv.Reader
	peer   *peer
	volume kv.Volume
}

func (s *seatCopy) sealed() bool { return s.Sealed }

// seatRecord is what the observer remembers of a seat.
type seatRecord struct {
	seat    wire.Seat
	tenures []tenure
	landed  uint64 // the last batch that is known to have
	batch   uint64 // the last one at its latest swap

	// past has the history that may no longer be in the seat's store: swept by the retention, or
	// forgotten by a takeover that came before the standby had got it all.
	past      kv.Memory
	swept     map[string]bool
	forgetful bool
	traceless bool // some of its journal was among that
}

func (c *cluster) record(seat wire.Seat) *seatRecord {
	for _, r := range c.records {
		if r.seat == seat {
			return r
		}
	}
	return nil
}

func outboxPrefix(to wire.Seat) string {
	return string(binary.BigEndian.AppendUint64([]byte(tableOutbox), uint64(to)))
}

func entries(store kv.Reader, tables string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for i := range tables {
			for key, value := range kv.Prefixed(store, tables[i:i+1]) {
				if !yield(key, value) {
					return
				}
			}
		}
	}
}

func (p *peer) volume(volume kv.Volume) *seatCopy {
	for _, s := range p.copies {
		if s.volume == volume {
			return s
		}
	}
	return nil
}

func (p *peer) apply(changes []kv.Change) {
	p.digest.Write(binary.BigEndian.AppendUint64(nil, uint64(p.now.UnixNano())))
	p.wroteAt = p.now
	for _, change := range changes {
		if change.Drop {
			p.copies = slices.DeleteFunc(p.copies, func(s *seatCopy) bool { return s.volume == change.Volume })
			continue
		}
		s := p.volume(change.Volume)
		if s == nil {
			s = &seatCopy{peer: p, volume: change.Volume, Reader: p.disk.Reader(change.Volume)}
			p.copies = append(p.copies, s)
		}
		for _, w := range change.Writes {
			_, _ = io.WriteString(p.digest, w.Key)
			p.digest.Write(w.Value)
			p.written += len(w.Key) + len(w.Value)
			s.observe(w)
		}
		p.salvage(s, change.Writes)
	}
	p.disk.Apply(changes)
}

// observe sees a write before it is made.
func (s *seatCopy) observe(w kv.Write) {
	switch table := w.Key[:1]; {
	case w.Key == labelKey:
		if s.Label = (mirror.Label{}); wire.Decode(w.Value, &s.Label) != nil {
			violated("%s writes a label that cannot be read", s.peer.name)
		}
	case w.Value == nil && strings.Contains(historyTables, table):
		r := s.peer.record(s.Seat)
		if old := s.Get(w.Key); old != nil {
			r.past.Apply([]kv.Write{{Key: w.Key, Value: old}})
		}
		r.swept[w.Key] = true // perhaps only on a standby that had yet to get it
	}
}

// copyFor returns a peer's copy for an epoch, or nil. That of a new primary may still have its old label.
func (c *cluster) copyFor(id seating.Peer, at seating.Placement) *seatCopy {
	if id == 0 {
		return nil
	}
	for _, s := range c.peer(id).copies {
		if s.Seat == at.Seat && (s.Epoch == at.Epoch && s.Source == at.Primary || id == at.Primary && s.Sealed && s.Epoch+1 == at.Epoch) {
			return s
		}
	}
	return nil
}

// copiesOf returns those of the primary and the standby that there are.
func (c *cluster) copiesOf(at seating.Placement) []*seatCopy {
	return slices.DeleteFunc([]*seatCopy{c.copyFor(at.Primary, at), c.copyFor(at.Standby, at)}, func(s *seatCopy) bool { return s == nil })
}

// store returns what the disk of a seat's primary has, which is at least all that has landed.
func (c *cluster) store(seat wire.Seat) kv.Reader {
	at := c.placement(seat)
	if s := c.copyFor(at.Primary, at); s != nil {
		return s.Reader
	}
	return &kv.Memory{}
}

// annals returns a seat's store with all the history that it ever had.
func (c *cluster) annals(seat wire.Seat) kv.Reader {
	store := c.store(seat)
	var whole *kv.Overlay
	for key, value := range entries(&c.record(seat).past, tableEnded+tableJournal) {
		if store.Get(key) == nil {
			if whole == nil {
				whole = kv.NewOverlay(store)
			}
			whole.Put(key, value)
		}
	}
	if whole == nil {
		return store
	}
	return whole
}

// lookup returns an instance, even one that has expired, or nil.
func (c *cluster) lookup(id string) *engine.Instance {
	where := []wire.Seat{ident.Home(id)}
	if ident.Sponsored(id) { // its event may have been cancelled before it went home
		where = append(where, c.placement(where[0]).Origin.Seat())
	}
	for _, seat := range where {
		if inst := cmp.Or(engine.Lookup(c.store(seat), id), engine.Lookup(&c.record(seat).past, id)); inst != nil {
			return inst
		}
	}
	return nil
}

func (c *cluster) instances() (all []*engine.Instance) {
	for _, r := range c.records {
		all = slices.AppendSeq(all, engine.Newest(c.annals(r.seat), "", "", true, true))
	}
	return all
}

// openInstances returns those that have not ended, and whose seat is not lost.
func (c *cluster) openInstances() (open []*engine.Instance) {
	for _, at := range c.chart().Seats {
		open = slices.AppendSeq(open, engine.Newest(c.store(at.Seat), "", "", true, false))
	}
	return open
}
