// Package replica makes a replica's decisions: which version a write gets, what to accept, whom to
// tell, whom to ask and when a snapshot is whole. It has no I/O, goroutine, clock or chance of its
// own, so the same calls have the same effects. Package metadata drives it on a host, and the
// simulator in virtual time.
//
// A replica asks its Driver for background work, and the driver calls back to have it done. Work that
// needs another peer waits inside the Link that it is given, and never under a lock.
package replica

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// Host is the peer as a member of the cluster. A transport.Host is one.
type Host interface {
	ID() transport.PeerID
	Members() []transport.PeerID
	IsMember(transport.PeerID) bool
	Sign(message []byte) []byte
	Verify(signer transport.PeerID, message, signature []byte) bool
}

// Driver is asked for work. No method blocks or calls the replica. The work begins after it is asked
// for, one run of a kind at a time, and one run may answer several requests.
type Driver interface {
	// Save asks for the store's TakeUnsaved to be saved.
	Save()
	// Notify asks for the user to be told of the store's TakeChanged.
	Notify()
	// Announce asks for a call of Replica.Announce.
	Announce()
	// Repair asks for the next RepairRound now.
	Repair()
	// RepairSoon is Repair at a limited rate, or two peers that refuse each other's records would spin.
	RepairSoon()
	// Reconcile asks for a Replica.Reconcile of all topics.
	Reconcile(transport.PeerID)
	// Deliver asks for a Replica.Deliver.
	Deliver(transport.PeerID)
}

// Config is a replica's surroundings. MayWrite, Sources and Common are those of record.Config.
type Config struct {
	Store    *store.Store // with what was saved
	Host     Host
	Driver   Driver
	Logger   hclog.Logger
	Now      func() time.Time
	Random   func(n int64) int64 // from 0 to n-1
	MayWrite func(record.Record) bool
	Sources  func() []transport.PeerID
	Common   string
	// Connected, which may be nil, tells whether a call to a peer would need no new connection.
	Connected func(transport.PeerID) bool
}

// Replica is safe for concurrent use. Its records are read from its store, and changed only through it.
type Replica struct {
	config Config
	store  *store.Store
	host   Host
	driver Driver
	drops  atomic.Uint64 // counts the calls of Drop

	// writing makes reading a record's version and writing the next one step.
	writing sync.Mutex
	written map[record.ID]bool // the owned records published since New

	mu           sync.Mutex
	unannounced  map[record.ID]bool // true if the sources are to be told too
	resubscribed bool               // gossip's topics may differ from the subscriptions
	partners     map[transport.PeerID]*partner
	refusals     map[string]int // by topic, the snapshots that had a refused record
}

// New returns a replica. Its driver begins with an Announce and a RepairRound.
func New(config Config) *Replica {
	config.Store.SetCommon(config.Common)
	return &Replica{
		config:       config,
		store:        config.Store,
		host:         config.Host,
		driver:       config.Driver,
		written:      map[record.ID]bool{},
		unannounced:  map[record.ID]bool{},
		resubscribed: true,
		partners:     map[transport.PeerID]*partner{},
		refusals:     map[string]int{},
	}
}

// Drop forgets the records of an owner that MayWrite now refuses.
func (r *Replica) Drop(owner transport.PeerID) {
	r.drops.Add(1)
	r.store.Drop(owner)
	r.storeChanged()
}

// HoldEverything sets whether this peer holds all topics.
func (r *Replica) HoldEverything(on bool) {
	if r.store.HoldEverything(on) {
		r.checkComplete(r.store.Epoch())
		r.storeChanged()
		r.driver.Repair()
	}
}

func (r *Replica) storeChanged() {
	r.driver.Notify()
	r.driver.Save()
}
