package api

import (
	"context"
	"encoding/json"
)

func (f *fakeBackend) Sources(context.Context) (Sources, error) {
	return Sources{}, f.record("Sources")
}

func (f *fakeBackend) Query(_ context.Context, query Query, _ func([]json.RawMessage) error) (QueryResult, error) {
	return QueryResult{}, f.record("Query", query)
}
