package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/view/internal/query"
)

// ErrDiverged is in the error for a change that does not fit the stored rows. A new snapshot mends that.
var ErrDiverged = errors.New("the table has changed in a way that its log does not show")

// Update applies whole transactions of one source. After an error, only Abort is of use.
type Update struct {
	writer
	store *Store
	state *State
	// joins is nil while tables are only stored: before all have their columns, and after those have changed.
	joins   *joins
	changes changeSet
}

// Begin waits for the Update under way.
func (s *Store) Begin(ctx context.Context) (*Update, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	if err := s.tidy(ctx, s.limits.recent); err != nil {
		<-s.turn
		return nil, err
	}
	u := &Update{store: s, state: s.State().clone()}
	s.showing.Lock()
	u.writer = s.newWriter(ctx, s.recent.fork())
	s.showing.Unlock()
	u.changes, u.beforeSpill = newChangeSet(u.state.Loaded()), u.keepEarlier
	if s.plan != nil {
		u.joins = newJoins(u, s.plan)
	}
	return u, nil
}

// Abort ends an Update without a trace. It does nothing after Commit.
func (u *Update) Abort() {
	if u.store == nil {
		return
	}
	u.close()
	<-u.store.turn
	u.store = nil
}

// Commit shows the changes, and stores with them where their source stands. If the query does not fit the tables'
// columns, the error is a *query.Error.
func (u *Update) Commit(name string, source Source) error {
	defer u.Abort()
	if u.joins == nil && !slices.ContainsFunc(u.state.Tables, func(columns []query.Column) bool { return len(columns) == 0 }) {
		u.build()
	}
	u.state.Sources[name] = source
	if u.spilled {
		u.spill()
	}
	if u.writeLog(); u.spilled {
		u.drop(journalBucket)
		u.bucket(endedBucket)
	}
	if u.add(journalBucket, u.journal); u.bucket(stateBucket) != nil {
		u.fail(u.store.writeState(u.tx, u.state))
	}
	if u.store.show(&u.writer); u.err == nil && u.joins != nil {
		u.store.plan = u.joins.plan
	}
	return u.err
}

func tableBucket(table int) string { return tableBuckets + strconv.Itoa(table) }

// Truncate removes the rows of one of the query's tables, and says which columns it has from now on.
func (u *Update) Truncate(table int, columns []query.Column) error {
	if len(columns) == 0 {
		return &query.Error{Message: fmt.Sprintf("%s has none of the columns that the query names", u.store.query.Tables[table])}
	}
	if !slices.Equal(columns, u.state.Tables[table]) && u.joins != nil {
		u.joins.clear()
		u.joins = nil
	}
	u.state.Tables[table] = columns
	bucket := tableBucket(table)
	for key, stored := range u.scan(bucket, nil) {
		copies, cells := uncount(stored)
		u.set(bucket, key, nil)
		u.joins.addToTable(table, tuple{key, unpack(cells)}, -copies)
	}
	return u.err
}

// Change inserts a row if it has no before, and deletes one if it has no after. Before needs only the key, if the
// table has one. An empty cell of after has not changed.
func (u *Update) Change(table int, columns []query.Column, before, after query.Row) error {
	diverged := func(how string) error { return fmt.Errorf("%s: %w: %s", u.store.query.Tables[table], ErrDiverged, how) }
	if !slices.Equal(columns, u.state.Tables[table]) {
		return diverged("it has other columns")
	}
	bucket := tableBucket(table)
	if len(before) > 0 {
		key := identify(columns, before)
		stored := u.get(bucket, key)
		if len(stored) == 0 {
			u.fail(diverged("a row has changed that was never there"))
			return u.err
		}
		copies, cells := uncount(stored)
		before, after = unpack(cells), slices.Clone(after)
		for i, cell := range after {
			if len(cell) == 0 {
				after[i] = before[i]
			}
		}
		if slices.EqualFunc(before, after, bytes.Equal) {
			return nil
		}
		u.set(bucket, key, counted(copies-1, cells))
		u.joins.addToTable(table, tuple{key, before}, -1)
	}
	if len(after) > 0 {
		key := identify(columns, after)
		stored := u.get(bucket, key)
		copies, _ := uncount(stored)
		if copies > 0 && hasKey(columns) || slices.ContainsFunc(after, func(cell []byte) bool { return len(cell) == 0 }) {
			return diverged("a new row lacks a value, or has the key of another")
		}
		u.set(bucket, key, counted(copies+1, pack(nil, after...)))
		u.joins.addToTable(table, tuple{key, after}, 1)
	}
	return u.err
}

func hasKey(columns []query.Column) bool {
	return slices.ContainsFunc(columns, func(c query.Column) bool { return c.Key })
}

// identify returns a row's id, which is one part: its key, or all of it if the table has none.
func identify(columns []query.Column, row query.Row) []byte {
	var id []byte
	keyed := hasKey(columns)
	for i, c := range columns {
		if c.Key || !keyed {
			id = pack(id, row[i])
		}
	}
	return query.AppendPart(nil, id)
}

// build joins the stored tables from scratch. The last come first, so that no row is extended with NULLs in vain.
func (u *Update) build() {
	plan, err := u.store.query.Bind(u.state.Tables)
	if u.fail(err); err != nil {
		return
	}
	u.joins, u.state.Columns = newJoins(u, plan), plan.Columns
	for i, stage := range slices.Backward(plan.Stages) {
		for key, stored := range u.scan(tableBucket(stage.Table), nil) {
			copies, cells := uncount(stored)
			u.joins.addToStage(i, tuple{key, unpack(cells)}, copies)
		}
	}
}
