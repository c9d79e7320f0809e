//go:build unix

// Package database gives tests real PostgreSQL and MariaDB servers, set up for change capture. A test binary has
// at most one of each, on loopback, and every test gets a database of its own there.
package database

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// User may do everything on both servers, with this Password.
const User, Password = "osiris", "hush-4f9c2e"

// DB is a new, empty database.
type DB struct {
	Driver string // as in a source block
	Name   string
	DSN    string // a URL
	Server *Server

	t testing.TB
}

var created atomic.Int64

// Postgres skips the test if PostgreSQL is not installed.
func Postgres(t testing.TB) *DB { return postgres.create(t) }

// MariaDB skips the test if MariaDB is not installed.
func MariaDB(t testing.TB) *DB { return mariadb.create(t) }

func (s *Server) create(t testing.TB) *DB {
	t.Helper()
	s.Start(t)
	name := fmt.Sprintf("db%d", created.Add(1))
	s.open(t, s.adminDB).Exec("CREATE DATABASE " + name)
	return s.open(t, name)
}

func (s *Server) open(t testing.TB, name string) *DB {
	dsn := fmt.Sprintf("%s://%s:%s@127.0.0.1:%d/%s%s", s.driver, User, Password, s.Port, name, s.options)
	return &DB{Driver: s.driver, Name: name, DSN: dsn, Server: s, t: t}
}

// Source returns a source block for the database. More are lines to put in it.
func (d *DB) Source(name string, more ...string) string {
	block := fmt.Sprintf("source %q {\n  driver = %q\n  dsn = %q\n", name, d.Driver, d.DSN)
	for _, line := range more {
		block += "  " + line + "\n"
	}
	return block + "}\n"
}

// Exec runs statements, parted by semicolons, on a connection of its own.
func (d *DB) Exec(script string) {
	d.t.Helper()
	d.Query(script)
}

// Query is Exec that returns the rows as the server prints them, with "NULL" for that.
func (d *DB) Query(script string) [][]string {
	d.t.Helper()
	rows, err := d.Try(script)
	if err != nil {
		d.t.Fatalf("%.300s: %v", script, err)
	}
	return rows
}

// Try is Query for what may fail, and for other goroutines.
func (d *DB) Try(script string) ([][]string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	if d.Server == postgres {
		return d.tryPostgres(ctx, script)
	}
	return d.tryMariaDB(ctx, script)
}

func printed[Bytes ~[]byte](values []Bytes) []string {
	row := make([]string, len(values))
	for i, v := range values {
		if row[i] = string(v); v == nil {
			row[i] = "NULL"
		}
	}
	return row
}

func (d *DB) tryPostgres(ctx context.Context, script string) (rows [][]string, err error) {
	c, err := pgconn.Connect(ctx, d.DSN)
	if err != nil {
		return nil, err
	}
	defer c.Close(ctx)
	results, err := c.Exec(ctx, script).ReadAll()
	for _, result := range results {
		for _, values := range result.Rows {
			rows = append(rows, printed(values))
		}
	}
	return rows, err
}

func (d *DB) tryMariaDB(ctx context.Context, script string) (rows [][]string, err error) {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Net, config.Addr, config.DBName = User, Password, "tcp", fmt.Sprint("127.0.0.1:", d.Server.Port), d.Name
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	result, err := db.QueryContext(ctx, script)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	for more := true; more; more = result.NextResultSet() {
		for result.Next() {
			columns, _ := result.Columns() // Scan meets the same failure
			values, into := make([][]byte, len(columns)), make([]any, len(columns))
			for i := range values {
				into[i] = &values[i]
			}
			if err := result.Scan(into...); err != nil {
				return nil, err
			}
			rows = append(rows, printed(values))
		}
	}
	return rows, result.Err()
}
