package node

import (
	"context"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// removal is a change that has been tried on a copy of the chart.
type removal struct {
	members []seating.Member
	change  seating.Change
	lost    []wire.Seat
	stale   bool // the backbone did not confirm the chart
}

func (p *peer) planRemoval(ctx context.Context, names []string) (r removal, err error) {
	r.stale = p.repo.Consult(ctx) != nil
	chart := p.repo.Chart()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		member, err := named(chart, name)
		if err != nil {
			return r, err
		}
		if member.Peer == p.repo.Self().Peer {
			return r, api.Errorf(api.CodeInvalid, "%s is the peer that was asked, and cannot remove itself; `osiris peer leave` takes it out and loses nothing", name)
		}
		r.members, r.change.Remove = append(r.members, member), append(r.change.Remove, member.Peer)
	}
	after, refusal := chart.Apply(r.change)
	if refusal != nil {
		return r, refusal
	}
	for _, loss := range after.Lost[len(chart.Lost):] {
		r.lost = append(r.lost, loss.Seat)
	}
	return r, nil
}

func (p *peer) Remove(ctx context.Context, names []string) (api.Removal, error) {
	r, err := p.planRemoval(ctx, names)
	if err == nil {
		err = p.repo.Reseat(ctx, r.change)
	}
	if err != nil {
		return api.Removal{}, err
	}
	p.log.Info("removed peers from the cluster", "peers", namesOf(r.members))
	return api.Removal{Removed: namesOf(r.members)}, nil
}
