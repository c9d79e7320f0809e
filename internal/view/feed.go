package view

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	// A feed reads so far ahead of its view.
	aheadBatches, aheadBytes = 1024, 4 << 20
	// An answer ends with the batch that reaches one of these.
	pullChanges, pullBytes = 512, 1 << 20
	pullPatience           = 2 * time.Second
	// feedLife is how long a feed waits for a pull. A view may be busy for long with another source's transaction.
	feedLife = 10 * time.Minute

	firstSweep, sweepEvery = 500 * time.Millisecond, 5 * time.Second

	ownerPrefix = "view/"
)

var errFeedGone = api.Errorf(api.CodeUnavailable, "its peer has restarted, or is stopping or leaving")

// owner names a view's log among all those of this peer.
func owner(peer transport.PeerID, log logName) string {
	return ownerPrefix + peer.String() + "/" + log.View + "/" + log.Source
}

// feed follows a log for a view, on the source's peer.
type feed struct {
	id    string
	log   capture.Log
	ahead chan sizedBatch
	room  *semaphore.Weighted
	idle  *time.Timer
	stop  context.CancelFunc
	done  chan struct{}
	err   error // set before done is closed
}

type sizedBatch struct {
	batch
	size int64
}

// feeds has the last feed of each owner.
type feeds struct {
	changing sync.Mutex // held while a feed is replaced or a log is dropped, which waits for the database
	mu       sync.Mutex
	open     map[string]*feed
}

func (s *feeds) get(owner string) *feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[owner]
}

// remove needs s.changing, and returns once the log is no longer followed.
func (s *feeds) remove(owner string) {
	if f := s.get(owner); f != nil {
		f.idle.Stop()
		f.stop()
		<-f.done
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, owner)
	}
}

func (s *feeds) stopAll() {
	s.changing.Lock()
	defer s.changing.Unlock()
	for owner := range s.open {
		s.remove(owner)
	}
}

func (k *Keeper) openFeed(owner string, request pull) error {
	k.feeds.changing.Lock()
	defer k.feeds.changing.Unlock()
	if k.life.Err() != nil || k.Leaving() {
		return errFeedGone
	}
	k.feeds.remove(owner)
	var tables []string
	for _, t := range request.Open {
		tables = append(tables, t.Name)
	}
	log, err := k.Logs.Open(owner, request.Log.Source, tables)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(k.life)
	f := &feed{
		id: request.Feed, log: log, ahead: make(chan sizedBatch, aheadBatches), room: semaphore.NewWeighted(aheadBytes),
		idle: time.AfterFunc(feedLife, stop), stop: stop, done: make(chan struct{}),
	}
	go func() {
		defer close(f.done)
		if f.err = log.Follow(ctx, request.Durable, func(b capture.Batch) error { return f.add(ctx, b, request.Open) }); ctx.Err() != nil {
			f.err = errFeedGone
		}
	}()
	k.feeds.mu.Lock()
	defer k.feeds.mu.Unlock()
	k.feeds.open[owner] = f
	return nil
}

func (f *feed) add(ctx context.Context, whole capture.Batch, wanted []wantedTable) error {
	b, size := narrow(whole, wanted)
	next := sizedBatch{b, min(int64(size), aheadBytes)}
	if err := f.room.Acquire(ctx, next.size); err != nil {
		return err
	}
	select {
	case f.ahead <- next:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (k *Keeper) servePull(ctx context.Context, from transport.PeerID, request pull) (pulled, error) {
	owner := owner(from, request.Log)
	if len(request.Open) > 0 {
		if err := k.openFeed(owner, request); err != nil {
			return pulled{}, err
		}
	}
	f := k.feeds.get(owner)
	if f == nil || f.id != request.Feed {
		return pulled{}, errFeedGone
	}
	if f.idle.Reset(feedLife); len(request.Open) == 0 && len(request.Durable) > 0 {
		f.log.Confirm(request.Durable)
	}
	return f.next(ctx)
}

// next waits for a batch, and adds those that are ready. A view never asks again after a pull that failed.
func (f *feed) next(ctx context.Context) (answer pulled, _ error) {
	var b sizedBatch
	select {
	case b = <-f.ahead:
	case <-time.After(pullPatience):
		return answer, nil
	case <-ctx.Done():
		f.stop()
		return answer, ctx.Err()
	case <-f.done:
		if len(f.ahead) > 0 {
			b = <-f.ahead
		} else if errors.Is(f.err, capture.ErrGap) {
			return pulled{Gap: f.err.Error()}, nil
		} else {
			return answer, f.err
		}
	}
	for changes, size := 0, int64(0); ; b = <-f.ahead {
		f.room.Release(b.size)
		answer.Batches, changes, size = append(answer.Batches, b.batch), changes+len(b.Changes), size+b.size
		if changes >= pullChanges || size >= pullBytes || len(f.ahead) == 0 {
			return answer, nil
		}
	}
}

func (k *Keeper) serveDrop(ctx context.Context, from transport.PeerID, log logName) (struct{}, error) {
	return struct{}{}, k.drop(ctx, owner(from, log))
}

func (k *Keeper) drop(ctx context.Context, owner string) error {
	k.feeds.changing.Lock()
	defer k.feeds.changing.Unlock()
	k.feeds.remove(owner)
	return k.Logs.Drop(ctx, owner)
}

func (k *Keeper) sweepForever() {
	for rest := firstSweep; pause(k.life, rest); rest = sweepEvery {
		k.Sweep()
	}
}

// Sweep drops the logs of views that went while this peer could not hear of it, or went with their peers.
// It also drops those of sources that are unregistered, and all if this peer is leaving: a view can take a new snapshot.
func (k *Keeper) Sweep() {
	for _, owner := range k.Logs.Owners(ownerPrefix) {
		ctx, cancel := context.WithTimeout(k.life, dropPatience)
		if k.Leaving() || k.abandoned(ctx, owner) {
			if err := k.drop(ctx, owner); err != nil {
				k.Logger.Warn("cannot drop the log of a view", "error", err)
			}
		}
		cancel()
	}
}

func (k *Keeper) abandoned(ctx context.Context, owner string) bool {
	parts := strings.Split(strings.TrimPrefix(owner, ownerPrefix), "/")
	if len(parts) != 3 {
		return false
	}
	member, found := k.member(parts[0])
	if !found || k.Source(parts[2]) == nil {
		return true
	}
	follows, err := transport.Ask[bool](ctx, k.Host, member.ID, followsCall, logName{View: parts[1], Source: parts[2]})
	return err == nil && !follows
}
