package data

import (
	"context"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"

	"github.com/go-sql-driver/mysql"
)

// MySQL gives these errors a general SQLSTATE.
var (
	mysqlPassing = []uint16{1205, 1290, 1317, 1969, 3024, 3572} // locks, time-outs, and a server that is read-only for now
	mysqlClosing = []uint16{1053, 1152, 1927, 4031}             // the server ends the session
)

// mysqlSession is what the driver's connections can do.
type mysqlSession interface {
	driver.Conn
	driver.ConnPrepareContext
	driver.QueryerContext
}

type mysqlConn struct {
	mysqlSession
	connector driver.Connector
	id        int64 // by which another connection can end it
}

func (s *Source) connectMySQL(ctx context.Context) (conn, error) {
	config, err := s.MySQLConfig()
	if err != nil {
		return nil, err
	}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, config.Timeout) // which by itself bounds only the dial
	defer cancel()
	session, err := connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	c := &mysqlConn{mysqlSession: session.(mysqlSession), connector: connector}
	if c.id, err = c.number(ctx, "SELECT CONNECTION_ID()"); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

func (c *mysqlConn) number(ctx context.Context, query string) (int64, error) {
	result, err := c.QueryContext(ctx, query, nil)
	if err != nil {
		return 0, c.classify(err)
	}
	defer result.Close()
	row := make([]driver.Value, 1)
	if err := result.Next(row); err != nil {
		return 0, c.classify(err)
	}
	return strconv.ParseInt(string(AppendMySQL(nil, "BIGINT", row[0])), 10, 64)
}

func (c *mysqlConn) run(ctx context.Context, statement string, args []json.RawMessage, rows *rowWriter) (affected int64, err error) {
	defer func() {
		if err != nil && ctx.Err() != nil {
			go c.kill()
		}
	}()
	verb := firstWord(MySQL, statement)
	if slices.Contains(transactionWords, verb) { // not all of these can be prepared
		result, err := c.QueryContext(ctx, statement, nil)
		if err != nil {
			return 0, c.classify(err)
		}
		return 0, c.classify(result.Close())
	}
	prepared, err := c.PrepareContext(ctx, statement)
	if err != nil {
		return 0, c.classify(err)
	}
	defer prepared.Close()
	if err := checkArgs(prepared.NumInput(), len(args)); err != nil {
		return 0, err
	}
	params := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		params[i] = driver.NamedValue{Ordinal: i + 1, Value: scalar(arg)}
		if large, err := strconv.ParseUint(string(arg), 10, 64); err == nil && int64(large) < 0 {
			params[i].Value = large
		}
	}
	result, err := prepared.(driver.StmtQueryContext).QueryContext(ctx, params)
	if err != nil {
		return 0, c.classify(err)
	}
	switch count, err := c.read(result, rows); {
	case err != nil:
		return 0, err
	case len(rows.columns) == 0:
		affected, err = c.number(ctx, "SELECT ROW_COUNT()")
		return max(affected, 0), err
	case slices.Contains(changingWords, verb): // with RETURNING
		return count, nil
	}
	return 0, nil
}

func (c *mysqlConn) read(result driver.Rows, rows *rowWriter) (count int64, err error) {
	rows.setColumns(result.Columns())
	types, row := make([]string, len(rows.columns)), make([]driver.Value, len(rows.columns))
	for i := range types {
		types[i] = result.(driver.RowsColumnTypeDatabaseTypeName).ColumnTypeDatabaseTypeName(i)
	}
	for ; len(row) > 0; count++ {
		if err := result.Next(row); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			_ = result.Close()
			return 0, c.classify(err)
		}
		if err := rows.write(func(out []byte, i int) []byte { return AppendMySQL(out, types[i], row[i]) }); err != nil {
			c.close() // or closing the result would read all the rest
			return 0, err
		}
	}
	return count, c.classify(result.Close())
}

// kill ends a session that was given up. The server would not notice until the statement is done.
func (c *mysqlConn) kill() {
	ctx, cancel := context.WithTimeout(context.Background(), partingTime)
	defer cancel()
	if other, err := c.connector.Connect(ctx); err == nil {
		defer other.Close()
		_, _ = other.(driver.ExecerContext).ExecContext(ctx, "KILL "+strconv.FormatInt(c.id, 10), nil) // it may have ended
	}
}

func (*mysqlConn) classify(err error) error {
	refused, ok := errors.AsType[*mysql.MySQLError](err)
	switch {
	case err == nil:
		return nil
	case !ok || slices.Contains(mysqlClosing, refused.Number):
		return disconnected(err)
	}
	state := "HY000"
	if refused.SQLState != [5]byte{} {
		state = string(refused.SQLState[:])
	}
	failure := refusal(state, "%s", refused.Message)
	failure.Transient = failure.Transient || slices.Contains(mysqlPassing, refused.Number)
	return failure
}

func (c *mysqlConn) close() { _ = c.Close() }
