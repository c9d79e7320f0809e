package view

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
	"github.com/osiris-hdb/osiris/internal/view/internal/store"
)

const (
	trimEvery    = time.Minute
	dropPatience = 5 * time.Second
	// lagging is the lag from which a view's state says so, in seconds. Below it, that would flicker under load.
	lagging = 2
)

// view is one of this peer's views.
type view struct {
	keeper    *Keeper
	name      string
	query     *query.Query
	store     *store.Store
	followers []*follower // by name

	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	mu      sync.Mutex // also of the followers' standing
	changed chan struct{}
}

func (k *Keeper) openView(b *Block) (*view, error) {
	opened, err := store.Open(k.path(b.Name), b.query)
	if err != nil {
		return nil, err
	}
	v := &view{keeper: k, name: b.Name, query: b.query, store: opened, changed: make(chan struct{})}
	v.life, v.end = context.WithCancel(k.life)
	for _, table := range b.query.Tables {
		if !slices.ContainsFunc(v.followers, func(f *follower) bool { return f.source == table.Source }) {
			v.followers = append(v.followers, newFollower(v, table.Source))
		}
	}
	slices.SortFunc(v.followers, func(a, b *follower) int { return strings.Compare(a.source, b.source) })
	return v, nil
}

// run follows the sources. If their first snapshots do not fit the query, the remedy may lie in any of them, so all are taken again.
func (v *view) run() {
	for rest := firstMisfitRest; ; rest = min(2*rest, longestMisfitRest) {
		ctx, cancel := context.WithCancel(v.life)
		var following sync.WaitGroup
		for _, f := range v.followers {
			following.Go(func() {
				defer cancel()
				f.run(ctx)
			})
		}
		following.Wait()
		if cancel(); !pause(v.life, rest) {
			return
		}
		if v.store.State().Loaded() {
			continue
		}
		if err := v.store.Empty(); err != nil {
			v.keeper.Logger.Warn("cannot drop the snapshots of a view", "view", v.name, "error", err)
		}
	}
}

func (v *view) trimForever() {
	for pause(v.life, min(trimEvery, max(v.keeper.Retain, time.Second))) {
		if err := v.store.Trim(v.life, time.Now(), v.keeper.Retain); err != nil && v.life.Err() == nil {
			v.keeper.Logger.Warn("cannot drop the old changes of a view", "view", v.name, "error", err)
		}
	}
}

func (v *view) close() error {
	v.end()
	v.tasks.Wait()
	return v.store.Close()
}

// release has the sources' peers drop the logs of a closed view. One that is out of reach finds out by its sweep.
func (v *view) release() {
	ctx, cancel := context.WithTimeout(v.keeper.life, dropPatience)
	defer cancel()
	var asking sync.WaitGroup
	for _, f := range v.followers {
		if member, found := v.keeper.member(f.peer); found {
			asking.Go(func() { _, _ = transport.Ask[struct{}](ctx, v.keeper.Host, member.ID, dropCall, f.log()) })
		}
	}
	asking.Wait()
}

// next returns a channel that is closed at the next change of the rows or of a source's error.
func (v *view) next() <-chan struct{} {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.changed
}

// announce needs v.mu.
func (v *view) announce() {
	close(v.changed)
	v.changed = make(chan struct{})
}

// awaitLoad returns once the view is loaded, or a source has an error.
func (v *view) awaitLoad(ctx context.Context) {
	for {
		changed := v.next()
		if state := v.store.State(); state.Loaded() || v.describe(state).Errors() != nil {
			return
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return
		}
	}
}

func (v *view) describe(state *store.State) api.View {
	d := api.View{Name: v.name, Peer: v.keeper.Repo.Self().Name, Query: state.Query, Columns: state.Columns, Count: state.Rows, State: api.ViewCurrent}
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, f := range v.followers {
		s := f.describe(time.Now())
		if d.Sources, d.Lag = append(d.Sources, s), max(d.Lag, s.Lag); s.Error != "" || s.Lag >= lagging {
			d.State = api.ViewLagging
		}
	}
	if !state.Loaded() {
		d.State = api.ViewLoading
	}
	return d
}

// admit checks a reader against each source's allow. For one that is no longer registered, the last that it had counts.
func (v *view) admit(caller *access.Caller) error {
	if caller.Has(access.Admin) {
		return nil
	}
	for name, stored := range v.store.State().Sources {
		if allow := v.keeper.allowOf(name, stored); !allow.Admits(caller) {
			return api.Errorf(api.CodeDenied, "the view %q reads the source %q, which %s", v.name, name, allow.Refusal(caller))
		}
	}
	return nil
}
