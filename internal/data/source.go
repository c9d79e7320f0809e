// Package data connects a peer to the SQL databases that its source blocks name, and maps their values to JSON.
//
// Its errors are stored and shown on other peers, so they never hold a password.
package data

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Driver is a kind of database.
type Driver string

// The drivers. MySQL stands for MariaDB too.
const (
	Postgres Driver = "postgres"
	MySQL    Driver = "mysql"
	SQLite   Driver = "sqlite"
)

// Source is a source block. It connects when it is first used, and is safe for concurrent use.
type Source struct {
	Name   string
	Driver Driver
	Topics []string
	Allow  access.Allow
	Stored source.Stored

	dsnExpr *expr.Expr
	// Queries have connections of their own, so that a slow reader of rows takes none from a service.
	readers, writers *pool
	pruner           pruner
}

// dsn is evaluated for each new connection, which lets a password in a file change.
func (s *Source) dsn() (string, error) {
	v, err := s.dsnExpr.Eval(&expr.Env{Functions: source.PeerFunctions(s.Stored.Dir, func(string) {})})
	if missing, ok := errors.AsType[source.MissingError](err); ok {
		return "", fmt.Errorf("cannot read its dsn: %w", missing)
	}
	text, _ := value.Text(v)
	if text = strings.TrimSpace(text); text == "" { // the error of an expression may quote its operands
		return "", fmt.Errorf("its dsn at %s:%d does not give a string, or an empty one", s.dsnExpr.File, s.dsnExpr.Line)
	}
	return text, nil
}

func (s *Source) connect(ctx context.Context, readOnly bool) (conn, error) {
	switch s.Driver {
	case Postgres:
		return s.connectPostgres(ctx)
	case MySQL:
		return s.connectMySQL(ctx)
	}
	return s.openSQLite(readOnly)
}

// Ping reports whether a new connection can be made and used.
func (s *Source) Ping(ctx context.Context) error {
	c, err := s.connect(ctx, true)
	if err != nil {
		return s.Explain(unconnected(err))
	}
	defer c.close()
	probe := "SELECT 1"
	if s.Driver == SQLite {
		probe = "SELECT 1 FROM sqlite_schema LIMIT 1" // opening reads nothing
	}
	return s.Explain(command(ctx, c, probe))
}

// Close drops the idle connections, and the others as they fall idle. Work that still comes is done.
func (s *Source) Close() {
	s.pruner.stop()
	s.readers.close()
	s.writers.close()
}
