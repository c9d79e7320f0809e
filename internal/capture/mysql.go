package capture

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/osiris-hdb/osiris/internal/data"
)

// binlog is the tracker of MySQL and MariaDB. Those keep nothing for a reader, and remove their log by age.
type binlog struct {
	source *data.Source
	locks  bool // takes a snapshot as on MySQL, even where the server has a better way
}

// mysqlSession is a connection for queries.
type mysqlSession struct {
	*sql.Conn
	pool      *sql.DB
	variables map[string]string // global ones
}

func (b binlog) connect(ctx context.Context) (*mysqlSession, error) {
	config, err := b.source.MySQLConfig()
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout)
	defer cancel()
	c := &mysqlSession{pool: sql.OpenDB(connector)}
	if c.Conn, err = c.pool.Conn(ctx); err != nil {
		_ = c.pool.Close()
		return nil, fmt.Errorf("cannot connect: %w", err)
	}
	c.variables, err = c.pairs(ctx, `SHOW GLOBAL VARIABLES WHERE Variable_name IN ('version', 'log_bin', 'binlog_format', 'binlog_row_image',
		'binlog_row_value_options', 'lower_case_table_names')`)
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *mysqlSession) close() {
	_ = c.Close()
	_ = c.pool.Close()
}

func (c *mysqlSession) isMariaDB() bool { return strings.Contains(c.variables["version"], "MariaDB") }

func (c *mysqlSession) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// each visits the rows of a result, as the driver gives them.
func each(result *sql.Rows, visit func(values []any) error) error {
	columns, err := result.Columns()
	values, into := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		into[i] = &values[i]
	}
	for err == nil && result.Next() {
		if err = result.Scan(into...); err == nil {
			err = visit(values)
		}
	}
	return errors.Join(err, result.Err())
}

// query returns rows as text, in which NULL is empty.
func (c *mysqlSession) query(ctx context.Context, statement string, args ...any) (rows [][]string, err error) {
	result, err := c.QueryContext(ctx, statement, args...)
	if err != nil {
		return nil, err
	}
	defer result.Close()
	err = each(result, func(values []any) error {
		row := make([]string, len(values))
		for i, v := range values {
			if text, ok := v.([]byte); ok {
				row[i] = string(text)
			} else if v != nil {
				row[i] = fmt.Sprint(v)
			}
		}
		rows = append(rows, row)
		return nil
	})
	return rows, err
}

func (c *mysqlSession) pairs(ctx context.Context, statement string) (map[string]string, error) {
	rows, err := c.query(ctx, statement)
	pairs := map[string]string{}
	for _, row := range rows {
		pairs[strings.ToLower(row[0])] = row[1]
	}
	return pairs, err
}

func mysqlQuote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func mysqlCode(err error) uint16 {
	if refused, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refused.Number
	}
	return 0
}

// The servers' error codes that are told apart here.
const (
	codeAccessDenied = 1045
	codeSyntax       = 1064
	codeNoPrivilege  = 1227
	codeBadPosition  = 1236
)

const grantRemedy = "its user may not read the binlog; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* to it"

// settings says what keeps the server from giving its changes.
func (c *mysqlSession) settings() string {
	var faults []string
	if c.variables["log_bin"] != "ON" {
		faults = append(faults, "log_bin is off; start the server with --log-bin")
	}
	for _, wanted := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_value_options", ""}} {
		if has := c.variables[wanted[0]]; has != wanted[1] {
			faults = append(faults, fmt.Sprintf("%s is %s; set %[1]s = '%[3]s' in the server's configuration, and restart it", wanted[0], has, wanted[1]))
		}
	}
	return strings.Join(faults, ". Also, ")
}

// end returns where the binlog ends now.
func (c *mysqlSession) end(ctx context.Context) (mark, error) {
	if faults := c.settings(); faults != "" {
		return mark{}, errSettings(faults)
	}
	rows, err := c.query(ctx, "SHOW MASTER STATUS")
	if mysqlCode(err) == codeSyntax { // since MySQL 8.4
		rows, err = c.query(ctx, "SHOW BINARY LOG STATUS")
	}
	switch {
	case mysqlCode(err) == codeNoPrivilege:
		return mark{}, errSettings(grantRemedy)
	case err != nil:
		return mark{}, err
	case len(rows) == 0:
		return mark{}, errSettings("it writes no binlog; start the server with --log-bin")
	}
	if len(rows[0]) >= 4 {
		c.variables["binlog_do_db"], c.variables["binlog_ignore_db"] = rows[0][2], rows[0][3]
	}
	return mark{File: rows[0][0], Offset: number(rows[0][1])}, nil
}

// admit returns the tables as they are now, if they and the server are fit to be followed.
func (c *mysqlSession) admit(ctx context.Context, names []string) (tables []definition, err error) {
	if _, err := c.end(ctx); err != nil {
		return nil, err
	}
	only, ignored := c.variables["binlog_do_db"], c.variables["binlog_ignore_db"]
	for _, given := range names {
		t, err := c.define(ctx, given)
		switch {
		case err != nil:
			return nil, err
		case slices.ContainsFunc(tables, func(other definition) bool { return other.Schema == t.Schema && other.Name == t.Name }):
			return nil, errSameTable(given)
		case only != "" && !slices.Contains(strings.Split(only, ","), t.Schema), only == "" && slices.Contains(strings.Split(ignored, ","), t.Schema):
			return nil, errSettings(fmt.Sprintf("binlog_do_db or binlog_ignore_db keeps the database %s out of the binlog; change that, and restart the server", t.Schema))
		}
		tables = append(tables, t)
	}
	return tables, nil
}

// define prefers the name as it is written to one in another letter case.
func (c *mysqlSession) define(ctx context.Context, given string) (definition, error) {
	schema, name := splitTable(given)
	found, err := c.query(ctx, `SELECT TABLE_SCHEMA, TABLE_NAME, TABLE_TYPE, TABLE_COLLATION FROM information_schema.TABLES
		WHERE TABLE_SCHEMA = COALESCE(NULLIF(?, ''), DATABASE()) AND LOWER(TABLE_NAME) = LOWER(?) ORDER BY TABLE_NAME`, schema, name)
	if err != nil {
		return definition{}, err
	} else if len(found) == 0 {
		return definition{}, errNoTable(given)
	}
	row := found[max(0, slices.IndexFunc(found, func(row []string) bool { return row[1] == name }))]
	if row[2] != "BASE TABLE" {
		return definition{}, fmt.Errorf("%q is of the type %s; only a plain table can be followed", given, row[2])
	}
	t := definition{Schema: row[0], Name: row[1], Charset: charsetOf(row[3])}
	columns, err := c.query(ctx, `SELECT COLUMN_NAME, COLUMN_TYPE, CHARACTER_SET_NAME, COLUMN_NAME IN (
			SELECT COLUMN_NAME FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? AND INDEX_NAME = 'PRIMARY')
		FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND TABLE_NAME = ? ORDER BY ORDINAL_POSITION`, t.Schema, t.Name, t.Schema, t.Name)
	for _, row := range columns {
		column := scan(row[1]).columnType(row[2], c.isMariaDB())
		column.Name, column.Key = row[0], row[3] == "1"
		t.Columns = append(t.Columns, column)
	}
	return t, errors.Join(err, t.checkCharsets())
}

func (b binlog) check(ctx context.Context, tables []string) error {
	_, err := b.begin(ctx, &log{entry: entry{Name: newLogName("check"), Tables: tables}})
	return err
}

func (b binlog) describe(ctx context.Context, table string) (*Table, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer c.close()
	defined, err := c.define(ctx, table)
	return defined.table(table), err
}

func (b binlog) begin(ctx context.Context, l *log) (mark, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return mark{}, err
	}
	defer c.close()
	return b.fix(ctx, c, l)
}

// fix leaves the session in a transaction that sees just what comes before the mark.
func (b binlog) fix(ctx context.Context, c *mysqlSession, l *log) (m mark, err error) {
	for {
		before, err := c.admit(ctx, l.Tables)
		if err == nil {
			m, err = b.startSnapshot(ctx, c, before)
		}
		for i := 0; i < len(before) && err == nil; i++ { // from here on nobody can alter them
			_, err = c.query(ctx, "SELECT 1 FROM "+before[i].qualified()+" LIMIT 1")
		}
		if err == nil {
			m.Definitions, err = c.admit(ctx, l.Tables)
		}
		if err != nil {
			return m, err
		}
		if reflect.DeepEqual(before, m.Definitions) {
			break
		}
		if err := c.run(ctx, "ROLLBACK"); err != nil {
			return m, err
		}
	}
	m.Log = l.Name
	m.Origin, err = b.origin(ctx, c, m)
	return m, err
}

// startSnapshot needs no lock on MariaDB, which tells a snapshot's place. Elsewhere writers wait for a moment.
func (b binlog) startSnapshot(ctx context.Context, c *mysqlSession, tables []definition) (mark, error) {
	start := []string{"SET NAMES utf8mb4", "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION WITH CONSISTENT SNAPSHOT"}
	if c.isMariaDB() && !b.locks {
		if err := c.run(ctx, start...); err != nil {
			return mark{}, err
		}
		status, err := c.pairs(ctx, "SHOW STATUS LIKE 'binlog_snapshot_%'")
		return mark{File: status["binlog_snapshot_file"], Offset: number(status["binlog_snapshot_position"])}, err
	}
	locker, err := b.connect(ctx)
	if err != nil {
		return mark{}, err
	}
	defer locker.close()
	locks := make([]string, len(tables))
	for i, t := range tables {
		locks[i] = t.qualified() + " READ"
	}
	if err := locker.run(ctx, "SET SESSION lock_wait_timeout = 5", "LOCK TABLES "+strings.Join(locks, ", ")); err != nil {
		return mark{}, fmt.Errorf("cannot lock the tables for a moment, which takes the privilege LOCK TABLES and the end of their open transactions: %w", err)
	}
	if err := c.run(ctx, start...); err != nil {
		return mark{}, err
	}
	return c.end(ctx)
}

func (b binlog) follow(ctx context.Context, l *log, out *batcher) error {
	c, err := b.connect(ctx)
	if err != nil {
		return err
	}
	end, err := b.prepare(ctx, c, l, out)
	if c.close(); err != nil {
		return err
	}
	return b.stream(ctx, c, l, out, end)
}

// prepare delivers the snapshot, if one is wanted, and returns the end of the binlog.
func (b binlog) prepare(ctx context.Context, c *mysqlSession, l *log, out *batcher) (end mark, err error) {
	if !out.snapshot {
		if len(out.mark.Definitions) != len(l.Tables) {
			return end, gapf("the position is of another server")
		}
		return c.end(ctx)
	}
	if out.mark, err = b.fix(ctx, c, l); err != nil {
		return end, err
	}
	for i, t := range out.mark.Definitions {
		if err := c.copy(ctx, l.Tables[i], t, out); err != nil {
			return end, err
		}
	}
	if err := out.commit(); err != nil {
		return end, err
	}
	return c.end(ctx)
}

func (c *mysqlSession) copy(ctx context.Context, given string, t definition, out *batcher) error {
	table := t.table(given)
	if err := out.take(Change{Op: Truncate, Table: table}); err != nil {
		return err
	}
	names := make([]string, len(t.Columns))
	for i, column := range t.Columns {
		names[i] = mysqlQuote(column.Name)
	}
	if err := c.run(ctx, patience); err != nil {
		return err
	}
	// Only a prepared statement gives all digits of a FLOAT.
	prepared, err := c.PrepareContext(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(names, ", "), t.qualified()))
	if err != nil {
		return err
	}
	defer prepared.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result, err := prepared.QueryContext(ctx)
	if err != nil {
		return err
	}
	var row rowBuilder
	err = each(result, func(values []any) error {
		for i, v := range values {
			row.text = data.AppendMySQL(row.text, t.Columns[i].Type, v)
			row.next()
		}
		return out.take(Change{Op: Insert, Table: table, After: row.take()})
	})
	if err != nil {
		cancel() // or closing the result would read all the rest
	}
	return errors.Join(err, result.Close())
}

// patience keeps the server from giving up on a reader that is slow.
const patience = "SET SESSION net_write_timeout = 3600"

func (b binlog) examine(ctx context.Context, logs []entry) (settings string, findings []Finding, err error) {
	c, err := b.connect(ctx)
	if err != nil {
		return "", nil, err
	}
	defer c.close()
	var tables []string
	for _, e := range logs {
		tables = append(tables, e.Tables...)
	}
	slices.Sort(tables)
	for _, given := range slices.Compact(tables) {
		schema, name := splitTable(given)
		keys, err := c.query(ctx, `SELECT CONSTRAINT_NAME FROM information_schema.REFERENTIAL_CONSTRAINTS
			WHERE CONSTRAINT_SCHEMA = COALESCE(NULLIF(?, ''), DATABASE()) AND LOWER(TABLE_NAME) = LOWER(?)
				AND (UPDATE_RULE IN ('CASCADE', 'SET NULL') OR DELETE_RULE IN ('CASCADE', 'SET NULL'))`, schema, name)
		if err != nil {
			return c.settings(), findings, err
		}
		for _, key := range keys {
			findings = append(findings, Finding{
				Code:   "cascade_not_logged",
				Cause:  fmt.Sprintf("the binlog does not have the changes that the foreign key %s makes to the table %q", key[0], given),
				Remedy: "Make those changes by statements or by a trigger in the database, and have the foreign key RESTRICT.",
			})
		}
	}
	return c.settings(), findings, nil
}
