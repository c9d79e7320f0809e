package backbone

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const consultTime = 2 * time.Second

// Consult returns the roster of a leader that has just verified its quorum. It tries once.
func (b *Backbone) Consult(ctx context.Context) (Roster, error) {
	return b.consult.Try(ctx, struct{}{}, consultTime)
}

func (b *Backbone) confirmRoster(context.Context, transport.PeerID, struct{}) (Roster, error) {
	t := b.term.Load()
	if t == nil || await(t.server.ctx, t.raft.VerifyLeader()) != nil {
		return Roster{}, errNotLeader
	}
	return t.roster(), nil
}

func (s *state) reseat(index uint64, change seating.Change) Result {
	before := s.Roster
	chart, refusal := before.Chart.Apply(change)
	if refusal != nil {
		return Result{Refusal: refusal}
	}
	if !chart.Equal(before.Chart) {
		s.Roster.Index, s.Roster.Chart, s.Roster.Members = index, chart, nil
		for _, m := range before.Members {
			if _, stays := chart.Member(m.Peer()); stays {
				s.Roster.Members = append(s.Roster.Members, m)
			} else {
				s.Roster.Former = append(slices.Clip(s.Roster.Former), Former{ID: m.ID, Left: change.Depart != 0})
			}
		}
		s.Locks.Forget(chart.Gone)
		s.Items.Forget(chart.Gone)
		s.forgetLost(chart.Lost[len(before.Chart.Lost):])
	}
	roster := s.Roster
	return Result{Roster: &roster}
}

// forgetLost frees the start keys and the schedules that instances of those seats had.
func (s *state) forgetLost(losses []seating.Loss) {
	if len(losses) == 0 {
		return
	}
	lost := func(instance string) bool {
		home := ident.Home(instance)
		return slices.ContainsFunc(losses, func(l seating.Loss) bool { return l.Seat == home })
	}
	maps.DeleteFunc(s.Claims, func(_ string, c cluster.Claim) bool { return lost(c.Instance) })
	maps.DeleteFunc(s.Starting, func(instance string, _ time.Time) bool { return lost(instance) })
}

func (s *state) refuseGone(seat wire.Seat) *api.Error {
	if s.Roster.Chart.Gone(seat) {
		return api.Errorf(api.CodeConflict, "seat %d was lost or has retired, and can hold no name", seat)
	}
	return nil
}
