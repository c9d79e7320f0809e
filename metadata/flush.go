package metadata

import (
	"context"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	// downPatience is the wait for a sign of life from a peer that was out of reach when last tried.
	downPatience = 250 * time.Millisecond
	livePatience = time.Minute // for a peer that answers but does not finish
)

func (r *replica) Flush(ctx context.Context, topics ...string) error {
	// Stored first: a crash must not leave others with a change that its writer has forgotten.
	if err := r.settle(ctx); err != nil || len(topics) == 0 {
		return err
	}
	if len(topics) == 1 && r.store.IsCommon(topics[0]) {
		return r.flushCommon(ctx)
	}
	var visited sync.Map
	var visits sync.WaitGroup
	var visit func([]transport.PeerID)
	visit = func(peers []transport.PeerID) {
		for _, peer := range peers {
			if _, again := visited.LoadOrStore(peer, true); !again {
				visits.Go(func() { visit(r.core.Others(r.visit(ctx, peer, topics, true))) })
			}
		}
	}
	visit(r.core.Audience(topics...))
	visits.Wait()
	return r.finish(ctx)
}

// flushCommon shares its visits with other flushes, or many joins at once would each visit all members.
func (r *replica) flushCommon(ctx context.Context) error {
	var visits sync.WaitGroup
	for _, peer := range r.core.Audience(r.config.Common) {
		visits.Go(func() { _ = r.partner(peer).flusher.Run(ctx) }) // finish tells why it gave up
	}
	visits.Wait()
	return r.finish(ctx)
}

func (r *replica) Refresh(ctx context.Context, topics ...string) error {
	var visits sync.WaitGroup
	for _, source := range r.core.Others(r.config.Sources()) {
		visits.Go(func() { r.visit(ctx, source, topics, false) })
	}
	visits.Wait()
	return r.finish(ctx)
}

// visit reconciles with a peer if it is in reach, and otherwise leaves it to repair.
func (r *replica) visit(ctx context.Context, peer transport.PeerID, topics []string, flush bool) (subscribers []transport.PeerID) {
	ctx, cancel := context.WithTimeout(ctx, livePatience)
	defer cancel()
	defer time.AfterFunc(downPatience, func() {
		if r.core.Down(peer) {
			cancel()
		}
	}).Stop()
	defer context.AfterFunc(r.ctx, cancel)()
	subscribers, _ = r.core.Reconcile(link{r, ctx}, peer, topics, flush)
	return subscribers
}

// finish waits until the user has been told of what the visits brought back.
func (r *replica) finish(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return r.notifier.Run(ctx)
}
