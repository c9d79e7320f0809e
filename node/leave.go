package node

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
)

// farewellPatience is how long a peer that has left waits for a watcher that is between two requests.
const farewellPatience = 2 * time.Second

// departure is what a peer remembers of its own leaving. The chart has the rest, and the seats move by it.
type departure struct {
	withdrawn atomic.Bool
	watchedAt atomic.Int64 // when a watcher was last told that it goes on; 0 once one knows the end
}

func (p *peer) errLeaving() error {
	return api.Errorf(api.CodeUnavailable, "the peer %s is leaving the cluster, and takes no new work; ask another", p.repo.Self().Name)
}

func (p *peer) Departure(ctx context.Context) (api.Departure, error) {
	if !p.leaving() {
		if err := p.mayLeave(ctx); err != nil {
			return api.Departure{}, err
		}
	}
	progress, err := p.progress(ctx)
	if progress.Stage != api.Staying {
		return progress, err
	}
	services, partial := p.providedOnlyBy(ctx, progress.Peer)
	if len(services) > 0 {
		progress.Warnings = append(progress.Warnings, fmt.Sprintf("only %s provides %s; those calls will have no provider until another peer registers one",
			progress.Peer, strings.Join(services, ", ")))
	}
	if partial {
		progress.Warnings = append(progress.Warnings, "the backbone did not say which services have other providers")
	}
	if triggers := p.registry.triggers.names(); len(triggers) > 0 {
		progress.Warnings = append(progress.Warnings, fmt.Sprintf("the triggers of %s stop, and do not move: %s; the events that they have taken still run",
			progress.Peer, strings.Join(triggers, ", ")))
	}
	if sources := p.registry.databases.names(); len(sources) > 0 {
		progress.Warnings = append(progress.Warnings, fmt.Sprintf("the sources of %s do not move: %s; queries pass over them, and their views lag, "+
			"until another peer registers them", progress.Peer, strings.Join(sources, ", ")))
	}
	if views := p.registry.views.names(); len(views) > 0 {
		progress.Warnings = append(progress.Warnings, fmt.Sprintf("the views of %s do not move: %s", progress.Peer, strings.Join(views, ", ")))
	}
	if documents := p.PrivateDocuments(); len(documents) > 0 {
		progress.Warnings = append(progress.Warnings, fmt.Sprintf("the private documents of %s do not move: %.1000s", progress.Peer, strings.Join(documents, ", ")))
	}
	return progress, err
}

func (p *peer) Leave(ctx context.Context, wait time.Duration) (api.Departure, error) {
	if !p.leaving() {
		if err := p.mayLeave(ctx); err != nil {
			return api.Departure{}, err
		}
		if err := p.repo.Reseat(ctx, seating.Change{Leave: p.repo.Self().Peer}); err != nil {
			return api.Departure{}, err
		}
	}
	p.departure.watchedAt.Store(time.Now().UnixNano())
	select {
	case <-p.repo.Expelled():
	case <-time.After(wait):
	case <-p.life.Done():
	case <-ctx.Done():
		return api.Departure{}, ctx.Err()
	}
	progress, err := p.progress(ctx)
	if progress.Stage == api.Leaving {
		p.departure.watchedAt.Store(time.Now().UnixNano())
	} else {
		p.departure.watchedAt.Store(0)
	}
	return progress, err
}

// mayLeave refuses what could not be finished now, since the mark cannot be taken back.
func (p *peer) mayLeave(ctx context.Context) error {
	silence := p.repo.Consult(ctx)
	if _, refusal := p.repo.Chart().Apply(seating.Change{Leave: p.repo.Self().Peer}); refusal != nil {
		return refusal
	}
	if lack := p.lackOfHeirs(ctx); lack != "" {
		return api.Errorf(api.CodeUnavailable, "nothing was changed: %s", lack)
	}
	for began := time.Now(); silence != nil; silence = p.repo.Consult(ctx) {
		if time.Since(began) > movePatience || !pause(ctx, 5*movePoll) {
			return api.Errorf(api.CodeUnavailable, "nothing was changed: leaving needs the backbone, which does not answer; `osiris peers` shows its voters")
		}
	}
	return nil
}

// lackOfHeirs says which peers the hand-over needs and cannot reach, if any.
func (p *peer) lackOfHeirs(ctx context.Context) string {
	chart, self, now := p.repo.Chart(), p.repo.Self().Peer, time.Now()
	others := slices.DeleteFunc(chart.Staying(), func(m seating.Member) bool { return m.Peer == self })
	heirs := slices.DeleteFunc(slices.Clone(others), func(m seating.Member) bool { return m.Away(now) })
	switch {
	case len(p.answering(ctx, heirs, 1)) == 0:
		return "no other peer that could take this one's work is in reach and not away; `osiris peers` shows which to start or bring back"
	case len(others) >= seating.FailoverPeers && len(p.answering(ctx, others, 2)) < 2:
		return "instances with failover need two other peers, and only one is in reach; start another, or remove those that are gone for good"
	}
	for _, placement := range chart.Seats {
		primary, _ := chart.Member(placement.Primary)
		if placement.Standby == self && primary.Away(now) && len(p.answering(ctx, []seating.Member{primary}, 1)) == 0 {
			return fmt.Sprintf("this peer keeps the copy of the instances of %s, which is away and off; start it, "+
				"or have them taken over with `osiris peer back %[1]s`", primary.Name)
		}
	}
	return ""
}

func (p *peer) offRoster() bool {
	select {
	case <-p.repo.Expelled():
		return true
	default:
		return false
	}
}

func (p *peer) progress(ctx context.Context) (api.Departure, error) {
	self := p.repo.Self()
	progress := api.Departure{Peer: self.Name, Stage: api.Staying}
	running := make(chan int, 1)
	stopped := p.driver.Ask(ctx, func(h *seats.Host) { running <- h.Running() })
	if stopped == nil {
		progress.Running = <-running
	}
	if stopped == nil && p.leaving() && !p.offRoster() {
		progress.Obstacle = p.obstacle(ctx)
	}
	for _, placement := range p.repo.Chart().Seats {
		if placement.Involves(self.Peer) {
			progress.Seats++
		}
	}
	switch gone := p.offRoster(); {
	case gone && p.repo.Expulsion() != nil:
		return api.Departure{}, api.Errorf(api.CodeConflict, "%v", p.repo.Expulsion())
	case gone:
		return api.Departure{Peer: self.Name, Stage: api.Left}, nil
	case stopped != nil:
		return api.Departure{}, errStopping
	case p.leaving():
		progress.Stage = api.Leaving
	}
	return progress, nil
}

// obstacle says what keeps a leaving peer's seats from moving, if anything does.
func (p *peer) obstacle(ctx context.Context) string {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	go func() { // the answer must not be late once the peer has left
		select {
		case <-p.repo.Expelled():
			cancel()
		case <-ctx.Done():
		}
	}()
	lack := p.lackOfHeirs(ctx)
	if lack == "" && p.repo.Consult(ctx) != nil {
		return "the backbone does not answer"
	}
	return lack
}

// withdrawIfLeaving stops a leaving peer's triggers, and withdraws its offers. It does not block.
func (p *peer) withdrawIfLeaving() {
	if !p.leaving() || p.departure.withdrawn.Swap(true) {
		return
	}
	p.log.Info("leaving the cluster, once the running calls have finished and the instances are handed over")
	p.sources.cancelAll()
	p.errand("withdraw", func() error { // if it fails, the offers say that they take no calls, and go with the peer
		p.registry.changing.Lock()
		defer p.registry.changing.Unlock()
		p.dropUnusedLogs()
		p.views.Sweep()
		return p.registry.publish(p.life)
	})
}

// bidFarewell keeps the API of a peer that has left open until its watcher knows.
func (p *peer) bidFarewell() error {
	for p.offRoster() && time.Since(time.Unix(0, p.departure.watchedAt.Load())) < farewellPatience {
		time.Sleep(drainPoll)
	}
	return nil
}
