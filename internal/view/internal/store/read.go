package store

import (
	"bytes"
	"context"
	"encoding/binary"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// The log keeps its entries for the retention, but those behind the last maxLogEntries only for surplusLife.
	maxLogEntries = 1_000_000
	surplusLife   = 10 * time.Minute
	// unloadAfter is how many bytes a reader passes before it lets their pages go.
	unloadAfter = 8 << 20
)

// Rows visits the rows as they were after an Update, until visit returns false, and returns the state then. A row is valid
// during its visit. Meanwhile the file reuses no pages, so visit must wait for nothing slower than a disk.
func (s *Store) Rows(visit func(row []byte) bool) (*State, error) {
	s.showing.Lock()
	tx, err := s.db.Begin(false)
	recent := s.recent.fork()
	s.showing.Unlock()
	if err != nil {
		return nil, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only if it is closed
	state, err := readState(tx)
	if err != nil || !state.Loaded() {
		return state, err
	}
	stored := func(name string) layer { return diskLayer(tx.Bucket([]byte(name)), nil) }
	next, passed := recent.layer(rowsBucket, nil).over(stored(rowsBucket)), 0
	if tx.Bucket([]byte(endedBucket)) == nil {
		next = stored(earlierBucket).over(next)
	}
	for id, value := next(); id != nil; id, value = next() {
		copies, row := uncount(value)
		for range copies {
			if !visit(row) {
				return state, nil
			}
		}
		if passed += len(id) + len(value); passed > unloadAfter {
			unload(tx)
			passed = 0
		}
	}
	return state, nil
}

// Log returns entries that follow a number, up to the one that reaches a size. If the next was dropped it returns none.
func (s *Store) Log(after uint64, size int) (entries []Entry, state *State, err error) {
	err = s.db.View(func(tx *bbolt.Tx) error {
		if state, err = readState(tx); err != nil || after < state.Dropped {
			return err
		}
		next := diskLayer(tx.Bucket([]byte(logBucket)), number(after+1))
		for key, value := next(); size > 0 && key != nil && binary.BigEndian.Uint64(key) <= state.Head; key, value = next() {
			var entry Entry
			if err := wire.Decode(bytes.Clone(value), &entry); err != nil {
				return err
			}
			entries, size = append(entries, entry), size-len(value)
		}
		if size <= 0 { // the reader is working through a backlog
			unload(tx)
		}
		return nil
	})
	return entries, state, err
}

// Trim frees the memory of the overlay, and drops the old entries of the log.
func (s *Store) Trim(ctx context.Context, now time.Time, retain time.Duration) error {
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	err := s.tidy(ctx, 0)
	if <-s.turn; err != nil {
		return err
	}
	for {
		before := s.State().Dropped
		if before == s.State().Head {
			return nil
		}
		if err := s.takeTurn(ctx); err != nil {
			return err
		}
		err := s.db.Update(func(tx *bbolt.Tx) error { return s.trimSome(tx, now, retain) })
		if <-s.turn; err != nil || s.State().Dropped-before < uint64(s.limits.writes) {
			return err
		}
	}
}

func (s *Store) trimSome(tx *bbolt.Tx, now time.Time, retain time.Duration) error {
	state, log := s.State().clone(), tx.Bucket([]byte(logBucket))
	for end := min(state.Head, state.Dropped+uint64(s.limits.writes)); state.Dropped < end; state.Dropped++ {
		var entry Entry
		if err := wire.Decode(log.Get(number(state.Dropped+1)), &entry); err != nil {
			return err
		}
		age := now.Sub(time.Unix(entry.Time, 0))
		if age < retain && (age < surplusLife || state.Head-state.Dropped <= maxLogEntries) {
			break
		}
		if err := log.Delete(number(state.Dropped + 1)); err != nil {
			return err
		}
	}
	unload(tx)
	return s.writeState(tx, state)
}
