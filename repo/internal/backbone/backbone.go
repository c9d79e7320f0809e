// Package backbone keeps what the peers must agree on, with Raft: the roster, tickets, tokens, deployed
// processes, schedules, claims, names and documents. Every peer has a Backbone, through which it reaches the leader;
// on a peer that may vote, the Backbone also runs a Raft server.
package backbone

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// Config is what a Backbone needs.
type Config struct {
	Host     *transport.Host
	Dir      string
	Logger   hclog.Logger
	Eligible bool
	// Roster returns the newest roster that this peer has seen.
	Roster func() Roster
	// Publish tells the cluster of the state. It is called on a new leader, and on the leader after
	// each change of the roster, the directory, a process or a document.
	Publish func(context.Context)
}

// Backbone is one peer's part in the backbone, and its way to the leader.
type Backbone struct {
	Config
	fsm    *fsm
	server atomic.Pointer[server] // nil on a peer that runs no Raft
	term   atomic.Pointer[term]   // set while this peer leads and has applied the whole log
	hint   atomic.Pointer[transport.PeerID]

	present  atomic.Pointer[era]
	attended atomic.Pointer[time.Time] // by a leader's heartbeat
	doubts   chan transport.PeerID
	adopted  chan struct{} // the roster may be of a later era than the server

	write    *Route[Command, Result]
	liveness *Route[struct{}, Liveness]
	consult  *Route[struct{}, Roster]
	catalog  *Route[struct{}, []byte]
	hello    *Route[struct{}, struct{}]
	locks    lockRoutes
	items    *itemDirectory
	claims   chan pendingClaim

	rescheduled chan struct{} // wakes AwaitDue

	ctx    context.Context
	cancel context.CancelFunc
	tasks  sync.WaitGroup
}

// New returns a Backbone that can reach the leader. Start makes it take part.
func New(config Config) *Backbone {
	b := &Backbone{Config: config, fsm: &fsm{state: newState()}, claims: make(chan pendingClaim, maxClaimBatch)}
	b.rescheduled, b.adopted, b.doubts = make(chan struct{}, 1), make(chan struct{}, 1), make(chan transport.PeerID, 1)
	b.ctx, b.cancel = context.WithCancel(context.Background())
	b.present.Store(newEra(b.Roster().Era))
	b.write = NewRoute(b, "write", b.commit)
	b.liveness = NewRoute(b, "liveness", b.reportLiveness)
	b.consult = NewRoute(b, "consult", b.confirmRoster)
	b.catalog = NewRoute(b, "catalog", b.giveCatalog)
	b.hello = NewRoute(b, "hello", b.greet)
	b.locks, b.items = newLockRoutes(b), newItemDirectory(b)
	transport.Serve(b.Host, heartbeatProtocol, b.answerHeartbeat)
	b.tasks.Go(b.batchClaims)
	return b
}

// Start runs a Raft server if this peer may vote or still does. A lone voter leads when it returns.
func (b *Backbone) Start(ctx context.Context) error {
	roster := b.Roster()
	if self, _ := roster.Find(b.Host.ID()); !b.Eligible && self.Role == Outside {
		return nil
	} else if err := datadir.RequireLog(b.Dir); err != nil && self.Role == Voter {
		return err
	}
	if err := b.serve(false); err != nil {
		return err
	}
	b.tasks.Go(b.followEra)
	if slices.Equal(roster.Voters(), []transport.PeerID{b.Host.ID()}) {
		// A failure shows in the first write; the peer can work without it.
		_, _ = b.liveness.Insist(ctx, struct{}{}, heartbeatTime)
	}
	return nil
}

// Found is Start for the first peer of a cluster. It may be repeated after a crash.
func (b *Backbone) Found(ctx context.Context, cluster string, founder Member) (Roster, error) {
	if err := b.serve(true); err != nil {
		return Roster{}, err
	}
	b.tasks.Go(b.followEra)
	result, err := b.Write(ctx, Command{Found: &Admission{Cluster: cluster, Member: founder}})
	if err != nil {
		return Roster{}, err
	}
	return *result.Roster, nil
}

// Write commits a command through the leader, riding out an election.
func (b *Backbone) Write(ctx context.Context, c Command) (Result, error) {
	c.ID = rand.Text()
	result, err := b.write.Insist(ctx, c, Patience)
	if err == nil && !result.fits(c) {
		return Result{}, errMisfit
	}
	return result, err
}

// commit is Write on the leader.
func (b *Backbone) commit(ctx context.Context, _ transport.PeerID, c Command) (Result, error) {
	if err := c.check(); err != nil {
		return Result{}, err
	}
	t := b.term.Load()
	if t == nil {
		return Result{}, errNotLeader
	}
	c.Time = time.Now().UTC()
	if c.Join != nil {
		// Anyone can ask to join, so a refusal must not cost an entry of the log.
		if refusal := read(b.fsm, func(s *state) error { return orNil(s.vet(*c.Join, c.Time)) }); refusal != nil {
			return Result{}, refusal
		}
	}
	if c.Reseat != nil {
		done, err := t.makeWay(ctx, *c.Reseat)
		if err != nil {
			return Result{}, err
		}
		defer done()
	}
	result, err := t.apply(ctx, c)
	if err != nil {
		b.Logger.Debug("a write was not committed", "error", err)
		return Result{}, errNotLeader
	}
	if c.Claim == nil && c.Release == nil && c.Exchange == nil {
		poke(t.unpublished)
		poke(t.unsettled)
		poke(b.rescheduled)
	}
	return result, orNil(result.Refusal)
}

// Leads tells whether this peer is the leader.
func (b *Backbone) Leads() bool { return b.term.Load() != nil }

// Agreed returns the roster and the processes, by name, as far as this peer has applied the log.
func (b *Backbone) Agreed() (Roster, []Process) {
	b.fsm.mu.RLock()
	defer b.fsm.mu.RUnlock()
	byName := func(x, y Process) int { return strings.Compare(x.Name, y.Name) }
	return b.fsm.state.Roster, slices.SortedFunc(maps.Values(b.fsm.state.Processes), byName)
}

// Plan returns the encoded plan of any version that was ever deployed, if this peer has the log.
func (b *Backbone) Plan(hash string) []byte {
	return read(b.fsm, func(s *state) []byte { return s.Plans[hash] })
}

// Close stops this peer's part. It stays a voter if it is one.
func (b *Backbone) Close() error {
	b.cancel()
	err := b.stopServer()
	b.tasks.Wait()
	return errors.Join(err, b.stopServer()) // a change of era may have started another meanwhile
}

// poke wakes the reader of a channel with room for one.
func poke(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
