//go:build unix

package data

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestAQueryChangesNothing(t *testing.T) {
	common := []string{
		"DELETE FROM t", "DROP TABLE t", "CREATE TABLE made (n int)", "COMMIT", "COMMIT; DELETE FROM t", "SELECT 1; DELETE FROM t",
		"SELECT 1; COMMIT; DELETE FROM t", "SELECT 1;\x00DELETE FROM t", "/* SELECT */ DELETE FROM t", "WITH w AS (SELECT 1) DELETE FROM t", "-- SELECT",
	}
	own := map[Driver][]string{
		Postgres: {
			"WITH w AS (DELETE FROM t RETURNING n) SELECT * FROM w", "SELECT wipe()", "SELECT * INTO made FROM t", "EXPLAIN ANALYZE DELETE FROM t",
			"SELECT set_config('transaction_read_only', 'off', true), wipe()", "COPY t TO 'FILE'", "/* /* */ SELECT */ COPY t TO 'FILE'",
			"--\rCOPY t TO 'FILE' /*\nSELECT */", "DO $$ BEGIN COMMIT; DELETE FROM t; END $$",
		},
		MySQL: {
			"SELECT wipe()", "SELECT n FROM t INTO OUTFILE 'FILE'", "SELECT n FROM t INTO/*!50000DumpFile*/'FILE'", "TRUNCATE t",
			"/*! CREATE TABLE made */ SELECT 1", "/*M! SET STATEMENT tx_read_only = 0 FOR */ SELECT wipe()", "SET GLOBAL max_connections = 200",
		},
		SQLite: {
			"ATTACH 'FILE' AS other", "VACUUM INTO 'FILE'", "PRAGMA query_only = OFF", "EXPLAIN PRAGMA query_only = OFF", "PRAGMA user_version = 3",
			"SELECT 1; PRAGMA query_only = OFF; DELETE FROM t", "SELECT load_extension('FILE')",
		},
	}
	eachDriver(t, func(t *testing.T, b bed) {
		b.do("CREATE TABLE t (n int)", "")
		b.do("INSERT INTO t VALUES (1)", "")
		switch b.Driver {
		case Postgres:
			b.db.Exec("CREATE FUNCTION wipe() RETURNS int AS 'DELETE FROM t RETURNING 1' LANGUAGE sql")
		case MySQL:
			b.db.Exec("CREATE FUNCTION wipe() RETURNS int DETERMINISTIC BEGIN DELETE FROM t; RETURN 1; END")
		}
		dir, err := os.MkdirTemp("", "osiris-written-") // where the servers' user could write
		testbed.Must(t, err)
		defer os.RemoveAll(dir)
		testbed.Must(t, os.Chmod(dir, 0o777))
		for _, statement := range slices.Concat(common, own[b.Driver]) {
			if _, err := b.read(t.Context(), strings.ReplaceAll(statement, "FILE'", filepath.Join(dir, "file")+"'")); stateOf(err) == "" {
				t.Errorf("%q: got %v, want a refusal", statement, err)
			}
		}
		if files, _ := os.ReadDir(dir); len(files) > 0 {
			t.Error("a query has written a file")
		}
		if _, err := b.try("SELECT * FROM made", ""); err == nil {
			t.Error("a query has made a table")
		}
		rows, err := b.read(t.Context(), "-- a note; with signs\n/* and another */ select n, ';' AS s FROM t;\n")
		testbed.Must(t, err)
		equal(t, "the table", rows, `{"_source":"s","n":1,"s":";"}`)
	})
}

func TestAQueryLeavesNoLockBehind(t *testing.T) {
	b := newBed(t, Postgres)
	_, err := b.read(t.Context(), "SELECT pg_advisory_lock(7)")
	testbed.Must(t, err)
	equal(t, "another session gets it", b.db.Query("SELECT pg_try_advisory_lock(7)")[0][0], "t")
}

func TestAStatementThatIsGivenUpStops(t *testing.T) {
	slow := map[Driver]string{
		Postgres: "SELECT pg_sleep(600)",
		MySQL:    "SELECT count(*) FROM seq_1_to_1000000000000 WHERE seq % 7 = 9",
		SQLite:   "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c WHERE n = 1",
	}
	many := map[Driver]string{
		Postgres: "SELECT generate_series(1, 1000000000000)",
		MySQL:    "SELECT seq FROM seq_1_to_1000000000000",
		SQLite:   "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c",
	}
	running := map[Driver]string{
		Postgres: "SELECT query FROM pg_stat_activity WHERE state = 'active' AND datname = current_database() AND pid <> pg_backend_pid()",
		MySQL:    "SELECT info FROM information_schema.processlist WHERE info IS NOT NULL AND db = database() AND id <> connection_id()",
	}
	eachDriver(t, func(t *testing.T, b bed) {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		if _, err := b.Write(ctx, slow[b.Driver], nil, ""); !failureOf(t, err).Transient {
			t.Errorf("got %v, want a transient failure", err)
		}
		enough := errors.New("enough")
		if _, err := b.Read(t.Context(), many[b.Driver], nil, func(json.RawMessage) error { return enough }); !errors.Is(err, enough) {
			t.Errorf("got %v, want the reader's error", err)
		}
		testbed.Eventually(t, "the server has stopped", func() bool { return b.db == nil || len(b.db.Query(running[b.Driver])) == 0 })
		b.do("SELECT 1", "")
	})
}
