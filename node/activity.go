package node

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	queryActivity = "activity"
	// activityPatience lets a client that asks every second keep its pace while a peer is silent.
	activityPatience = 500 * time.Millisecond
)

func (p *peer) serveActivity() {
	transport.Serve(p.host, queryActivity, func(ctx context.Context, _ transport.PeerID, _ struct{}) (api.PeerActivity, error) {
		census, err := p.census(ctx)
		return p.telemetry.Activity(census), err
	})
}

func (p *peer) Activity(ctx context.Context) (api.Activity, error) {
	type reply struct {
		api.PeerActivity
		err error
	}
	members, silent := p.repo.Members(), map[string]bool{}
	replies := make(chan reply, len(members))
	for _, member := range members {
		silent[member.Name] = true
		go func() {
			// This outlasts the request, or a peer that is slow to dial would never be connected.
			ctx, cancel := context.WithTimeout(p.life, presencePatience)
			defer cancel()
			activity, err := transport.Ask[api.PeerActivity](ctx, p.host, member.ID, queryActivity, struct{}{})
			activity.Name = member.Name
			replies <- reply{activity, err}
		}()
	}
	var all api.Activity
	deadline := time.Now().Add(activityPatience)
	for range members {
		answer, ok := receive(ctx, p.life, replies, time.Until(deadline))
		if !ok {
			break
		}
		if answer.err == nil {
			all.Peers = append(all.Peers, answer.PeerActivity)
			delete(silent, answer.Name)
		}
	}
	slices.SortFunc(all.Peers, func(a, b api.PeerActivity) int { return cmp.Compare(a.Name, b.Name) })
	all.Unreachable = slices.Sorted(maps.Keys(silent))
	return all, ctx.Err()
}
