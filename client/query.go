package client

import (
	"context"
	"encoding/json"

	"github.com/osiris-hdb/osiris/internal/api"
)

// MissingSource is a source that did not answer a query in full.
type MissingSource struct {
	Source string
	Peer   string
	Error  string
}

// Query puts a read-only statement to every source on a topic, and calls row for each row as it comes. A row is a JSON
// object whose first field, "_source", names its source. The rows are all there are only if no source is missing.
//
// The sources have until shortly before the deadline of ctx, or without one 30 s. An error from row ends the query.
func (c *Client) Query(ctx context.Context, topic, statement string, row func(json.RawMessage) error, args ...any) ([]MissingSource, error) {
	result, err := once(c, func(peer *api.Client) (api.QueryResult, error) {
		query, err := api.NewQuery(ctx, topic, statement, args)
		if err != nil {
			return api.QueryResult{}, err
		}
		return peer.Query(ctx, query, api.EachRow(row))
	})
	var missing []MissingSource
	for _, m := range result.Missing {
		missing = append(missing, MissingSource(m))
	}
	return missing, err
}
