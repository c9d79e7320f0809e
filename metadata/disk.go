package metadata

import (
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/replica/store"
)

var (
	recordsBucket  = []byte("metadata.records")
	holdingsBucket = []byte("metadata.holdings")
	holdingsKey    = []byte("holdings")
)

func load(db *bbolt.DB, s *store.Store) error {
	return datadir.Load(db, "the metadata", func(tx *bbolt.Tx) error {
		if bucket := tx.Bucket(holdingsBucket); bucket != nil {
			if err := s.LoadHoldings(bucket.Get(holdingsKey)); err != nil {
				return err
			}
		}
		if bucket := tx.Bucket(recordsBucket); bucket != nil {
			return bucket.ForEach(func(_, value []byte) error { return s.LoadRecord(value) })
		}
		return nil
	})
}

// save writes what changed since it last succeeded. Calls must not overlap.
func save(db *bbolt.DB, s *store.Store) error {
	b := s.TakeUnsaved()
	if b.Empty() {
		return nil
	}
	if err := db.Update(func(tx *bbolt.Tx) error { return write(tx, b) }); err != nil {
		s.SaveFailed(b)
		return fmt.Errorf("store metadata in %s: %w", db.Path(), err)
	}
	return nil
}

func write(tx *bbolt.Tx, b store.Batch) error {
	bucket, err := tx.CreateBucketIfNotExists(recordsBucket)
	if err != nil {
		return err
	}
	for _, w := range b.Records {
		if w.Value == nil {
			err = bucket.Delete(w.Key)
		} else {
			err = bucket.Put(w.Key, w.Value)
		}
		if err != nil {
			return err
		}
	}
	if b.Holdings == nil {
		return nil
	}
	if bucket, err = tx.CreateBucketIfNotExists(holdingsBucket); err != nil {
		return err
	}
	return bucket.Put(holdingsKey, b.Holdings)
}
