package data

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/value"
)

var readOpenings = map[Driver][]string{
	Postgres: {"BEGIN READ ONLY"},
	MySQL:    {"SET SESSION TRANSACTION READ ONLY", "START TRANSACTION READ ONLY"},
}

// Read runs one statement that can change nothing, and returns its columns. It gives each row to take as an object
// that begins with api.SourceColumn, and is valid only during that call.
func (s *Source) Read(ctx context.Context, statement string, args []json.RawMessage, take func(row json.RawMessage) error) ([]string, error) {
	if err := checkRead(s.Driver, statement); err != nil {
		return nil, s.Explain(err)
	}
	c, err := s.readers.begin(ctx, readOpenings[s.Driver]...)
	if err != nil {
		return nil, s.Explain(err)
	}
	rows := &rowWriter{lead: &value.Member{Key: api.SourceColumn, Value: value.String(s.Name)}, take: func(row json.RawMessage) error {
		if err := value.Check(row); err != nil {
			return fmt.Errorf("one of its rows: %w", err)
		}
		return take(row)
	}}
	_, err = c.run(ctx, statement, args, rows)
	// A query may have taken locks or set variables. Only PostgreSQL can be told to forget those, and only its sessions are costly.
	reusable := s.Driver == Postgres && (err == nil || stateOf(err) != "") && command(ctx, c, "ROLLBACK") == nil && command(ctx, c, "DISCARD ALL") == nil
	s.readers.release(c, reusable)
	return rows.columns, s.Explain(err)
}
