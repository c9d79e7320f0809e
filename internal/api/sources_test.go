package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

func (f *fakeBackend) Sources(context.Context) (Sources, error) {
	return Sources{}, f.record("Sources")
}

func (f *fakeBackend) Query(_ context.Context, query Query, deliver func([]json.RawMessage) error) (QueryResult, error) {
	if len(query.Args) > 0 {
		_ = deliver(query.Args) // as its rows
	}
	return QueryResult{Missing: []MissingSource{{"s", "p", "a\nb"}}, Columns: []string{"c"}}, f.record("Query", query)
}

func TestAQueryAndItsAnswerTravel(t *testing.T) {
	rows := []json.RawMessage{[]byte(`{"_source":"s","n":1.10}`), []byte(`{"_source":"s","n":"` + strings.Repeat("<", 1<<20) + `"}`)}
	for _, failure := range []error{nil, Errorf(CodeUnavailable, "it is stopping")} {
		for _, rows := range [][]json.RawMessage{nil, rows} {
			backend, query := &fakeBackend{err: failure}, Query{Topic: "a/b", Query: "SELECT\n1", Args: rows, Timeout: time.Minute}
			var got []json.RawMessage
			result, err := NewClient(serve(t, backend)).Query(t.Context(), query, func(rows []json.RawMessage) error {
				got = append(got, rows...)
				return nil
			})
			_, brokenOff := errors.AsType[*UnreachableError](err)
			switch {
			case !reflect.DeepEqual(backend.called(), []any{"Query", query}):
				t.Error("the query has changed on its way")
			case failure != nil && (err == nil || brokenOff != (rows != nil)):
				t.Errorf("a failure after %d rows gives %#v", len(rows), err)
			case failure == nil && (err != nil || !reflect.DeepEqual(got, rows) || fmt.Sprint(result.Missing, result.Columns) != "[{s p a\nb}] [c]"):
				t.Errorf("%d rows give %d, %+v and %v", len(rows), len(got), result, err)
			}
		}
	}
}
