package node

import (
	"context"
	"io"
	"maps"
	"slices"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/backup"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo"
)

func (p *peer) Backup(ctx context.Context) (io.ReadCloser, error) {
	var snapshot *datadir.Snapshot
	heritage, err := p.repo.Capture(ctx, func() (err error) {
		snapshot, err = datadir.NewSnapshot(p.db)
		return err
	})
	if err != nil {
		return nil, err
	}
	defer snapshot.Close()
	return snapshot.Spool(ctx, selectFor(heritage))
}

// Backup is the work of `osiris backup` on a stopped peer's folder. Programs run that command.
func Backup(ctx context.Context, dir string, to io.Writer) error {
	return datadir.Read(dir, func(db *bbolt.DB) error {
		var self identity
		err := db.View(func(tx *bbolt.Tx) error {
			if bucket := tx.Bucket(identityBucket); bucket != nil {
				return wire.Decode(bucket.Get(identityKey), &self)
			}
			return api.Errorf(api.CodeInvalid, "the peer in %s has never joined a cluster; start it with `osiris up`, and back it up then", dir)
		})
		if err != nil {
			return err
		}
		id, err := transport.IDOf(self.Key)
		if err != nil {
			return err
		}
		heritage, err := repo.CaptureStopped(dir, db, id)
		if err != nil {
			return err
		}
		snapshot, err := datadir.NewSnapshot(db)
		if err != nil {
			return err
		}
		defer snapshot.Close()
		return snapshot.Write(ctx, to, selectFor(heritage))
	})
}

// selectFor leaves out the peer's key and token, and its copies of seats that others run.
func selectFor(h cluster.Heritage) func(kv.Disk) (datadir.Selection, error) {
	return func(disk kv.Disk) (datadir.Selection, error) {
		if self, member := h.Chart.Member(h.Self); self.Leaving || !member {
			return datadir.Selection{}, api.Errorf(api.CodeConflict, "this peer is handing its work over to leave; back up one that stays")
		}
		m := backup.Manifest{Taken: time.Now().UTC().Truncate(time.Second), Heritage: h, Seats: map[kv.Volume]wire.Seat{}}
		for _, volume := range disk.Volumes() {
			label, err := mirror.ReadLabel(disk.Reader(volume))
			if err != nil {
				return datadir.Selection{}, err
			}
			p, _ := h.Chart.Placement(label.Seat)
			current := label.Epoch == p.Epoch && label.Source == p.Primary || label.Sealed && label.Epoch+1 == p.Epoch
			if h.Alone() || p.Primary == h.Self && label.Complete && current {
				m.Seats[volume] = label.Seat
			}
		}
		return datadir.Selection{
			Manifest: wire.Encode(m), Volumes: slices.Sorted(maps.Keys(m.Seats)),
			Buckets: []string{servicesBucket, triggersBucket, databasesBucket, viewsBucket, repo.PlansBucket, cluster.CatalogBucket},
		}, nil
	}
}
