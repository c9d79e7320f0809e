package view

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
	"github.com/osiris-hdb/osiris/internal/view/internal/store"
)

const (
	firstRest, longestRest = 100 * time.Millisecond, time.Second
	// A query that does not fit its tables costs a snapshot at each try.
	firstMisfitRest, longestMisfitRest = time.Second, 30 * time.Second
	// storeEvery is how often the position of quiet tables is stored, so that the database can drop its log.
	storeEvery = 5 * time.Second
	// silence is how long a source may give no sign of life before that counts as lag.
	silence = 3 * time.Second
	lagUnit = 100 * time.Millisecond
)

// follower applies the changes of one source to a view.
type follower struct {
	view   *view
	source string
	tables []int // in the query

	// Its standing, which only it writes, under the view's lock.
	peer    string    // the id of the source's peer
	current time.Time // when the view last had all changes
	behind  bool
	problem error
}

func newFollower(v *view, source string) *follower {
	stored := v.store.State().Sources[source]
	f := &follower{view: v, source: source, peer: stored.Peer, current: time.Now(), behind: true}
	if stored.Current != 0 {
		f.current = time.Unix(0, stored.Current)
	}
	for i, table := range v.query.Tables {
		if table.Source == source {
			f.tables = append(f.tables, i)
		}
	}
	return f
}

func (f *follower) log() logName { return logName{View: f.view.store.State().ID, Source: f.source} }

func (f *follower) stand(change func()) {
	f.view.mu.Lock()
	defer f.view.mu.Unlock()
	change()
}

// describe needs the view's lock.
func (f *follower) describe(now time.Time) api.ViewSource {
	s, since := api.ViewSource{Name: f.source}, max(now.Sub(f.current), 0)
	if f.problem != nil {
		s.Error, since = f.problem.Error(), max(since, lagUnit)
	}
	if f.behind || since > silence {
		s.Lag = float64(since.Truncate(lagUnit).Milliseconds()) / 1000
	}
	return s
}

func isMisfit(err error) bool {
	_, is := errors.AsType[*query.Error](err)
	return is
}

// run returns when ctx ends, or if the query does not fit the first snapshots.
func (f *follower) run(ctx context.Context) {
	for rest := time.Duration(0); pause(ctx, rest); {
		before := f.current
		err := f.follow(ctx)
		if ctx.Err() != nil {
			return
		}
		if f.current != before {
			rest = 0
		}
		err = f.startOver(ctx, err)
		f.report(err)
		switch {
		case !isMisfit(err):
			rest = min(max(2*rest, firstRest), longestRest)
		case f.view.store.State().Loaded():
			rest = min(max(2*rest, firstMisfitRest), longestMisfitRest)
		default:
			return
		}
	}
}

// startOver gives up the position if only a snapshot can mend a failure. It returns what is left to report.
func (f *follower) startOver(ctx context.Context, failure error) error {
	lost := errors.Is(failure, capture.ErrGap) || errors.Is(failure, store.ErrDiverged)
	if !lost && !isMisfit(failure) || len(f.view.store.State().Sources[f.source].Position) == 0 {
		return failure
	}
	f.view.keeper.Logger.Info("a view takes a new snapshot", "view", f.view.name, "source", f.source, "cause", failure)
	f.stand(func() { f.behind = true })
	if err := f.commit(ctx, nil, nil); err != nil || lost {
		return err
	}
	return failure
}

func (f *follower) report(problem error) {
	if problem != nil && (f.problem == nil || f.problem.Error() != problem.Error()) {
		f.view.keeper.Logger.Warn("a view cannot follow its source", "view", f.view.name, "source", f.source, "error", problem)
	}
	f.stand(func() {
		f.problem, f.behind = problem, true
		f.view.announce()
	})
}

// follow opens a feed at the stored position, and applies what it gives until something fails.
func (f *follower) follow(ctx context.Context) error {
	peer, err := f.view.keeper.peerOf(ctx, f.source, f.peer)
	if err != nil {
		return err
	}
	f.stand(func() { f.peer = peer.ID.String() })
	request := pull{Log: f.log(), Feed: rand.Text()}
	if stored := f.view.store.State().Sources[f.source]; stored.Peer == f.peer {
		request.Durable = stored.Position
	}
	for _, i := range f.tables {
		t := f.view.query.Tables[i]
		request.Open = append(request.Open, wantedTable{Name: t.Name, Columns: t.Columns, All: t.All})
	}
	a := &applier{follower: f}
	defer a.abort()
	for {
		if err := f.view.keeper.Room(); err != nil {
			return err
		}
		answer, err := transport.Ask[pulled](ctx, f.view.keeper.Host, peer.ID, pullCall, request)
		switch {
		case errors.Is(err, transport.ErrUnreachable):
			return fmt.Errorf("its peer %s does not answer", peer.Name)
		case err != nil:
			return err
		case answer.Gap != "":
			return fmt.Errorf("%w (%s)", capture.ErrGap, answer.Gap)
		}
		if err := a.apply(ctx, answer.Batches); err != nil {
			return err
		}
		if request.Open = nil; a.durable != nil {
			request.Durable = a.durable
		}
	}
}

// commit ends an update, or a new one if that is nil, at a position.
func (f *follower) commit(ctx context.Context, u *store.Update, position []byte) (err error) {
	if u == nil {
		if u, err = f.view.store.Begin(ctx); err != nil {
			return err
		}
	}
	stored := f.view.store.State().Sources[f.source]
	stored.Peer, stored.Position, stored.Current = f.peer, position, f.current.UnixNano()
	stored.Allow = f.view.keeper.allowOf(f.source, stored)
	return u.Commit(f.source, stored)
}

// applier applies the batches of one feed.
type applier struct {
	*follower
	update  *store.Update // nil between transactions
	amid    bool          // the last batch was partial
	durable []byte        // the last position that it has stored
	stored  time.Time
}

func (a *applier) abort() {
	if a.update != nil {
		a.update.Abort()
	}
}

// apply makes one commit of as many whole transactions as it can. One that comes in parts gets its own, since it may
// spill, and the view's log would not tell it from the others then.
func (a *applier) apply(ctx context.Context, batches []batch) (err error) {
	for i, b := range batches {
		a.hear(b)
		if a.update == nil && len(b.Changes) > 0 {
			if a.update, err = a.view.store.Begin(ctx); err != nil {
				return err
			}
		}
		for _, c := range b.Changes {
			if err := a.change(b.Shapes[c.Shape], c); err != nil {
				return err
			}
		}
		ends := a.amid || i+1 == len(batches) || batches[i+1].Partial
		if a.amid = b.Partial; ends && !b.Partial && len(b.Position) > 0 {
			if err := a.settle(ctx, b); err != nil {
				return err
			}
		}
	}
	return nil
}

// hear notes that the source answers, and that the view is behind it while there is something to apply.
func (a *applier) hear(b batch) {
	a.stand(func() {
		if !a.behind && len(b.Changes) > 0 {
			a.current, a.behind = time.Now(), true
		}
		if !isMisfit(a.problem) {
			a.problem = nil
		}
	})
}

func (a *applier) change(s shape, c change) error {
	if c.Truncate {
		return a.update.Truncate(a.tables[s.Table], s.Columns)
	}
	err := a.update.Change(a.tables[s.Table], s.Columns, c.Before, c.After)
	if c.Last {
		a.update.EndTransaction()
	}
	return err
}

// settle ends the transactions up to a batch.
func (a *applier) settle(ctx context.Context, last batch) error {
	changed := a.update != nil
	if changed || time.Since(a.stored) >= storeEvery {
		if err := a.commit(ctx, a.update, last.Position); err != nil {
			return err
		}
		a.update, a.durable, a.stored = nil, last.Position, time.Now()
	}
	a.stand(func() {
		if a.behind, a.problem = last.Behind, nil; !last.Behind {
			a.current = time.Now()
		}
		if changed {
			a.view.announce()
		}
	})
	return nil
}

// serveFollows tells a source's peer whether a log is still of use.
func (k *Keeper) serveFollows(_ context.Context, from transport.PeerID, log logName) (follows bool, _ error) {
	for _, v := range *k.views.Load() {
		for _, f := range v.followers {
			f.stand(func() { follows = follows || f.log() == log && cmp.Or(f.peer, from.String()) == from.String() })
		}
	}
	return follows, nil
}
