package backbone

import (
	"context"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/raft"

	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	// campaignSpread keeps followers that lost their leader together from splitting the vote.
	campaignSpread = 150 * time.Millisecond
	canvassTime    = 200 * time.Millisecond
)

// patience is how long it takes until the leader's silence could call for an election.
func (s *server) patience() time.Duration {
	left := electionTime / 2
	if s.following() {
		left = max(electionTime-time.Since(s.raft.LastContact()), 0)
	}
	return left + rand.N(campaignSpread)
}

func (s *server) following() bool { return s.raft.State() == raft.Follower && s.leader() != "" }

// hurryElection has a follower give up on its leader after electionTime. By itself Raft looks so
// seldom that this can take three times as long, and nobody votes before it has given up.
func (b *Backbone) hurryElection(s *server) {
	if !s.following() || time.Since(s.raft.LastContact()) < electionTime {
		return
	}
	// A candidate that is turned down waits long before it tries again. So one whose log is needed
	// goes last, when the voters that are behind it are free to vote.
	ctx, cancel := context.WithTimeout(s.ctx, canvassTime)
	defer cancel()
	voters := b.Roster()
	voters.Members = slices.DeleteFunc(slices.Clone(voters.Members), func(m Member) bool { return m.Role != Voter || m.ID == s.leader() })
	loyal := whoIsUp(ctx, voters, func(ctx context.Context, voter transport.PeerID) bool {
		reply, err := b.sendHeartbeat(ctx, voter, heartbeat{})
		return err == nil && reply.Leader != "" && reply.LogIndex < s.raft.LastIndex()
	})
	if len(loyal) == 0 && s.following() {
		setTimeout(s.raft, electionTime+1)
		setTimeout(s.raft, electionTime) // lowering it makes Raft look
	}
}
