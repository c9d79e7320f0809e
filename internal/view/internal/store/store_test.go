package store

import (
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
)

// The tables a and b have the key id, and c has none. In SQLite they are in the schema main.
var queries = []string{
	"SELECT x, y FROM main.a WHERE x > 0 OR y IS NULL",
	"SELECT * FROM main.c WHERE NOT (x IN (1, NULL) OR y NOT BETWEEN 1 AND 2) OR id <> 0",
	"SELECT a.y, b.id FROM main.a JOIN main.b ON a.x = b.x",
	"SELECT a.id, c.y FROM main.a LEFT JOIN main.c ON a.x = c.x AND c.y <> 1 AND a.y > 0",
	"SELECT a.id FROM main.a LEFT JOIN main.b ON a.x = b.x WHERE b.id IS NULL",
	"SELECT c.x, a.y AS ay, b.y AS by2 FROM main.c LEFT JOIN main.a ON a.x = c.x LEFT JOIN main.b ON b.x = a.y AND b.y = c.y",
	"SELECT a.x, c.y FROM main.a LEFT JOIN main.b ON a.x = b.x JOIN main.c ON c.x = b.y AND c.y >= a.y",
	"SELECT p.id, q.id AS other FROM main.a p LEFT JOIN main.a q ON q.x = p.y WHERE p.x = q.y OR q.id IS NULL",
	"SELECT p.x, q.y FROM main.c p, main.c q, main.b WHERE p.y = q.x AND b.x = q.y AND b.y < 3",
	"SELECT x, a.id, b.y FROM main.a LEFT JOIN main.b USING (x) WHERE a.y = b.y",
}

type bag map[string]int

func (b bag) add(row []byte, copies int) {
	if len(row) == 0 {
		return
	}
	if b[string(row)] += copies; b[string(row)] == 0 {
		delete(b, string(row))
	}
}

// rig makes random changes to a store and to a database, which judges it.
type rig struct {
	*testing.T
	dice  *rand.Rand
	path  string
	query *query.Query
	store *Store
	judge *sql.DB
	rows  [][]query.Row // by table
	types string        // of all columns; another changes the tables' shapes
}

func newRig(t *testing.T, seed uint64, text string) *rig {
	r := &rig{T: t, dice: rand.New(rand.NewPCG(seed, 0)), path: filepath.Join(t.TempDir(), "view.db"), types: "int4"}
	var err error
	r.query, err = query.Parse(text)
	testbed.Must(t, err)
	r.judge, err = sql.Open("sqlite", ":memory:")
	testbed.Must(t, err)
	r.judge.SetMaxOpenConns(1)
	r.rows = make([][]query.Row, len(r.query.Tables))
	r.open()
	t.Cleanup(func() { testbed.Must(t, errors.Join(r.store.Close(), r.judge.Close())) })
	return r
}

func (r *rig) open() {
	var err error
	r.store, err = Open(r.path, r.query)
	testbed.Must(r, err)
	r.store.db.NoSync = true
}

func (r *rig) columns(table int) []query.Column {
	return []query.Column{{Name: "id", Type: r.types, Key: r.query.Tables[table].Name != "c"}, {Name: "x", Type: "int4"}, {Name: "y", Type: "int4"}}
}

func (r *rig) begin() *Update {
	u, err := r.store.Begin(r.Context())
	testbed.Must(r, err)
	r.Cleanup(u.Abort)
	return u
}

func (r *rig) change(u *Update) {
	table := r.dice.IntN(len(r.rows))
	rows, columns := slices.Clone(r.rows[table]), u.state.Tables[table]
	cell := func() []byte { return []byte([]string{"0", "1", "2", "3", "null"}[r.dice.IntN(5)]) }
	var before, after query.Row
	if i := r.dice.IntN(12); i < len(rows) {
		before = rows[i]
		rows = slices.Delete(rows, i, i+1)
	}
	if before == nil || r.dice.IntN(3) > 0 {
		after = query.Row{[]byte("0"), cell(), cell()}
		for columns[0].Key && slices.ContainsFunc(rows, func(row query.Row) bool { return string(row[0]) == string(after[0]) }) {
			after[0] = fmt.Append(nil, r.dice.IntN(20))
		}
		rows = append(rows, after)
	}
	if before != nil && after != nil && string(before[2]) == string(after[2]) {
		after = query.Row{after[0], after[1], nil}
	}
	if before != nil && columns[0].Key {
		before = query.Row{before[0], nil, nil}
	}
	r.rows[table] = rows
	testbed.Must(r, u.Change(table, columns, before, after))
}

func (r *rig) snapshot(u *Update, table int) {
	testbed.Must(r, u.Truncate(table, r.columns(table)))
	for _, row := range r.rows[table] {
		testbed.Must(r, u.Change(table, r.columns(table), nil, row))
	}
}

func (r *rig) truth() bag {
	script := ""
	for i, table := range r.query.Tables {
		script += fmt.Sprintf("DROP TABLE IF EXISTS %s; CREATE TABLE %[1]s (id, x, y);", table.Name)
		for _, row := range r.rows[i] {
			script += fmt.Sprintf("INSERT INTO %s VALUES (%s, %s, %s);", table.Name, row[0], row[1], row[2])
		}
	}
	_, err := r.judge.Exec(script)
	testbed.Must(r, err)
	result, err := r.judge.Query(r.query.Text)
	testbed.Must(r, err)
	defer result.Close()
	names, _ := result.Columns()
	rows := bag{}
	for result.Next() {
		values, members := make([]any, len(names)), []string{}
		for i := range values {
			values[i] = new(*int)
		}
		testbed.Must(r, result.Scan(values...))
		for i, name := range names {
			text, _ := json.Marshal(values[i])
			members = append(members, fmt.Sprintf("%q:%s", name, text))
		}
		rows.add([]byte("{"+strings.Join(members, ",")+"}"), 1)
	}
	testbed.Must(r, result.Err())
	return rows
}

func (r *rig) shows(when string, want bag) {
	r.Helper()
	got, count := bag{}, int64(0)
	state, err := r.store.Rows(func(row []byte) bool { got.add(row, 1); count++; return true })
	if testbed.Must(r, err); !maps.Equal(got, want) || count != state.Rows {
		r.Fatalf("%s it counts %d rows, and shows\n%v, want\n%v", when, state.Rows, got, want)
	}
}

func TestAViewEqualsItsQueryAndShowsOnlyWholeUpdates(t *testing.T) {
	for seed := range uint64(2 * len(queries)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := newRig(t, seed, queries[int(seed)%len(queries)])
			for table := range r.rows {
				u := r.begin()
				r.snapshot(u, table)
				testbed.Must(t, u.Commit("s", Source{}))
			}
			shown, replayed, head := bag{}, bag{}, uint64(0)
			for range 40 {
				oneOf := func(limits ...int) int { return limits[r.dice.IntN(len(limits))] }
				l := &r.store.limits
				l.recent, l.update, l.writes = oneOf(0, 1<<20, 1<<20), oneOf(200, 2000, 1<<20), oneOf(2, 15, 1000)
				u, rows := r.begin(), slices.Clone(r.rows)
				states := r.mutate(u)
				r.shows("during an update", shown)
				if r.dice.IntN(4) == 0 {
					if u.Abort(); r.dice.IntN(2) == 0 {
						testbed.Must(t, r.store.Close())
						r.open()
					}
					r.rows = rows
					r.shows("after an abort or a crash", shown)
					continue
				}
				testbed.Must(t, u.Commit("s", Source{}))
				shown = states[len(states)-1]
				r.shows("after an update", shown)
				head = r.replay(replayed, head, states)
			}
		})
	}
}

// mutate returns what the view should be after each of a few transactions.
func (r *rig) mutate(u *Update) (states []bag) {
	if r.dice.IntN(6) == 0 {
		table := r.dice.IntN(len(r.rows))
		r.types, r.rows[table] = []string{"int4", "int8"}[r.dice.IntN(2)], r.rows[table][r.dice.IntN(1+len(r.rows[table]))/2:]
		r.snapshot(u, table)
		return []bag{r.truth()}
	}
	for range 1 + r.dice.IntN(2) {
		for range r.dice.IntN(8) {
			r.change(u)
		}
		u.EndTransaction()
		states = append(states, r.truth())
	}
	return states
}

// replay checks that the log leads through some of the states to the last.
func (r *rig) replay(rows bag, after uint64, states []bag) uint64 {
	entries, state, err := r.store.Log(after, 1<<30)
	testbed.Must(r, err)
	for i, e := range entries {
		if len(e.Before) > 0 && rows[string(e.Before)] == 0 || string(e.Before) == string(e.After) || i == len(entries)-1 && !e.Last {
			r.Fatalf("the log has %s to %s, last: %v", e.Before, e.After, e.Last)
		}
		rows.add(e.Before, -1)
		if rows.add(e.After, 1); e.Last && !slices.ContainsFunc(states, func(b bag) bool { return maps.Equal(b, rows) }) {
			r.Fatalf("a transaction of the log ends at %v, which never was", rows)
		}
	}
	if !maps.Equal(rows, states[len(states)-1]) {
		r.Fatalf("the log leads to\n%v, want\n%v", rows, states[len(states)-1])
	}
	return state.Head
}

func TestOldChangesAreDroppedAndADamagedFileBeginsAnew(t *testing.T) {
	r := newRig(t, 1, "SELECT id, x, y FROM main.a")
	for range 5 {
		u := r.begin()
		if !u.state.Loaded() {
			r.snapshot(u, 0)
		}
		r.change(u)
		testbed.Must(t, u.Commit("s", Source{}))
	}
	r.store.limits.writes = 2
	testbed.Must(t, r.store.Trim(t.Context(), time.Now(), time.Hour))
	if entries, _, err := r.store.Log(0, 1<<20); len(entries) < 3 {
		t.Fatalf("within the retention the log has %d entries: %v", len(entries), err)
	}
	testbed.Must(t, r.store.Trim(t.Context(), time.Now().Add(2*time.Hour), time.Hour))
	old := r.store.State()
	if old.Dropped != old.Head {
		t.Fatalf("past the retention %d of %d entries are dropped", old.Dropped, old.Head)
	}
	r.shows("without a log", r.truth())

	testbed.Must(t, errors.Join(r.store.Close(), os.Truncate(r.path, 5000)))
	if r.open(); r.store.State().Loaded() || r.store.State().ID == old.ID {
		t.Errorf("a damaged file gives %+v", r.store.State())
	}
}
