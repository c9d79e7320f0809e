package backbone

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"maps"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// catalogTime is how long a backup waits for a leader: enough for an election.
const catalogTime = 5 * time.Second

// heritage returns what a backup keeps of the state. Encoding it can wait, since it shares nothing
// that changes. Keys and names are of use only with all the seats that they belong to.
func (s *state) heritage(whole bool) snapshot {
	kept := snapshot{Format: snapshotFormat, State: newState()}
	if whole {
		kept.State, kept.Locks = s.clone(), s.Locks.Snapshot()
		kept.State.Tickets = nil
		return kept
	}
	kept.State.Processes, kept.State.Schedules = maps.Clone(s.Processes), maps.Clone(s.Schedules)
	kept.State.Directory, kept.State.Documents = s.Directory, maps.Clone(s.Documents)
	for _, p := range s.Processes {
		if !p.Undeployed {
			kept.State.Plans[p.Hash] = s.Plans[p.Hash]
		}
	}
	return kept
}

// CaptureAlone returns the whole state and its roster if this peer is its only member, and else nil.
// No entry is applied during freeze, so the store that it sees and the state are as after a crash.
func (b *Backbone) CaptureAlone(ctx context.Context, freeze func() error) (Roster, []byte, error) {
	if len(b.Roster().Members) > 1 {
		return Roster{}, nil, nil
	}
	if _, err := b.consult.Insist(ctx, struct{}{}, catalogTime); err != nil { // it has then applied its log
		return Roster{}, nil, err
	}
	var err error
	kept := read(b.fsm, func(s *state) *snapshot {
		if len(s.Roster.Members) != 1 {
			return nil
		}
		err = freeze()
		return new(s.heritage(true))
	})
	if kept == nil {
		return Roster{}, nil, nil
	}
	return kept.State.Roster, wire.Encode(kept), err
}

// Catalog returns the leader's definitions, or failing that the newest of this peer's log and replica.
func (b *Backbone) Catalog(ctx context.Context, remnants func() []Remnant, held access.Directory) (state []byte, partial bool) {
	if state, err := b.catalog.Insist(ctx, struct{}{}, catalogTime); err == nil {
		return state, false
	}
	s := &Salvage{state: newState(), lost: map[string]bool{}}
	if self, _ := b.Roster().Find(b.Host.ID()); self.Role != Outside {
		s.state = b.definitions().State
	}
	for _, remnant := range remnants() {
		s.Add(remnant)
	}
	s.AddDirectory(held)
	return wire.Encode(s.state.heritage(false)), true
}

func (b *Backbone) definitions() snapshot {
	return read(b.fsm, func(s *state) snapshot { return s.heritage(false) })
}

func (b *Backbone) giveCatalog(context.Context, transport.PeerID, struct{}) ([]byte, error) {
	return wire.Encode(b.definitions()), nil
}

// Heritage is CaptureAlone or Catalog, for a stopped peer.
func (s *Salvage) Heritage() []byte {
	return wire.Encode(s.state.heritage(len(s.state.Roster.Members) == 1))
}

// Inherit writes the log of a new cluster of one to an empty folder. It returns the roster, which the
// peer must store, and the names of the processes that are deployed.
func Inherit(dir string, h cluster.Heritage, id transport.PeerID, now time.Time) (Roster, []string, error) {
	f := &fsm{}
	if err := f.Restore(io.NopCloser(bytes.NewReader(h.State))); err != nil {
		return Roster{}, nil, api.Errorf(api.CodeInvalid, "the backup cannot be used: %v", err)
	}
	// Nobody knows the new cluster, so its indexes may begin anywhere.
	const era = 1
	self, _ := h.Chart.Member(h.Self)
	h.Chart.Members[0].AwayUntil = 0
	f.state.Roster = Roster{
		Cluster: rand.Text(), Index: era, Era: era, Chart: h.Chart, Basis: &h.Chart,
		Members: []Member{{Name: self.Name, ID: id, Seat: h.Self.Seat(), Role: Voter}},
	}
	f.state.renumber(era, now)
	s := &Salvage{dir: dir, state: f.state}
	roster, err := s.store(era, id)
	deployed, _ := s.Processes()
	return roster, deployed, err
}
