// Package view keeps live views of SQL sources, and reads them from any peer.
//
// A view's peer pulls the changes of each source from that source's peer (follow.go, feed.go), and applies them to the
// view's store. Readers pull from the view's peer in turn (reader.go, serve.go), which keeps nothing about them.
package view

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// The calls between peers.
const (
	checkCall   = "view/check"
	pullCall    = "view/pull"
	dropCall    = "view/drop"
	followsCall = "view/follows"
	listCall    = "view/list"
	rowsCall    = "view/rows"
	changesCall = "view/changes"
)

// Config is what a Keeper needs of its peer.
type Config struct {
	Dir     string // for the views' files, and nothing else
	Host    *transport.Host
	Repo    cluster.Repo
	Source  func(name string) *data.Source // this peer's, or nil
	Logs    capture.Logs
	Leaving func() bool
	Retain  time.Duration // how long a view's changes are kept
	Room    func() error  // says why the disk takes no new work
	Logger  hclog.Logger
}

// Keeper keeps a peer's views, feeds those of all peers from its sources, and implements api.ViewSpace.
type Keeper struct {
	Config
	life  context.Context
	end   context.CancelFunc
	tasks sync.WaitGroup

	changing sync.Mutex
	views    atomic.Pointer[map[string]*view]
	feeds    feeds
	readings readings
	homes    sync.Map // of the transport.PeerID on which each view was last found
}

// Open starts the views, and drops what others have left behind.
func Open(config Config, blocks []*Block) (*Keeper, error) {
	k := &Keeper{Config: config}
	k.life, k.end = context.WithCancel(context.Background())
	k.views.Store(&map[string]*view{})
	k.feeds.open, k.readings.open = map[string]*feed{}, map[string]*reading{}
	files, _ := os.ReadDir(k.Dir) // there may be no folder yet
	for _, file := range files {
		if path := filepath.Join(k.Dir, file.Name()); !slices.ContainsFunc(blocks, func(b *Block) bool { return k.path(b.Name) == path }) {
			_ = os.Remove(path) // it costs only room
		}
	}
	transport.Serve(k.Host, checkCall, k.serveCheck)
	transport.Serve(k.Host, pullCall, k.servePull)
	transport.Serve(k.Host, dropCall, k.serveDrop)
	if err := k.Keep(blocks); err != nil {
		return nil, errors.Join(err, k.Close())
	}
	// Only now, or a source's peer would hear that a view is gone.
	transport.Serve(k.Host, followsCall, k.serveFollows)
	transport.Serve(k.Host, listCall, k.serveList)
	transport.Serve(k.Host, rowsCall, k.serveRows)
	transport.Serve(k.Host, changesCall, k.serveChanges)
	k.tasks.Go(k.sweepForever)
	return k, nil
}

// path tells apart names that differ only in letter case, on any file system.
func (k *Keeper) path(name string) string {
	digest := sha256.Sum256([]byte(name))
	return filepath.Join(k.Dir, fmt.Sprintf("%x.db", digest[:8]))
}

// Keep makes these the peer's views. One whose query has changed begins anew.
func (k *Keeper) Keep(blocks []*Block) (err error) {
	k.changing.Lock()
	defer k.changing.Unlock()
	if err := k.life.Err(); err != nil {
		return err
	}
	views := maps.Clone(*k.views.Load())
	publish := func() {
		now := maps.Clone(views)
		k.views.Store(&now)
	}
	for name, v := range views {
		if !slices.ContainsFunc(blocks, func(b *Block) bool { return b.Name == name && b.query.Text == v.query.Text }) {
			delete(views, name)
			publish()
			err = errors.Join(err, v.close(), os.Remove(k.path(name)))
			v.release()
		}
	}
	for _, b := range blocks {
		if views[b.Name] != nil {
			continue
		}
		v, failure := k.openView(b)
		if failure != nil {
			err = errors.Join(err, fmt.Errorf("cannot store the view %q: %w", b.Name, failure))
			continue
		}
		views[b.Name] = v
		publish()
		v.tasks.Go(v.run)
		v.tasks.Go(v.trimForever)
	}
	return err
}

// loadPatience is how long Settle waits for snapshots.
const loadPatience = 5 * time.Second

// Settle waits for a moment until views have loaded, and returns warnings about those that have not.
func (k *Keeper) Settle(ctx context.Context, names []string) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, loadPatience)
	defer cancel()
	for _, name := range names {
		v := (*k.views.Load())[name]
		if v == nil {
			continue
		}
		v.awaitLoad(ctx)
		problems := v.describe(v.store.State()).Errors()
		for _, problem := range problems {
			warnings = append(warnings, fmt.Sprintf("the view %q keeps trying its source %s", name, problem))
		}
		if problems == nil && !v.store.State().Loaded() {
			warnings = append(warnings, fmt.Sprintf("the view %q is still loading; `osiris view list` shows when it is done", name))
		}
	}
	return warnings
}

// Close stops the views and the feeds, and keeps what they have stored.
func (k *Keeper) Close() (err error) {
	k.end()
	k.changing.Lock()
	defer k.changing.Unlock()
	for _, v := range *k.views.Load() {
		err = errors.Join(err, v.close())
	}
	k.tasks.Wait()
	k.feeds.stopAll()
	k.readings.dropAll()
	return err
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
