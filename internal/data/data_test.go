//go:build unix

package data

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
	"github.com/osiris-hdb/osiris/internal/value"
)

// bed is a source on an empty database.
type bed struct {
	*Source
	t  *testing.T
	db *database.DB // nil for SQLite
}

func load(t *testing.T, driver Driver, dsn string) *Source {
	t.Helper()
	s, err := source.Load(source.Stored{File: "f.hcl", Dir: t.TempDir(), Text: fmt.Sprintf("source \"s\" {\ndriver = %q\ndsn = %q\n}", driver, dsn)}, Decode)
	testbed.Must(t, err)
	t.Cleanup(s.Close)
	return s
}

func newBed(t *testing.T, driver Driver) bed {
	if driver == SQLite {
		s := load(t, driver, "my data?.db")
		testbed.Must(t, os.WriteFile(filepath.Join(s.Stored.Dir, "my data?.db"), nil, 0o600))
		return bed{s, t, nil}
	}
	db := map[Driver]func(testing.TB) *database.DB{Postgres: database.Postgres, MySQL: database.MariaDB}[driver](t)
	return bed{load(t, driver, db.DSN), t, db}
}

// eachDriver runs no two tests on one server at once, since some stop it.
func eachDriver(t *testing.T, test func(*testing.T, bed)) {
	for _, driver := range []Driver{Postgres, MySQL, SQLite} {
		t.Run(string(driver), func(t *testing.T) {
			t.Parallel()
			test(t, newBed(t, driver))
		})
	}
}

func list(text string) []json.RawMessage {
	elements, _ := value.Elements(json.RawMessage("[" + text + "]"))
	return elements
}

// try takes PostgreSQL's placeholders.
func (b bed) try(statement, args string) (string, error) {
	output, err := b.Write(b.t.Context(), b.dialect(statement), list(args), "")
	return string(output), err
}

func (b bed) do(statement, args string) string {
	b.t.Helper()
	output, err := b.try(statement, args)
	if err != nil {
		b.t.Fatalf("%s: %v", statement, err)
	}
	return output
}

func (b bed) read(ctx context.Context, statement string) (rows string, err error) {
	_, err = b.Read(ctx, statement, nil, func(row json.RawMessage) error {
		rows += string(row)
		return nil
	})
	return rows, err
}

func (b bed) count(table string) string {
	b.t.Helper()
	return strings.TrimSuffix(strings.TrimPrefix(b.do("SELECT count(*) AS n FROM "+table, ""), `{"rows":[{"n":`), `}],"affected":0}`)
}

func equal(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func failureOf(t *testing.T, err error) *Error {
	t.Helper()
	failure, ok := errors.AsType[*Error](err)
	if !ok {
		t.Fatalf("got %v, want an *Error", err)
	}
	return failure
}
