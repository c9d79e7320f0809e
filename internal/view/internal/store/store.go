// Package store keeps one view in a bbolt file: its tables, the indexes of its joins, its rows and a log of their changes.
//
// A row's id is the keys of the tables' rows that it is made of, so a change finds its place without a search.
// An Update shows whole or not at all, however many commits it takes.
package store

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// The buckets. The last three are followed by a number.
const (
	stateBucket   = "state"
	rowsBucket    = "rows"    // id → copies, JSON
	logBucket     = "log"     // number → Entry
	journalBucket = "journal" // number → the writes of an Update that are only in the overlay
	undoBucket    = "undo"    // number → what one commit of an unfinished Update overwrote
	earlierBucket = "earlier" // id → the row as it is still shown, for those that an unfinished Update has changed
	endedBucket   = "ended"   // is there while the last two are only left over from an Update that has ended
	tableBuckets  = "table/"  // key → copies, cells
	leftBuckets   = "left/"   // join key, id → copies, cells
	rightBuckets  = "right/"
)

var stateKey = []byte("state")

// State is what a store knows beside its rows. One that a store hands out is not to be changed.
type State struct {
	Query string `cbor:"1,keyasint"`
	// ID tells this store from those of other views, or of another query under the same name.
	ID      string            `cbor:"2,keyasint"`
	Sources map[string]Source `cbor:"3,keyasint,omitempty"`
	Tables  [][]query.Column  `cbor:"4,keyasint,omitempty"` // empty until a table's first snapshot
	Columns []string          `cbor:"5,keyasint,omitempty"` // empty until all tables have had one
	Rows    int64             `cbor:"6,keyasint,omitempty"`
	// The log has the entries after Dropped, up to Head. The first rows make none.
	Dropped uint64 `cbor:"7,keyasint,omitempty"`
	Head    uint64 `cbor:"8,keyasint,omitempty"`
}

// Source is how far the view has followed a source.
type Source struct {
	Peer     string       `cbor:"1,keyasint,omitempty"` // whose log the position is in
	Position []byte       `cbor:"2,keyasint,omitempty"`
	Allow    access.Allow `cbor:"3,keyasint,omitempty"`
	Current  int64        `cbor:"4,keyasint,omitempty"` // when the view last had all its changes, in Unix nanoseconds
}

// Loaded reports whether the view has rows to show.
func (s *State) Loaded() bool { return len(s.Columns) > 0 }

func (s *State) clone() *State {
	c := *s
	c.Sources, c.Tables = map[string]Source{}, slices.Clone(s.Tables)
	maps.Copy(c.Sources, s.Sources)
	return &c
}

// Store is safe for concurrent use.
type Store struct {
	db     *bbolt.DB
	query  *query.Query
	state  atomic.Pointer[State]
	limits limits

	turn     chan struct{} // held by the one writer
	plan     *query.Plan   // of the state's tables; nil until it is loaded
	searches int

	showing sync.Mutex // gives a reader the overlay that belongs to its transaction
	recent  overlay    // only the writer replaces it
}

// Open opens or makes a store. If it is of another query, it is emptied.
func Open(path string, q *query.Query) (*Store, error) {
	db, err := datadir.OpenDerived(path)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, query: q, limits: defaultLimits, turn: make(chan struct{}, 1)}
	var state *State
	err = db.View(func(tx *bbolt.Tx) (err error) {
		s.recent = replay(tx)
		state, err = readState(tx)
		return err
	})
	if err == nil && state.Query == q.Text && state.Loaded() {
		s.plan, err = q.Bind(state.Tables)
	}
	if s.state.Store(state); err != nil || state.Query != q.Text {
		err = s.empty(rand.Text())
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return s, nil
}

func readState(tx *bbolt.Tx) (*State, error) {
	state := &State{}
	if bucket := tx.Bucket([]byte(stateBucket)); bucket != nil {
		return state, wire.Decode(slices.Clone(bucket.Get(stateKey)), state)
	}
	return state, nil
}

// writeState stores a state, which shows once the transaction has committed.
func (s *Store) writeState(tx *bbolt.Tx, state *State) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(stateBucket))
	if err != nil {
		return err
	}
	tx.OnCommit(func() { s.state.Store(state) })
	return bucket.Put(stateKey, wire.Encode(state))
}

// State returns the state after the last Update.
func (s *Store) State() *State { return s.state.Load() }

// Empty drops the snapshots of a store that is not loaded, and has no Update under way.
func (s *Store) Empty() error { return s.empty(s.State().ID) }

func (s *Store) empty(id string) error {
	s.showing.Lock()
	defer s.showing.Unlock()
	s.plan, s.recent = nil, newOverlay()
	return s.db.Update(func(tx *bbolt.Tx) error {
		var names []string
		_ = tx.ForEach(func(name []byte, _ *bbolt.Bucket) error { names = append(names, string(name)); return nil })
		if err := dropBuckets(tx, names...); err != nil {
			return err
		}
		return s.writeState(tx, &State{Query: s.query.Text, ID: id, Tables: make([][]query.Column, len(s.query.Tables))})
	})
}

func dropBuckets(tx *bbolt.Tx, names ...string) error {
	for _, name := range names {
		if tx.Bucket([]byte(name)) != nil {
			if err := tx.DeleteBucket([]byte(name)); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Store) newWriter(ctx context.Context, pending overlay) writer {
	return writer{ctx: ctx, db: s.db, limits: s.limits, searches: &s.searches, pending: pending, spillAt: pending.size + s.limits.update}
}

// tidy needs the turn. It clears up after the last Update, and flushes the overlay if that is above a size.
func (s *Store) tidy(ctx context.Context, size int) error {
	w := s.newWriter(ctx, s.recent)
	defer w.close()
	if w.clearUp(); w.pending.size > size {
		w.flush()
		w.drop(journalBucket)
		s.show(&w)
	}
	return w.err
}

// show makes a writer's last commit.
func (s *Store) show(w *writer) {
	s.showing.Lock()
	defer s.showing.Unlock()
	if w.commit(); w.err == nil {
		s.recent = w.pending
	}
}

// Close waits for the reads under way. No Update may be.
func (s *Store) Close() error { return s.db.Close() }

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

// counted returns the stored form of some copies of a content, which is nil for none.
func counted(copies int, content []byte) []byte {
	if copies == 0 {
		return nil
	}
	return append(binary.AppendUvarint(make([]byte, 0, len(content)+1), uint64(copies)), content...)
}

func uncount(value []byte) (copies int, content []byte) {
	n, size := binary.Uvarint(value)
	return int(n), value[size:]
}

func pack(out []byte, cells ...[]byte) []byte {
	for _, cell := range cells {
		out = append(binary.AppendUvarint(out, uint64(len(cell))), cell...)
	}
	return out
}

func unpack(packed []byte) query.Row {
	cells := make(query.Row, 0, 8)
	for len(packed) > 0 {
		size, rest := uncount(packed)
		cells, packed = append(cells, rest[:size:size]), rest[size:]
	}
	return cells
}
