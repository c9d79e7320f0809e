package mirror

import (
	"errors"
	"slices"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// partBytes ends a part of a packet, after the write that passes it.
	partBytes = 1 << 20
	maxKey    = 32 << 10
)

type kind uint8

// The numbers are sent.
const (
	kindHello    kind = 1 // the primary opens a stream, and has Number
	kindStatus   kind = 2 // the standby has Number, its Writes if the primary lacks them, and history up to Backfill
	kindAppend   kind = 3 // History up to Backfill, then the Writes that make Number; it may have neither
	kindAck      kind = 4
	kindChunk    kind = 5 // live state for the next epoch; the last is Complete
	kindStaged   kind = 6
	kindResign   kind = 7 // go on without me
	kindWake     kind = 8 // a seat that is not open is needed
	kindOutdated kind = 9 // the chart has a later epoch
)

// Packet is what keepers exchange. Those to one peer must arrive in order, or their session end.
type Packet struct {
	Kind     kind       `cbor:"1,keyasint"`
	Seat     wire.Seat  `cbor:"2,keyasint"`
	Epoch    uint64     `cbor:"3,keyasint,omitempty"`
	Stream   uint64     `cbor:"4,keyasint,omitempty"`
	Serial   uint64     `cbor:"5,keyasint,omitempty"` // within the stream
	Number   uint64     `cbor:"6,keyasint,omitempty"`
	Writes   []kv.Write `cbor:"7,keyasint,omitempty"`
	History  []kv.Write `cbor:"8,keyasint,omitempty"`
	Backfill string     `cbor:"9,keyasint,omitempty"`
	Complete bool       `cbor:"10,keyasint,omitempty"`

	// Many Writes go ahead in parts, since a batch can be larger than a frame.
	Part int  `cbor:"11,keyasint,omitempty"`
	More bool `cbor:"12,keyasint,omitempty"`
}

// parts is what has come of a packet so far.
type parts struct {
	count  int
	writes []kv.Write
}

var (
	errBadWrite  = errors.New("a packet writes to no table of a seat")
	errBadPacket = errors.New("a packet is of no known kind, or about no seat")
)

func (k *Keeper) send(to seating.Peer, p Packet) {
	for size, i := 0, 0; i < len(p.Writes)-1; i++ {
		if size += len(p.Writes[i].Key) + len(p.Writes[i].Value); size >= partBytes {
			k.Peer.Send(to, &Packet{Part: p.Part, More: true, Writes: p.Writes[:i+1]})
			p.Part, p.Writes, size, i = p.Part+1, p.Writes[i+1:], 0, -1
		}
	}
	k.Peer.Send(to, &p)
}

// assemble returns a packet once it is whole.
func (k *Keeper) assemble(from seating.Peer, p *Packet) (*Packet, error) {
	if slices.ContainsFunc(p.Writes, foreign) || slices.ContainsFunc(p.History, foreign) {
		return nil, errBadWrite
	}
	if !p.More && (p.Kind < kindHello || p.Kind > kindOutdated || p.Seat == 0 || p.Backfill != "" && !history.has(p.Backfill)) {
		return nil, errBadPacket
	}
	if p.Part == 0 {
		delete(k.partial, from)
	}
	so := k.partial[from]
	switch {
	case p.Part != so.count: // the rest of one that was cut off
		return nil, nil
	case p.More:
		k.partial[from] = parts{so.count + 1, append(so.writes, p.Writes...)}
		return nil, nil
	case p.Part > 0:
		delete(k.partial, from)
		p.Writes = append(so.writes, p.Writes...)
	}
	return p, nil
}

func foreign(w kv.Write) bool {
	return w.Key == "" || len(w.Key) > maxKey || w.Value != nil && len(w.Value) == 0 || !live.has(w.Key) && !history.has(w.Key)
}
