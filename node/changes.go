package node

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/trigger"
)

const (
	logsBucket, logsKey = "node/logs", "logs"
	// triggerLogs begins the names of triggers as owners of logs.
	triggerLogs = "trigger/"
	// positionPatience is how long a registration waits for a database, which waits for its open transactions.
	positionPatience = time.Minute
)

// openLogs loads which logs of changes this peer has in its databases.
func (p *peer) openLogs() error {
	save := func(state []byte) error {
		return datadir.Explain(p.config.DataDir, p.db.Update(func(tx *bbolt.Tx) error {
			bucket, err := tx.CreateBucketIfNotExists([]byte(logsBucket))
			if err != nil {
				return err
			}
			return bucket.Put([]byte(logsKey), state)
		}))
	}
	return datadir.Load(p.db, "the list of followed tables", func(tx *bbolt.Tx) (err error) {
		var state []byte
		if bucket := tx.Bucket([]byte(logsBucket)); bucket != nil {
			state = bucket.Get([]byte(logsKey))
		}
		p.logs, err = capture.NewKeeper(state, save, p.registry.databases.get)
		return err
	})
}

// dropUnusedLogs gives up those of triggers that are gone or follow something else, and all of a peer that leaves.
func (p *peer) dropUnusedLogs() {
	for _, owner := range p.logs.Owners(triggerLogs) {
		name := strings.TrimPrefix(owner, triggerLogs)
		if _, follows := followedBy(p.registry.triggers.get(name)); follows && !p.leaving() {
			continue
		}
		p.sources.stop([]string{name})
		if err := p.logs.Drop(p.life, owner); err != nil {
			p.log.Warn("cannot give up the log of a trigger, until the next start", "trigger", name, "error", err)
		}
	}
}

func followedBy(t *trigger.Trigger) (table trigger.TableChanges, follows bool) {
	if t != nil {
		table, follows = t.Source.(trigger.TableChanges)
	}
	return table, follows
}

// checkTables refuses the triggers that are to follow a table anew, and could not fix their positions.
func (p *peer) checkTables(ctx context.Context, added blocks) error {
	ctx, cancel := context.WithTimeout(ctx, positionPatience)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(added.triggers)) {
		table, follows := followedBy(added.triggers[name])
		if before, _ := followedBy(p.registry.triggers.get(name)); !follows || table == before {
			continue
		}
		from := cmp.Or(added.databases[table.Source], p.registry.databases.get(table.Source))
		if err := capture.Check(ctx, table.Source, from, []string{table.Table}); err != nil {
			return api.Errorf(api.CodeInvalid, "cannot register the trigger %q: %v", name, err)
		}
	}
	return nil
}

// awaitPositions returns once the triggers on tables will see every later change.
func (p *peer) awaitPositions(ctx context.Context, added blocks) error {
	ctx, cancel := context.WithTimeout(ctx, positionPatience)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(added.triggers)) {
		f := p.sources.feed(name)
		if _, follows := followedBy(added.triggers[name]); !follows || f == nil || f.placed == nil {
			continue
		}
		err := errors.New("the database waits for transactions that are open")
		select {
		case <-f.placed:
			err = f.unplaced
		case <-ctx.Done():
		}
		if err != nil {
			return api.Errorf(api.CodeUnavailable, "the trigger %q is registered, but sees no change until `osiris triggers` shows its position: %v", name, err)
		}
	}
	return nil
}

// changesFeed implements trigger.TableFeed and trigger.ViewFeed.
type changesFeed struct {
	*feed
	placing *sync.Once
}

func (f changesFeed) Log(source, table string) (capture.Log, error) {
	return f.peer.logs.Open(triggerLogs+f.trigger, source, []string{table})
}

func (f changesFeed) WatchView(ctx context.Context, watch api.ViewWatch, deliver func([]api.ViewEvent) error) error {
	return f.peer.WatchView(ctx, watch, deliver)
}

func (f changesFeed) Placed(err error) {
	f.placing.Do(func() {
		f.unplaced = err
		close(f.placed)
	})
}

// examineLogs asks all the databases at once.
func (p *peer) examineLogs(ctx context.Context) []capture.Report {
	sources := p.registry.databases.sorted()
	reports := make([]capture.Report, len(sources))
	var asking sync.WaitGroup
	for i, s := range sources {
		asking.Go(func() { reports[i] = p.logs.Examine(ctx, s) })
	}
	asking.Wait()
	return slices.DeleteFunc(append(reports, p.logs.Undropped()...), func(r capture.Report) bool {
		return r.Logs == 0 && r.Settings == "" && len(r.Findings) == 0
	})
}
