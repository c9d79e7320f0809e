package backbone

import (
	"context"
	"fmt"
	"sync"
	"time"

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
	*server
	began       time.Time
	ended       <-chan struct{}
	unpublished chan struct{}
	unsettled   chan struct{} // the voters may need a change
	timetables  sync.Map      // by cron and zone
	reshuffling chan struct{} // full while the voters are being changed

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
func (b *Backbone) followLeadership(s *server) {
	defer close(s.done)
	r, end := s.raft, func() {}
	for {
		select {
		case leading := <-r.LeaderCh():
			b.term.Store(nil)
			end()
			if leading && await(s.ctx, r.Barrier(0)) == nil {
				setTimeout(r, leaderTime)
				end = b.beginTerm(s)
			} else {
				setTimeout(r, electionTime)
			}
		case <-time.After(s.patience()):
			b.hurryElection(s)
		case <-s.ctx.Done():
			b.term.Store(nil)
			return
		}
	}
}

func (b *Backbone) beginTerm(s *server) (end context.CancelFunc) {
	ctx, end := context.WithCancel(s.ctx)
	t := &term{
		Backbone: b, server: s, began: time.Now().UTC(), ended: ctx.Done(),
		unpublished: make(chan struct{}, 1), unsettled: make(chan struct{}, 1), reshuffling: make(chan struct{}, 1),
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
	reply, err := t.sendHeartbeat(ctx, peer, heartbeat{FromLeader: true, Era: t.era})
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
	roster := t.roster()
	for _, m := range roster.Members {
		p, known := t.pulse(m.ID)
		charted, _ := roster.Chart.Member(m.Peer())
		away := charted.Away(time.Now())
		members = append(members, standing{
			id: m.ID, role: roles[m.ID], leader: m.ID == t.Host.ID(),
			up: p.up, able: p.up && p.Eligible,
			eligible: p.up && p.Eligible && !away && !charted.Leaving,
			unfit:    !away && (known && time.Since(p.heard) > replaceAfter || p.up && p.Unwilling || charted.Leaving),
		})
	}
	return members
}

func (t *term) settleVoters(ctx context.Context) {
	done, err := t.beginReshuffle(ctx)
	if err != nil {
		return
	}
	defer done()
	next := nextReshuffle(t.standings())
	if next.none() {
		return
	}
	if err := t.carryOut(ctx, next); err == nil {
		poke(t.unsettled)
	} else if ctx.Err() == nil {
		t.Logger.Debug("the voters were not changed; trying again soon", "error", err)
	}
}

func (t *term) beginReshuffle(ctx context.Context) (done func(), err error) {
	select {
	case t.reshuffling <- struct{}{}:
		return func() { <-t.reshuffling }, nil
	case <-ctx.Done():
		return nil, errNotLeader
	}
}

func (t *term) carryOut(ctx context.Context, step reshuffle) (err error) {
	defer poke(t.unpublished)
	switch {
	case step.promote != nil:
		err = t.promote(ctx, step.promote)
	case step.demote != "":
		err = await(t.server.ctx, t.raft.DemoteVoter(serverID(step.demote), 0, 0))
	case step.dismiss != "":
		if err = t.awaitLog(ctx, step.dismiss); err == nil {
			err = await(t.server.ctx, t.raft.RemoveServer(serverID(step.dismiss), 0, 0))
		}
	case step.evict != "":
		err = await(t.server.ctx, t.raft.RemoveServer(serverID(step.evict), 0, 0))
	case step.crown != "":
		if err = await(t.server.ctx, t.raft.LeadershipTransferToServer(serverID(step.crown), serverAddress(step.crown))); err == nil {
			err = errNotLeader
		}
	}
	if err != nil {
		return err
	}
	return await(t.server.ctx, t.raft.Barrier(0)) // the roster must show the change before it is published
}

// promote gives votes only to peers that have just shown the whole log: a dead voter would cost a
// lone leader its quorum.
func (t *term) promote(ctx context.Context, peers []transport.PeerID) error {
	for _, peer := range peers {
		if err := await(t.server.ctx, t.raft.AddNonvoter(serverID(peer), serverAddress(peer), 0, 0)); err != nil {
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
		if err := await(t.server.ctx, t.raft.AddVoter(serverID(peer), serverAddress(peer), 0, 0)); err != nil {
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
