package backbone

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/transport"
)

// standing is what the leader knows of one member when it chooses voters.
type standing struct {
	id       transport.PeerID
	role     Role
	leader   bool
	up       bool // it answers heartbeats
	able     bool // it is up, and willing to vote
	eligible bool // it is able, and neither away nor leaving
	unfit    bool // it is not away, and has been silent for long, is no longer willing, or is leaving
}

// reshuffle is the next change of the backbone. At most one field is set.
type reshuffle struct {
	promote []transport.PeerID // all are caught up before the first is promoted
	demote  transport.PeerID
	dismiss transport.PeerID // a learner that is not needed
	evict   transport.PeerID // a voter or learner that is about to be no member
	crown   transport.PeerID // a voter that takes the lead
}

func (r reshuffle) none() bool { return r.promote == nil && r.demote+r.dismiss+r.evict+r.crown == "" }

// nextReshuffle takes one step towards an odd number of fit voters. Members come in seat order.
func nextReshuffle(members []standing) reshuffle {
	var voters, learners, others []standing
	eligible := 0
	for _, m := range members {
		if m.eligible {
			eligible++
		}
		switch {
		case m.role == Voter:
			voters = append(voters, m)
		case m.eligible && m.role == Learner:
			learners = append(learners, m)
		case m.eligible:
			others = append(others, m)
		}
	}
	spares := slices.Concat(learners, others)
	unfit := slices.IndexFunc(voters, func(m standing) bool { return m.unfit })
	heir := slices.IndexFunc(voters, func(m standing) bool { return m.eligible })
	missing := wantedVoters(eligible) - len(voters)
	even := len(voters)%2 == 0

	switch {
	case even && unfit >= 0 && voters[unfit].leader && heir >= 0:
		return reshuffle{crown: voters[heir].id}
	case even && unfit >= 0 && !voters[unfit].leader:
		return reshuffle{demote: voters[unfit].id}
	case missing > 0 && len(spares) >= missing:
		return reshuffle{promote: ids(spares[:missing])}
	case even:
		followers := slices.DeleteFunc(voters, func(m standing) bool { return m.leader })
		if i := slices.IndexFunc(followers, func(m standing) bool { return !m.eligible }); i >= 0 {
			return reshuffle{demote: followers[i].id}
		}
		return reshuffle{demote: followers[len(followers)-1].id}
	case unfit >= 0 && len(spares) > 0:
		return reshuffle{promote: ids(spares[:1])}
	case len(learners) > 0:
		// A silent learner stays until it is back and has heard that it lost its vote.
		return reshuffle{dismiss: learners[0].id}
	}
	return reshuffle{}
}

func wantedVoters(eligible int) int {
	switch {
	case eligible >= 7:
		return 5
	case eligible >= 3:
		return 3
	}
	return 1
}

func ids(members []standing) []transport.PeerID {
	list := make([]transport.PeerID, len(members))
	for i, m := range members {
		list[i] = m.id
	}
	return list
}
