package store

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Stamp stands for a version of a record.
type Stamp struct {
	record.ID
	Version uint64 `cbor:"5,keyasint,omitempty"`
	// Tiebreak tells apart two values that an owner gave one version: a crash made it forget the
	// first, and its clock went back.
	Tiebreak uint64 `cbor:"6,keyasint,omitempty"`
}

// StampOf returns a record's stamp.
func StampOf(r record.Record) Stamp {
	var tiebreak [8]byte
	if r.Owner != "" { // the others are the same record, whoever signed them
		copy(tiebreak[:], r.Signature)
	}
	return Stamp{r.ID, r.Version, binary.BigEndian.Uint64(tiebreak[:])}
}

// Beats tells whether s replaces another stamp of the same record.
func (s Stamp) Beats(other Stamp) bool {
	return s.Version > other.Version || s.Version == other.Version && s.Version > 0 && s.Tiebreak > other.Tiebreak
}

func (s Stamp) hash() uint64 {
	sum := sha256.Sum256(wire.Encode(s))
	return binary.BigEndian.Uint64(sum[:])
}

// topic holds one topic's records. A digest is the XOR of stamps' hashes, so a change updates it
// in constant time.
type topic struct {
	records     map[record.ID]record.Record
	digest      uint64
	ownerDigest map[transport.PeerID]uint64
	subscribers map[transport.PeerID]bool
}

func newTopic() *topic {
	return &topic{
		records:     map[record.ID]record.Record{},
		ownerDigest: map[transport.PeerID]uint64{},
		subscribers: map[transport.PeerID]bool{},
	}
}

func (t *topic) put(r record.Record) {
	t.remove(r.ID)
	t.records[r.ID] = r
	t.toggle(r)
	if IsSubscription(r.ID) && !r.Deleted {
		t.subscribers[r.Owner] = true
	}
}

func (t *topic) remove(id record.ID) {
	old, ok := t.records[id]
	if !ok {
		return
	}
	delete(t.records, id)
	t.toggle(old)
	if IsSubscription(id) {
		delete(t.subscribers, id.Owner)
	}
}

func (t *topic) toggle(r record.Record) {
	hash := StampOf(r).hash()
	t.digest ^= hash
	t.ownerDigest[r.Owner] ^= hash
}

// Subscription names the record by which a peer subscribes to a topic. It lies in that topic, so
// whoever holds a topic knows its subscribers.
func Subscription(topic string, peer transport.PeerID) record.ID {
	return record.ID{Topic: topic, Owner: peer}
}

// IsSubscription tells such a record from the users' records.
func IsSubscription(id record.ID) bool { return id.Class == "" }
