package backbone

import (
	"context"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const consultTime = 2 * time.Second

// Consult returns the roster of a leader that has just verified its quorum. It tries once.
func (b *Backbone) Consult(ctx context.Context) (Roster, error) {
	return b.consult.Try(ctx, struct{}{}, consultTime)
}

func (b *Backbone) confirmRoster(context.Context, transport.PeerID, struct{}) (Roster, error) {
	t := b.term.Load()
	if t == nil || t.raft.VerifyLeader().Error() != nil {
		return Roster{}, errNotLeader
	}
	return t.roster(), nil
}

func (s *state) reseat(index uint64, change seating.Change) Result {
	chart, refusal := s.Roster.Chart.Apply(change)
	if refusal != nil {
		return Result{Refusal: refusal}
	}
	if !chart.Equal(s.Roster.Chart) {
		s.Roster.Index, s.Roster.Chart = index, chart
		s.Roster.Members = slices.DeleteFunc(slices.Clone(s.Roster.Members), func(m Member) bool {
			_, stays := chart.Member(m.Peer())
			return !stays
		})
	}
	roster := s.Roster
	return Result{Roster: &roster}
}
