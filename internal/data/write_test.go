//go:build unix

package data

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
	"github.com/osiris-hdb/osiris/internal/value"
)

func TestWrite(t *testing.T) {
	eachDriver(t, func(t *testing.T, b bed) {
		b.do("CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL)", "")
		b.do("CREATE TABLE u (t int, FOREIGN KEY (t) REFERENCES t (id))", "")
		for _, c := range [][3]string{
			{"INSERT INTO t VALUES ($1, $2), (2, 0) RETURNING id", "1,5", `{"rows":[{"id":1},{"id":2}],"affected":2}`},
			{"UPDATE t SET n = $1", "5", `{"rows":[],"affected":2}`},
			{"SELECT n FROM t WHERE id = $1", "2", `{"rows":[{"n":5}],"affected":0}`},
			{"DELETE FROM t WHERE id = $1;", "9", `{"rows":[],"affected":0}`},
		} {
			equal(t, c[0], b.do(c[0], c[1]), c[2])
		}
		for _, c := range [][3]string{
			{"INSERT INTO t VALUES (3, 0), (1, 0)", "", "23"}, {"INSERT INTO t VALUES (3, $1)", "null", "23"}, {"INSERT INTO u VALUES (9)", "", "23"},
			{"SELECT * FROM absent", "", "42"}, {"SELEKT 1", "", "42"}, {"SELECT n FROM t WHERE id = $1", "1,2", "07"}, {"COMMIT", "", "25"},
			{"INSERT INTO t VALUES (3, 0); DELETE FROM t", "", "42"},
		} {
			_, err := b.try(c[0], c[1])
			if failure := failureOf(t, err); !strings.HasPrefix(failure.State, c[2]) || failure.Transient || failure.Unknown {
				t.Errorf("%s: got %#v, want a permanent failure of the class %s", c[0], failure, c[2])
			}
		}
		large := map[Driver]string{Postgres: "repeat('x', 9000000)", MySQL: "repeat('x', 9000000)", SQLite: "zeroblob(9000000)"}[b.Driver]
		if _, err := b.try("DELETE FROM t RETURNING "+large, ""); !errors.Is(err, value.ErrTooLarge) {
			t.Errorf("got %v, want a result that is too large", err)
		}
		equal(t, "the rows after all those failures", b.count("t"), "2")
	})
}

func TestADeadlockIsTransient(t *testing.T) {
	raise := map[Driver]string{
		Postgres: "DO $$ BEGIN RAISE deadlock_detected; END $$",
		MySQL:    "SIGNAL SQLSTATE '40001' SET MYSQL_ERRNO = 1213",
	}
	for driver, statement := range raise {
		_, err := newBed(t, driver).try(statement, "")
		if failure := failureOf(t, err); !strings.HasPrefix(failure.State, "40") || !failure.Transient || failure.Unknown {
			t.Errorf("%s: got %#v", driver, failure)
		}
	}
}

func TestAKeyRunsOnce(t *testing.T) {
	eachDriver(t, func(t *testing.T, b bed) {
		b.do("CREATE TABLE t (n int NOT NULL)", "")
		insert := func(key, arg string) string {
			output, err := b.Write(t.Context(), b.dialect("INSERT INTO t VALUES ($1) RETURNING n, 'é🛗' AS s"), list(arg), key)
			return fmt.Sprint(string(output), err)
		}
		outputs := make([]string, 12)
		var racing sync.WaitGroup
		for i := range outputs { // they also race to create the table
			racing.Go(func() { outputs[i] = insert(fmt.Sprint("key", i%3), fmt.Sprint(i)) })
		}
		racing.Wait()
		for i, output := range outputs {
			if output != outputs[i%3] || !strings.HasSuffix(output, `"s":"é🛗"}],"affected":1}<nil>`) {
				t.Errorf("attempt %d gave %s, and the first with its key %s", i, output, outputs[i%3])
			}
		}
		equal(t, "rows", b.count("t"), "3")

		insert("mended", "null")
		equal(t, "a key whose statement failed", insert("mended", "7"), `{"rows":[{"n":7,"s":"é🛗"}],"affected":1}<nil>`)
		b.do("UPDATE osiris_calls SET made = made - 100 WHERE output LIKE '%\"n\":7,%'", "")
		old := b.count("osiris_calls WHERE output NOT LIKE '%\"n\":7,%'")
		testbed.Must(t, b.prune(t.Context(), time.Now().Add(-90*time.Second)))
		equal(t, "the calls that pruning leaves", b.count("osiris_calls"), old)
	})
}

func TestARestartOfTheServer(t *testing.T) {
	eachDriver(t, func(t *testing.T, b bed) {
		if b.db == nil {
			return
		}
		b.do("SELECT 1", "")
		_, err := b.read(t.Context(), "SELECT 1")
		testbed.Must(t, err)
		b.db.Server.Stop(t)
		_, err = b.try("SELECT 1", "")
		if failure := failureOf(t, err); failure.State != "" || !failure.Transient || failure.Unknown || !strings.Contains(failure.Message, "connection refused") {
			t.Errorf("got %#v", failure)
		}
		b.db.Server.Start(t)
		b.do("SELECT 1", "")
		_, err = b.read(t.Context(), "SELECT 1") // its idle connection has died
		testbed.Must(t, err)
	})
}

func TestErrorsNameTheCauseAndNoPassword(t *testing.T) {
	eachDriver(t, func(t *testing.T, b bed) {
		causes := map[string]string{"absent.db": "no such file", "postgres://u:wrong-pw@127.0.0.1/d": "not a URL"}
		if b.db != nil {
			with := func(old, text string) string { return strings.Replace(b.db.DSN, old, text, 1) }
			causes = map[string]string{
				with(database.Password, "wrong-pw"):    map[Driver]string{Postgres: "password authentication failed", MySQL: "Access denied"}[b.Driver],
				with(database.Password, "1/wrong-pw"):  "percent-encoded",
				with(database.Password, "1/wrong-pw="): "percent-encoded",
				with(database.Password, "wrong-pw%zz"): "percent-encoded",
				with("/"+b.db.Name, "/absent"):         "absent",
				"osiris:wrong-pw/db":                   "cannot be read",
			}
		}
		for dsn, cause := range causes {
			text := fmt.Sprint(load(t, b.Driver, dsn).Ping(t.Context()))
			if !strings.Contains(text, cause) || strings.Contains(text, "wrong-pw") || strings.Contains(text, database.Password) {
				t.Errorf("%s: got %q, want %q and no password", dsn, text, cause)
			}
		}
		if b.Driver == MySQL {
			testbed.Must(t, load(t, MySQL, fmt.Sprintf("%s:%s@tcp(127.0.0.1:%d)/%s?parseTime=true", database.User, database.Password, b.db.Server.Port, b.db.Name)).Ping(t.Context()))
		}
	})
}
