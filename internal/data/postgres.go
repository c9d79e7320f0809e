package data

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// partingTime bounds what is said to a server when a connection or a statement is given up.
const partingTime = 2 * time.Second

// postgresConn uses only the extended protocol, in which the server takes one statement at a time.
type postgresConn struct{ *pgconn.PgConn }

func (s *Source) connectPostgres(ctx context.Context) (conn, error) {
	config, err := s.PostgresConfig()
	if err != nil {
		return nil, err
	}
	c, err := pgconn.ConnectConfig(ctx, config)
	if refused, ok := errors.AsType[*pgconn.PgError](err); ok {
		return nil, errors.New(refused.Message)
	} else if err != nil {
		lines := strings.Split(err.Error(), "\n") // one for each address, with and without TLS
		return nil, errors.New(strings.TrimSpace(lines[len(lines)-1]))
	}
	return postgresConn{c}, nil
}

func (c postgresConn) run(ctx context.Context, statement string, args []json.RawMessage, rows *rowWriter) (int64, error) {
	ctx, cancel := context.WithCancel(ctx) // with which pgconn also has the server stop
	defer cancel()
	result, err := c.start(ctx, statement, args)
	if err != nil {
		return 0, err
	}
	fields := result.FieldDescriptions()
	names := make([]string, len(fields))
	for i, field := range fields {
		names[i] = field.Name
	}
	rows.setColumns(names)
	for result.NextRow() {
		values := result.Values()
		if err := rows.write(func(out []byte, i int) []byte { return AppendPostgres(out, fields[i].DataTypeOID, values[i]) }); err != nil {
			cancel()
			_, _ = result.Close()
			return 0, err
		}
	}
	tag, err := result.Close()
	if err != nil || tag.Select() {
		return 0, c.classify(err)
	}
	return tag.RowsAffected(), nil
}

// start asks for the types of the parameters first, if there are any.
func (c postgresConn) start(ctx context.Context, statement string, args []json.RawMessage) (*pgconn.ResultReader, error) {
	if len(args) == 0 {
		return c.ExecParams(ctx, statement, nil, nil, nil, nil), nil
	}
	described, err := c.Prepare(ctx, "", statement, nil)
	if err != nil {
		return nil, c.classify(err)
	}
	if err := checkArgs(len(described.ParamOIDs), len(args)); err != nil {
		return nil, err
	}
	params := make([][]byte, len(args))
	for i, arg := range args {
		if params[i], err = postgresArg(described.ParamOIDs[i], arg); err != nil {
			return nil, err
		}
	}
	return c.ExecPrepared(ctx, "", params, nil, nil), nil
}

func (c postgresConn) classify(err error) error {
	refused, ok := errors.AsType[*pgconn.PgError](err)
	switch {
	case err == nil:
		return nil
	case !ok || c.IsClosed():
		return disconnected(err)
	case refused.Detail != "":
		return refusal(refused.Code, "%s: %s", refused.Message, refused.Detail)
	}
	return refusal(refused.Code, "%s", refused.Message)
}

func (c postgresConn) close() {
	ctx, cancel := context.WithTimeout(context.Background(), partingTime)
	defer cancel()
	_ = c.Close(ctx) // it is closed either way
}
