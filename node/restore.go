package node

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/backup"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo"
)

// Restore is the work of `osiris restore`. Programs run that command.
//
// The folder becomes a new peer, alone in a new cluster, so no member of the old one will deal with it.
// It keeps the numbers of its seats, which are in the ids of its instances. With onlyBlocks it gets
// nothing but the registered blocks, and is in no cluster.
func Restore(ctx context.Context, dir string, from io.Reader, name string, onlyBlocks bool) (backup.Restored, error) {
	r := restoration{onlyBlocks: onlyBlocks, result: backup.Restored{Processes: []string{}, Services: []string{}, Triggers: []string{}}}
	err := datadir.Furnish(dir, func(draft string, db *bbolt.DB) error {
		source, err := datadir.OpenBackup(from, name)
		if err != nil {
			return err
		}
		if r.Manifest, err = backup.Decode(source.Manifest, name); err != nil {
			return err
		}
		r.result.Origin = r.Origin()
		r.revival = engine.Revival{Resume: r.Heritage.Alone(), Peer: r.result.Peer, Now: time.Now(), Reason: fmt.Sprintf(
			"it had not ended when its home %s was backed up at %s, and a backup of one peer among several resumes nothing",
			r.result.Peer, r.Taken.Format(time.RFC3339))}
		if err := source.Load(ctx, db, r.revise); err != nil || onlyBlocks {
			return err
		}
		return r.found(draft, db)
	})
	return r.result, err
}

type restoration struct {
	backup.Manifest
	onlyBlocks bool
	revival    engine.Revival
	result     backup.Restored
}

func (r *restoration) revise(bucket string, volume kv.Volume, w kv.Write) (kv.Write, error) {
	switch {
	case bucket == servicesBucket:
		r.result.Services = append(r.result.Services, w.Key)
	case bucket == triggersBucket:
		r.result.Triggers = append(r.result.Triggers, w.Key)
	case bucket == databasesBucket:
		r.result.Sources = append(r.result.Sources, w.Key)
	case bucket == viewsBucket:
		r.result.Views = append(r.result.Views, w.Key)
	case r.onlyBlocks:
		return kv.Write{}, nil
	case bucket == "":
		p, _ := r.Heritage.Chart.Placement(r.Seats[volume])
		label := mirror.Label{Seat: p.Seat, Epoch: p.Epoch, Source: p.Primary, Complete: true}.Write()
		if w.Key == label.Key && !r.revival.Resume {
			return label, nil
		}
		return r.revival.Revive(w)
	}
	return w, nil
}

// found gives the store a key of its own, and a cluster.
func (r *restoration) found(dir string, db *bbolt.DB) error {
	heritage := r.Heritage
	if r.result.Finished = r.revival.Finished; heritage.Alone() {
		r.result.Resumed = r.revival.Unfinished
	} else {
		r.result.Lost = r.revival.Unfinished
		kept := slices.Collect(maps.Values(r.Seats))
		heritage.Chart = heritage.Chart.Alone(heritage.Self, func(seat wire.Seat) bool { return slices.Contains(kept, seat) })
	}
	self, err := (&peer{db: db}).loadIdentity()
	if err != nil {
		return err
	}
	id, err := transport.IDOf(self.Key)
	if err != nil {
		return err
	}
	deployed, err := repo.Restore(dir, db, id, heritage)
	r.result.Processes = append(r.result.Processes, deployed...)
	return err
}
