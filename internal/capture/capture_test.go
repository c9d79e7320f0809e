//go:build unix

package capture

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

// rig is a database with a keeper of its logs, and a reader of one of those.
type rig struct {
	*database.DB
	t      testing.TB
	source *data.Source
	saved  []byte
	keeper *Keeper
	log    Log
	at     Position
}

func newRig(t testing.TB, db *database.DB) *rig {
	r := &rig{DB: db, t: t, source: loadSource(t, db.Source("db"))}
	r.restart()
	return r
}

func loadSource(t testing.TB, block string) *data.Source {
	s, err := source.Load(source.Stored{File: "db.hcl", Text: block}, data.Decode)
	testbed.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

func onBoth(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("postgres", func(t *testing.T) { test(t, newRig(t, database.Postgres(t))) })
	t.Run("mariadb", func(t *testing.T) { test(t, newRig(t, database.MariaDB(t))) })
}

func (r *rig) isPostgres() bool { return r.Driver == "postgres" }

func (r *rig) either(postgres, mariaDB string) string {
	if r.isPostgres() {
		return postgres
	}
	return mariaDB
}

// series is a table of the numbers from 1 to n, in its column seq.
func (r *rig) series(n int) string {
	return fmt.Sprintf(r.either("generate_series(1, %d) seq", "seq_1_to_%d"), n)
}

func (r *rig) restart() {
	var err error
	r.keeper, err = NewKeeper(r.saved, func(state []byte) error { r.saved = state; return nil }, func(string) *data.Source { return r.source })
	testbed.Must(r.t, err)
}

// open leaves the reader before a snapshot.
func (r *rig) open(tables ...string) {
	var err error
	r.log, err = r.keeper.Open("test/"+r.Name, "db", tables)
	testbed.Must(r.t, err)
	r.at = nil
}

func (r *rig) begin(tables ...string) {
	r.t.Helper()
	r.open(tables...)
	var err error
	r.at, err = r.log.Begin(r.t.Context())
	testbed.Must(r.t, err)
}

var errEnough = errors.New("enough")

// follow takes batches until take reports false, and tries again while the slot's last reader has not ended.
func (r *rig) follow(take func(Batch) bool) error {
	ctx, cancel := context.WithTimeout(r.t.Context(), testbed.Patience)
	defer cancel()
	for {
		err := r.log.Follow(ctx, r.at, func(b Batch) error {
			if b.Position != nil {
				r.at = b.Position
				r.log.Confirm(r.at)
			}
			if !take(b) {
				return errEnough
			}
			return nil
		})
		if errors.Is(err, errEnough) {
			return nil
		} else if pgState(err) != stateInUse {
			return err
		}
	}
}

// drain returns the changes up to the end of the log.
func (r *rig) drain() (changes []Change) {
	r.t.Helper()
	testbed.Must(r.t, r.follow(func(b Batch) bool {
		changes = append(changes, b.Changes...)
		return b.Behind
	}))
	return changes
}

func show(table *Table, row Row) string {
	var members []string
	for i, v := range row {
		if v != nil {
			members = append(members, fmt.Sprintf("%q:%s", table.Columns[i].Name, v))
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}

func brief(c Change) string {
	text := string(c.Op) + " " + c.Table.Name
	for _, row := range []Row{c.Before, c.After} {
		if row != nil {
			text += " " + strings.ReplaceAll(show(c.Table, row), `"`, "")
		}
	}
	return text
}

func (r *rig) expect(changes []Change, want ...string) {
	r.t.Helper()
	var got []string
	for _, c := range changes {
		got = append(got, brief(c))
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("got\n%.3000s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func says(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) || strings.Contains(err.Error(), database.Password) {
			t.Fatalf("got %v, want an error with %q and no password", err, word)
		}
	}
}

// gap returns the changes before one, whose error must have the words.
func (r *rig) gap(words ...string) (changes []Change) {
	r.t.Helper()
	err := r.follow(func(b Batch) bool {
		changes = append(changes, b.Changes...)
		return true
	})
	if says(r.t, err, words...); !errors.Is(err, ErrGap) {
		r.t.Fatalf("%v is no gap", err)
	}
	return changes
}

func TestChangesComeInCommitOrder(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.Exec("CREATE TABLE a (id int PRIMARY KEY, v text); CREATE TABLE b (id int PRIMARY KEY); CREATE TABLE other (id int); INSERT INTO a VALUES (0, 'old')")
		r.begin("a", "B")
		r.Exec("BEGIN; INSERT INTO a VALUES (1, 'x'); INSERT INTO other VALUES (1); INSERT INTO b VALUES (7); COMMIT")
		r.Exec("BEGIN; INSERT INTO a VALUES (-1, 'undone'); ROLLBACK")
		for _, statement := range []string{"UPDATE a SET v = NULL WHERE id = 1", "UPDATE a SET id = 2 WHERE id = 1", "DELETE FROM a WHERE id = 0", "TRUNCATE b"} {
			r.Exec(statement)
		}
		changes := r.drain()
		r.expect(changes, "insert a {id:1,v:x}", "insert B {id:7}",
			r.either("update a {id:1} {id:1,v:null}", "update a {id:1,v:x} {id:1,v:null}"),
			r.either("update a {id:1} {id:2,v:null}", "update a {id:1,v:null} {id:2,v:null}"),
			r.either("delete a {id:0}", "delete a {id:0,v:old}"), "truncate B")
		if changes[0].Last || !changes[1].Last || !changes[2].Last {
			t.Error("the ends of transactions are not marked")
		}
		if want := []Column{{"id", r.either("int4", "int"), true}, {"v", "text", false}}; !slices.Equal(changes[0].Table.Columns, want) {
			t.Errorf("the columns are %v", changes[0].Table.Columns)
		}
		r.expect(r.drain())
	})
}

func TestColumnsAreAsTheyWereAtEachChange(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		if !r.isPostgres() { // the binlog names no columns by default
			r.Exec("SET GLOBAL binlog_row_metadata = NO_LOG")
			defer r.Exec("SET GLOBAL binlog_row_metadata = FULL")
		}
		r.Exec("CREATE TABLE a (id int PRIMARY KEY, v text)")
		r.begin("a")
		r.Exec("INSERT INTO a VALUES (1, 'x'); ALTER TABLE a ADD COLUMN n int DEFAULT 5; INSERT INTO a VALUES (2, 'y', 6)")
		r.Exec("ALTER TABLE a DROP COLUMN v; INSERT INTO a VALUES (3, 7)")
		r.expect(r.drain(), "insert a {id:1,v:x}", "insert a {id:2,v:y,n:6}", "insert a {id:3,n:7}")
		r.Exec("ALTER TABLE a RENAME COLUMN n TO m; INSERT INTO a VALUES (4, 8); ALTER TABLE a DROP m")
		r.expect(r.drain(), "insert a {id:4,m:8}")
	})
}

func TestAHugeTransactionResumesInItsMiddle(t *testing.T) {
	const rows = 3 * maxBatchChanges
	onBoth(t, func(t *testing.T, r *rig) {
		r.Exec("CREATE TABLE a (id int PRIMARY KEY)")
		r.begin("a")
		r.Exec("INSERT INTO a VALUES (0)")
		r.Exec("INSERT INTO a SELECT seq FROM " + r.series(rows))
		r.Exec(fmt.Sprintf("INSERT INTO a VALUES (%d)", rows+1))
		for next, parts := 0, 0; next <= rows+1; { // each batch on a connection of its own
			testbed.Must(t, r.follow(func(b Batch) bool {
				for _, c := range b.Changes {
					if string(c.After[0]) != fmt.Sprint(next) || b.Partial != (0 < next && next <= rows) {
						t.Fatalf("got %s, partial: %v; want the row %d", brief(c), b.Partial, next)
					}
					next++
				}
				if b.Partial && len(b.Changes) > 0 {
					parts++
				}
				return len(b.Changes) == 0
			}))
			if parts == 2 {
				r.Server.Restart(t)
			}
		}
		r.expect(r.drain())
	})
}

func TestASnapshotMeetsTheLog(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.Exec("CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE empty (id int PRIMARY KEY); INSERT INTO a SELECT seq FROM " + r.series(2000))
		check := func(follow func(take func(Batch) bool) error) {
			ctx, stop := context.WithCancel(t.Context())
			written := make(chan error)
			go func() {
				var err error
				for ctx.Err() == nil && err == nil {
					_, err = r.Try("INSERT INTO a SELECT max(id) + 1 FROM a")
				}
				written <- err
			}()
			next, inSnapshot := 1, true
			take := func(b Batch) {
				if inSnapshot = inSnapshot && b.Partial; inSnapshot != (b.Position == nil) {
					t.Errorf("within the snapshot: %v; the position: %v", inSnapshot, b.Position)
				}
				for _, c := range b.Changes {
					if c.Op == Truncate {
						continue
					} else if string(c.After[0]) != fmt.Sprint(next) {
						t.Errorf("got %s, want the row %d", brief(c), next)
					}
					next++
				}
			}
			err := follow(func(b Batch) bool {
				wasInSnapshot := inSnapshot
				take(b)
				return wasInSnapshot || len(b.Changes) == 0
			})
			stop()
			testbed.Must(t, errors.Join(err, <-written))
			take(Batch{Changes: r.drain(), Position: r.at})
			if last := r.Query("SELECT max(id) FROM a")[0][0]; last != fmt.Sprint(next-1) {
				t.Errorf("got %d of %s rows", next-1, last)
			}
		}
		r.open("a", "empty")
		check(r.follow)
		if !r.isPostgres() { // the way that MySQL needs
			check(func(take func(Batch) bool) error {
				out := &batcher{snapshot: true, behind: func() bool { return true }, deliver: func(b Batch) error {
					if r.at = b.Position; !take(b) {
						return errEnough
					}
					return nil
				}}
				if err := (binlog{source: r.source, locks: true}).follow(t.Context(), r.log.(*log), out); !errors.Is(err, errEnough) {
					return err
				}
				return nil
			})
		}
	})
}

func TestValuesAreThoseOfAQuery(t *testing.T) {
	postgres := [][2]string{
		{"bigint", "-9223372036854775808"}, {"numeric", "12345678901234567890.10"}, {"real", "0.1"}, {"float8", "'NaN'"}, {"bool", "true"},
		{"text", `'é "🛗"'`}, {"text", "''"}, {"text", "NULL"}, {"bytea", `'\x00ff'`}, {"date", "'2024-02-29'"}, {"interval", "'1 day'"},
		{"timestamptz", "'2024-05-01 09:30:00.5+05:30'"}, {"jsonb", `'{"a": [1.10]}'`}, {"int[]", "'{1,NULL}'"}, {"amount", "12.5"}, {"mood", "'calm'"},
	}
	mariaDB := [][2]string{
		{"tinyint unsigned", "255"}, {"smallint unsigned", "65535"}, {"mediumint unsigned", "16777215"}, {"mediumint", "-5"}, {"int unsigned", "4294967295"},
		{"bigint unsigned", "18446744073709551615"}, {"bigint", "-9223372036854775808"}, {"decimal(32,12)", "-0.5"}, {"decimal(8,2) zerofill", "0.5"},
		{"decimal(9)", "7"}, {"float", "1.2345678"}, {"double", "0.30000000000000004"}, {"bit(64)", "0xffffffffffffffff"}, {"bit", "1"}, {"year", "2024"},
		{"text", `'é "🛗"'`}, {"text", "''"}, {"text", "NULL"}, {"char(5)", "'a '"}, {"varchar(5) charset latin1", "'é€'"}, {"text charset utf16", "'🛗'"},
		{"varchar(5) charset gbk", "'电梯'"}, {`enum('a','it''s','b,\\c')`, `'b,\\c'`}, {"set('a','b','c')", "'a,c'"}, {"binary(4)", "0x01"},
		{"blob", "0x00ff"}, {"blob", "''"}, {"json", `'{"a": 1.10}'`}, {"date", "'2024-02-29'"}, {"date", "'0000-00-00'"}, {"time(3)", "'-100:30:00.5'"},
		{"time(2)", "'00:00:00'"}, {"datetime(6)", "'2024-05-01 09:30:00.25'"}, {"datetime", "'0000-00-00 00:00:00'"}, {"timestamp(3) null", "'2024-05-01 09:30:00'"},
		{"point", "point(1, 2)"}, {"uuid", "'123e4567-e89b-12d3-a456-426655440000'"}, {"uuid", "'018f3c4e-9c0b-7ef8-bb6d-6bb9bd380a11'"},
		{"inet6", "'2001:db8::'"}, {"inet4", "'192.0.2.0'"}, {"text unique", "'has a hidden column'"},
	}
	onBoth(t, func(t *testing.T, r *rig) {
		columns := postgres
		if r.isPostgres() {
			r.Exec("CREATE DOMAIN number AS numeric; CREATE DOMAIN amount AS number; CREATE TYPE mood AS ENUM ('calm')")
		} else {
			columns = mariaDB
			r.Exec("SET GLOBAL binlog_row_metadata = NO_LOG")
			defer r.Exec("SET GLOBAL binlog_row_metadata = FULL")
		}
		var additions, values []string
		for i, c := range columns {
			additions, values = append(additions, fmt.Sprintf("ADD c%d %s", i, c[0])), append(values, c[1])
		}
		r.Exec("CREATE TABLE a (id int PRIMARY KEY)")
		r.begin("a")
		r.Exec("ALTER TABLE a " + strings.Join(additions, ", "))
		r.Exec("INSERT INTO a VALUES (1, " + strings.Join(values, ", ") + ")")
		var queried string
		_, err := r.source.Read(t.Context(), "SELECT * FROM a", nil, func(row json.RawMessage) error {
			queried = strings.Replace(string(row), `"_source":"db",`, "", 1)
			return nil
		})
		testbed.Must(t, err)
		logged := r.drain()[0]
		r.at = nil
		copied := r.drain()[1]
		for _, c := range []Change{logged, copied} {
			if got := show(c.Table, c.After); got != queried {
				t.Errorf("got  %s\nwant %s", got, queried)
			}
		}
		if !slices.Equal(logged.Table.Columns, copied.Table.Columns) {
			t.Errorf("the log has the columns\n%v, and the snapshot\n%v", logged.Table.Columns, copied.Table.Columns)
		}
	})
}

func TestADroppedTableIsAGap(t *testing.T) {
	onBoth(t, func(_ *testing.T, r *rig) {
		r.Exec("CREATE TABLE a (id int PRIMARY KEY)")
		r.begin("a")
		r.Exec("INSERT INTO a VALUES (1)")
		r.Exec("DROP TABLE a; CREATE TABLE a (id int PRIMARY KEY); INSERT INTO a VALUES (2)")
		r.expect(r.gap(`"a" was dropped`), "insert a {id:1}")
		r.expect(r.gap(`"a" was dropped`))
		stale := r.at
		r.at = nil
		r.expect(r.drain(), "truncate a", "insert a {id:2}")
		r.open("other")
		r.at = stale
		r.gap("given up")
	})
}

func TestRefusalsNameTheRemedy(t *testing.T) {
	onBoth(t, func(t *testing.T, r *rig) {
		r.Exec("CREATE TABLE a (id int PRIMARY KEY); CREATE VIEW v AS SELECT * FROM a")
		check := func(s *data.Source, tables ...string) error { return Check(t.Context(), "db", s, tables) }
		testbed.Must(t, check(r.source, r.either("public", r.Name)+".a"))
		says(t, check(r.source, "a'; --"), `no table "a'; --"`)
		says(t, check(r.source, "v"), r.either("is a view", "VIEW"))
		says(t, check(r.source, "a", "A"), "another way")
		says(t, check(nil, "a"), `no source "db"`)
		says(t, check(loadSource(t, "source \"db\" {\ndriver = \"sqlite\"\ndsn = \"x\"\n}"), "a"), "no log of changes")
		says(t, check(loadSource(t, strings.Replace(r.Source("db"), database.Password, database.Password+"x", 1)), "a"), "cannot connect", database.User)

		user := "plain_" + r.Name
		r.Exec(fmt.Sprintf(r.either("CREATE ROLE %s LOGIN PASSWORD '%s'", "GRANT SELECT ON a TO %s IDENTIFIED BY '%s'"), user, database.Password))
		plain := loadSource(t, strings.Replace(r.Source("db"), database.User+":", user+":", 1))
		says(t, check(plain, "a"), r.either("ALTER ROLE "+user+" REPLICATION", "GRANT REPLICATION SLAVE"))
		r.Exec(r.either("ALTER ROLE "+user+" REPLICATION", "GRANT REPLICATION CLIENT ON *.* TO "+user))
		says(t, check(plain, "a"), r.either("the role that owns the tables", "GRANT REPLICATION SLAVE"))
		r.Exec(r.either("GRANT CREATE ON DATABASE "+r.Name+" TO "+user+"; ALTER TABLE a OWNER TO "+user, "GRANT REPLICATION SLAVE ON *.* TO "+user))
		r.source = plain
		r.open("a")
		r.expect(r.drain(), "truncate a")
	})
}
