package backbone

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	replaceAfter = 10 * time.Second // of silence, a voter gives way to a spare
	catchUpTime  = 30 * time.Second
	catchUpPoll  = 10 * time.Millisecond
)

// term is the work of a leader: heartbeats, choosing voters and publishing.
type term struct {
	*Backbone
	raft        *raft.Raft
	began       time.Time
	ended       <-chan struct{}
	unpublished chan struct{}
	unsettled   chan struct{} // the voters may need a change
	timetables  sync.Map      // by cron and zone

	mu      sync.Mutex
	pulses  map[transport.PeerID]pulse
	probing map[transport.PeerID]bool
}

// pulse is the outcome of the last heartbeat to a member.
type pulse struct {
	heartbeatReply
	up    bool
	heard time.Time // or, if it never was, when it was first missed
}

// followLeadership runs a term for each election that this peer wins.
func (b *Backbone) followLeadership(r *raft.Raft) {
	end := func() {}
	for {
		select {
		case leading := <-r.LeaderCh():
			b.term.Store(nil)
			end()
			if leading && r.Barrier(0).Error() == nil {
				setTimeout(r, leaderTime)
				end = b.beginTerm(r)
			} else {
				setTimeout(r, electionTime)
			}
		case <-b.ctx.Done():
			b.term.Store(nil)
			return
		}
	}
}

func (b *Backbone) beginTerm(r *raft.Raft) (end context.CancelFunc) {
	ctx, end := context.WithCancel(b.ctx)
	t := &term{
		Backbone: b, raft: r, began: time.Now().UTC(), ended: ctx.Done(),
		unpublished: make(chan struct{}, 1), unsettled: make(chan struct{}, 1),
		pulses: map[transport.PeerID]pulse{}, probing: map[transport.PeerID]bool{},
	}
	b.Logger.Debug("this peer leads the backbone")
	b.term.Store(t)
	poke(b.rescheduled)
	poke(t.unpublished)
	b.tasks.Go(func() { t.beat(ctx) })
	b.tasks.Go(func() { whenPoked(ctx, t.unpublished, b.Publish) })
	b.tasks.Go(func() { whenPoked(ctx, t.unsettled, t.settleVoters) })
	return end
}

func whenPoked(ctx context.Context, wake <-chan struct{}, work func(context.Context)) {
	for {
		select {
		case <-wake:
			work(ctx)
		case <-ctx.Done():
			return
		}
	}
}

func (t *term) roster() Roster {
	return read(t.fsm, func(s *state) Roster { return s.Roster })
}

func (t *term) beat(ctx context.Context) {
	ticker := time.NewTicker(heartbeatEvery)
	defer ticker.Stop()
	for {
		for _, m := range t.roster().Members {
			if t.setProbing(m.ID, true) {
				t.tasks.Go(func() {
					t.probe(ctx, m.ID)
					t.setProbing(m.ID, false)
				})
			}
		}
		select {
		case <-ticker.C:
			poke(t.unsettled)
		case <-ctx.Done():
			return
		}
	}
}

func (t *term) setProbing(peer transport.PeerID, probing bool) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	changed = t.probing[peer] != probing
	t.probing[peer] = probing
	return changed
}

func (t *term) probe(ctx context.Context, peer transport.PeerID) pulse {
	sent := time.Now()
	reply, err := t.sendHeartbeat(ctx, peer, heartbeat{FromLeader: true})
	t.mu.Lock()
	defer t.mu.Unlock()
	p, known := t.pulses[peer]
	switch {
	case err == nil:
		p = pulse{heartbeatReply: reply, up: true, heard: time.Now()}
	case !known:
		p.heard = sent
	case p.heard.Before(sent): // else a later heartbeat has overtaken this one
		p.up = false
	}
	t.pulses[peer] = p
	return p
}

func (t *term) pulse(peer transport.PeerID) (p pulse, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	p, known = t.pulses[peer]
	return p, known
}

func (t *term) standings() []standing {
	roles := rolesOf(t.raft.GetConfiguration().Configuration())
	var members []standing
	for _, m := range t.roster().Members {
		p, known := t.pulse(m.ID)
		members = append(members, standing{
			id: m.ID, role: roles[m.ID], leader: m.ID == t.Host.ID(),
			eligible: p.up && p.Eligible,
			unfit:    known && time.Since(p.heard) > replaceAfter || p.up && !p.Eligible,
		})
	}
	return members
}

func (t *term) settleVoters(ctx context.Context) {
	var err error
	switch next := nextReshuffle(t.standings()); {
	case next.promote != nil:
		err = t.promote(ctx, next.promote)
	case next.demote != "":
		err = t.raft.DemoteVoter(serverID(next.demote), 0, 0).Error()
	case next.dismiss != "":
		if err = t.awaitLog(ctx, next.dismiss); err == nil {
			err = t.raft.RemoveServer(serverID(next.dismiss), 0, 0).Error()
		}
	default:
		return
	}
	if err == nil {
		err = t.raft.Barrier(0).Error() // the roster must show the change before it is published
	}
	poke(t.unpublished)
	if err == nil {
		poke(t.unsettled)
	} else if ctx.Err() == nil {
		t.Logger.Debug("the voters were not changed; trying again soon", "error", err)
	}
}

// promote gives votes only to peers that have just shown the whole log: a dead voter would cost a
// lone leader its quorum.
func (t *term) promote(ctx context.Context, peers []transport.PeerID) error {
	for _, peer := range peers {
		if err := t.raft.AddNonvoter(serverID(peer), serverAddress(peer), 0, 0).Error(); err != nil {
			return err
		}
	}
	for _, peer := range peers {
		if err := t.awaitLog(ctx, peer); err != nil {
			return err
		}
	}
	for _, peer := range peers {
		if !t.probe(ctx, peer).up {
			return fmt.Errorf("%s went silent", peer)
		}
		if err := t.raft.AddVoter(serverID(peer), serverAddress(peer), 0, 0).Error(); err != nil {
			return err
		}
	}
	return nil
}

// awaitLog waits until a peer has what the log holds now.
func (t *term) awaitLog(ctx context.Context, peer transport.PeerID) error {
	index, deadline := t.raft.LastIndex(), time.Now().Add(catchUpTime)
	for {
		switch p := t.probe(ctx, peer); {
		case p.up && p.LogIndex >= index:
			return nil
		case !p.up || ctx.Err() != nil || time.Now().After(deadline):
			return fmt.Errorf("%s has not caught up", peer)
		}
		time.Sleep(catchUpPoll)
	}
}
