package backbone

import (
	"context"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// makeWay takes the members that a change is about to drop out of Raft, and keeps them out until
// done is called. In the other order, the roster would cut off voters that the quorum still needs.
func (t *term) makeWay(ctx context.Context, change seating.Change) (done func(), err error) {
	roster := t.roster()
	if _, refusal := roster.Chart.Apply(change); refusal != nil {
		return nil, refusal
	}
	going := map[transport.PeerID]bool{}
	for _, m := range roster.Members {
		if peer := m.Peer(); peer == change.Leave || peer == change.Depart || slices.Contains(change.Remove, peer) {
			going[m.ID] = true
		}
	}
	switch {
	case len(going) == 0 || change.Leave != 0 && !going[t.Host.ID()]:
		return func() {}, nil
	case change.Leave != 0: // it would hand over its seats only to find that it cannot go
		_, err := nextEviction(t.freshStandings(ctx), going)
		return func() {}, err
	}
	if done, err = t.beginReshuffle(ctx); err != nil {
		return nil, err
	}
	if err := t.evict(ctx, going); err != nil {
		done()
		return nil, err
	}
	return done, nil
}

func (t *term) evict(ctx context.Context, going map[transport.PeerID]bool) error {
	for {
		step, err := nextEviction(t.freshStandings(ctx), going)
		if ctx.Err() != nil {
			return errNotLeader // and the members only seemed silent
		}
		if err != nil || step.none() {
			return err
		}
		if err := t.carryOut(ctx, step); err != nil {
			t.Logger.Debug("a member is not out of the backbone yet", "reason", err)
			return errNotLeader
		}
	}
}

// freshStandings does not count on a member that has died since its last heartbeat.
func (t *term) freshStandings(ctx context.Context) []standing {
	whoIsUp(ctx, t.roster(), func(ctx context.Context, peer transport.PeerID) bool {
		p, known := t.pulse(peer)
		return (p.up || !known) && t.probe(ctx, peer).up
	})
	return t.standings()
}

// nextEviction takes one step towards a backbone without some members. After each, most voters are up.
func nextEviction(members []standing, going map[transport.PeerID]bool) (reshuffle, error) {
	var live, silent, stayers []standing
	for _, m := range members {
		switch {
		case m.role == Voter && m.up:
			live = append(live, m)
		case m.role == Voter:
			silent = append(silent, m)
		}
		if m.able && !going[m.id] {
			stayers = append(stayers, m)
		}
	}
	if slices.ContainsFunc(members, func(m standing) bool { return m.leader && going[m.id] }) {
		return succession(stayers)
	}
	for _, m := range members {
		if going[m.id] && (m.role == Learner || m.role == Voter && !m.up) {
			return reshuffle{evict: m.id}, nil
		}
	}
	switch i := slices.IndexFunc(live, func(m standing) bool { return going[m.id] }); {
	case i < 0:
		return reshuffle{}, nil
	case len(live)-1 <= len(silent) && len(silent) > 0:
		return reshuffle{demote: silent[0].id}, nil
	default:
		return reshuffle{evict: live[i].id}, nil
	}
}

// succession takes one step towards another leader.
func succession(able []standing) (reshuffle, error) {
	if eligible := slices.DeleteFunc(slices.Clone(able), func(m standing) bool { return !m.eligible }); len(eligible) > 0 {
		able = eligible
	}
	if i := slices.IndexFunc(able, func(m standing) bool { return m.role == Voter }); i >= 0 {
		return reshuffle{crown: able[i].id}, nil
	}
	if len(able) == 0 {
		return reshuffle{}, api.Errorf(api.CodeConflict,
			"no peer that stays could take over the backbone; first start one without --backbone=false")
	}
	return reshuffle{promote: ids(able[:1])}, nil
}
