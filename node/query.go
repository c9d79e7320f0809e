package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/duration"
	"github.com/osiris-hdb/osiris/internal/value"
)

// MissingSource is a source that did not answer a query in full.
type MissingSource struct {
	Source string
	Peer   string
	Error  string
}

// Query puts a read-only statement to every source on a topic, and calls row for each row as it comes, one at a time.
// A row is a JSON object whose first field, "_source", names its source. The rows are all there are only if no source is missing.
//
// The sources have until shortly before the deadline of ctx, or without one 30 s. An error from row ends the query.
func (n *Node) Query(ctx context.Context, topic, statement string, row func(json.RawMessage) error, args ...any) ([]MissingSource, error) {
	query, err := api.NewQuery(ctx, topic, statement, args)
	if err != nil {
		return nil, err
	}
	result, err := n.peer.Query(ctx, query, api.EachRow(row))
	var missing []MissingSource
	for _, m := range result.Missing {
		missing = append(missing, MissingSource(m))
	}
	return missing, err
}

// callQuery succeeds even with sources missing, since only the process knows whether it can do without them.
func (p *peer) callQuery(ctx context.Context, request call.Request) (any, error) {
	query, err := readQueryInput(request)
	if err != nil {
		return nil, err
	}
	query.Timeout = min(query.Timeout, api.QueryTimeWithin(ctx))
	rows, size := []json.RawMessage{}, 0
	result, err := p.Query(access.With(ctx, request.By), query, api.EachRow(func(row json.RawMessage) error {
		rows, size = append(rows, row), size+len(row)+len(",")
		return value.CheckSize(size)
	}))
	if errors.Is(err, value.ErrTooLarge) {
		return nil, api.Errorf(api.CodeTooLarge, "the rows: %v; select fewer", err)
	}
	return struct {
		Rows    []json.RawMessage   `json:"rows"`
		Missing []api.MissingSource `json:"missing"`
	}{rows, result.Missing}, err
}

func readQueryInput(request call.Request) (api.Query, error) {
	var input struct {
		api.Query
		Within string `json:"timeout"`
	}
	decoder := json.NewDecoder(bytes.NewReader(request.Input))
	decoder.DisallowUnknownFields()
	valid := decoder.Decode(&input) == nil
	if input.Timeout = api.QueryTime; valid && input.Within != "" {
		input.Timeout, valid = duration.Parse(input.Within)
	}
	if !valid || input.Timeout < time.Millisecond {
		return api.Query{}, api.Errorf(api.CodeInvalid, `the input of %s must be such as { topic = "lifts", query = "SELECT code FROM lifts" }, `+
			`perhaps with a list as args and with timeout = "10s", not %.200s`, request.Service, request.Input)
	}
	return input.Query, nil
}
