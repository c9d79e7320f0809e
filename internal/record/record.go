// Package record declares the signed, versioned records that peers replicate, and a peer's replica
// of them. Package metadata implements it.
package record

import (
	"context"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// MaxValue is the size limit of a record's value.
const MaxValue = 128 << 20

// Class says what kind of thing a record holds. The empty class is the replica's own.
type Class string

// ID names a record. Records of different owners never replace each other.
type ID struct {
	Class Class  `cbor:"1,keyasint,omitempty"`
	Topic string `cbor:"2,keyasint,omitempty"`
	Key   string `cbor:"3,keyasint,omitempty"`
	// Owner is the only peer that may write the record. It is empty for the backbone's records.
	Owner transport.PeerID `cbor:"4,keyasint,omitempty"`
}

// Record is one version of a value, or of its deletion. The highest version wins. With no
// owner, equal versions are taken to be the same record, whoever signed them.
type Record struct {
	ID
	Version   uint64           `cbor:"5,keyasint,omitempty"`
	Value     []byte           `cbor:"6,keyasint,omitempty"`
	Deleted   bool             `cbor:"7,keyasint,omitempty"`
	Signer    transport.PeerID `cbor:"8,keyasint,omitempty"`
	Signature []byte           `cbor:"9,keyasint,omitempty"`
}

// Config is what a replica needs to open. Its functions are called from several goroutines, maybe
// before Open returns, and never under a lock of the replica. They must not block.
type Config struct {
	DB     *bbolt.DB // the replica keeps buckets there whose names begin with "metadata."
	Host   *transport.Host
	Logger hclog.Logger

	// MayWrite tells whether to accept a record from elsewhere. The signature is already checked,
	// and so is that an owned record's signer is its owner. A refused record is offered again later.
	MayWrite func(Record) bool
	// Durable tells whether records of a class are stored, or only kept in memory.
	Durable func(Class) bool
	// Sources lists the peers that hold everything, this one included if it is among them. They
	// are sent every change, and are the first to be asked for snapshots and digests.
	Sources func() []transport.PeerID
	// Common, if set, is a topic to which every member subscribes. Its changes are pushed only to the
	// sources, so that it does not connect each member to all the others.
	Common string
	// Changed is told, one call at a time, of each topic whose records changed, here or elsewhere,
	// or that became synced. It is not told of what Open reads from the store. It may call the
	// methods of the replica that take no context, except Close.
	Changed func(topic string)
}

// Replica holds the records of the topics that a peer subscribes to, and those that it owns.
// It is safe for concurrent use. Methods without a context work in memory and do not block; the
// store follows a moment later. Values are shared, and read-only once published.
type Replica interface {
	// Get returns a record, unless it is absent or deleted.
	Get(id ID) (Record, bool)
	// List returns a topic's records that are not deleted, by class, key and owner.
	List(topic string) []Record
	// Topics lists, in order, the topics for which List is not empty.
	Topics() []string

	// Publish signs records, holds them and spreads them. A record with this peer as its Owner is
	// given its next version, even if the value is the same. One with no Owner brings its Version,
	// needs its topic to be held, and changes nothing unless that version is higher than the one
	// held. On an error none is published.
	Publish(records ...Record) error
	// Mention is Publish for an owned record that changes often. Sources that do not subscribe get it
	// only by repair, so their traffic does not follow its changes.
	Mention(rec Record) error
	// Audience lists the other members known to hold any of the topics.
	Audience(topics ...string) []transport.PeerID
	// Flush returns once the topics' present records are in the store here, and at the sources and
	// the topics' subscribers, and their Changed has returned. Peers out of reach are given up on,
	// within 3 s, and that is no error. With no topics it waits only for this peer.
	Flush(ctx context.Context, topics ...string) error
	// Refresh gets what the sources in reach have of those topics that this peer holds, or with none of all.
	Refresh(ctx context.Context, topics ...string) error
	// Repair compares digests now rather than in a few seconds. Call it when Sources has changed.
	Repair()
	// Drop forgets the records of an owner that MayWrite now refuses, leaving no tombstones.
	Drop(owner transport.PeerID)

	// Subscribe adds topics, for good, and fetches their snapshots. Repeating it costs little.
	Subscribe(topics ...string)
	// Unsubscribe removes topics, and their records unless this peer owns them or holds everything.
	Unsubscribe(topics ...string)
	// Subscriptions lists the subscribed topics in order.
	Subscriptions() []string
	// HoldEverything sets, for good, whether this peer holds all topics. All are synced once it has
	// caught up with the other sources, which is at once if Sources lists only this peer.
	HoldEverything(on bool)
	// Synced tells whether a topic is held and has had its snapshot, so that absence is meaningful.
	Synced(topic string) bool
	// Await waits until the topics are synced, and Changed has been told. It does not subscribe.
	Await(ctx context.Context, topics ...string) error

	// Close stores what is not yet stored. The DB and the Host stay open.
	Close() error
}
