package data

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/value"
)

// Write runs one statement in a transaction, and returns {rows, affected}. With a key, that is stored in the same
// transaction, and a later Write with that key returns it and runs nothing.
func (s *Source) Write(ctx context.Context, statement string, args []json.RawMessage, key string) (output json.RawMessage, err error) {
	if err := checkWrite(s.Driver, statement, key != ""); err != nil {
		return nil, s.Explain(err)
	}
	execute := func(c conn) (err error) {
		output, err = collect(ctx, c, statement, args)
		if failure, ok := errors.AsType[*Error](err); ok && failure.State == "" && s.Driver == MySQL {
			failure.Unknown = true // not all of its tables and statements heed a transaction
		}
		return err
	}
	if key == "" {
		err = s.transact(ctx, firstWord(s.Driver, statement) != "select", execute)
	} else {
		err = s.once(ctx, key, &output, execute)
	}
	if err != nil {
		return nil, s.Explain(err)
	}
	return output, nil
}

// transact commits what work does, unless that fails. Only a commit that gets no answer has an unknown outcome.
func (s *Source) transact(ctx context.Context, writes bool, work func(conn) error) error {
	opening := "BEGIN"
	if s.Driver == SQLite && writes {
		opening = "BEGIN IMMEDIATE" // a reader that turns writer cannot wait for the lock
	}
	c, err := s.writers.begin(ctx, opening)
	if err != nil {
		return err
	}
	if err := work(c); err != nil {
		s.writers.release(c, stateOf(err) != "" && command(ctx, c, "ROLLBACK") == nil)
		return err
	}
	err = command(ctx, c, "COMMIT")
	if failure, ok := errors.AsType[*Error](err); ok && failure.State == "" {
		failure.Unknown = true
	}
	s.writers.release(c, err == nil)
	return err
}

// collect fails on a result that is too large to be a value, while its statement can still be rolled back.
func collect(ctx context.Context, c conn, statement string, args []json.RawMessage) (json.RawMessage, error) {
	const opening = `{"rows":[`
	output := []byte(opening)
	affected, err := c.run(ctx, statement, args, &rowWriter{take: func(row json.RawMessage) error {
		if len(output) > len(opening) {
			output = append(output, ',')
		}
		output = append(output, row...)
		return value.CheckSize(len(output))
	}})
	if err != nil {
		return nil, err
	}
	output = fmt.Appendf(output, `],"affected":%d}`, affected)
	return output, value.Check(output)
}
