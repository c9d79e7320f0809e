package api

import (
	"context"
	"net/http"
	"reflect"
	"strings"
	"testing"
)

func (f *fakeBackend) Versions(_ context.Context, process string) (Versions, error) {
	return Versions{}, f.record("Versions", process)
}

func (f *fakeBackend) Definition(_ context.Context, process string, version int) (Definition, error) {
	return Definition{}, f.record("Definition", process, version)
}

func (f *fakeBackend) DefinitionOf(_ context.Context, id string) (Definition, error) {
	return Definition{}, f.record("DefinitionOf", id)
}

func (f *fakeBackend) Validate(_ context.Context, file File) (Validation, error) {
	return Validation{Processes: []Definition{{}}}, f.record("Validate", file)
}

func TestDefinitionRoutes(t *testing.T) {
	for _, c := range []struct {
		line, body string
		call       []any // nil: refused
		says       string
	}{
		{"GET /v1/processes/a.b/versions", "", []any{"Versions", "a.b"}, `"versions":[]`},
		{"GET /v1/processes/a/versions/12", "", []any{"Definition", "a", 12}, `"blocks":[]`},
		{"GET /v1/instances/01k/definition", "", []any{"DefinitionOf", "01k"}, `"inputs":[]`},
		{"POST /v1/validate", `{"file": {"name": "a.hcl", "text": ""}}`, []any{"Validate", File{Name: "a.hcl"}}, `"problems":[]`},
		{"GET /v1/processes/a/versions/0", "", nil, "whole number from 1"},
		{"GET /v1/processes/a/versions/v2", "", nil, "whole number from 1"},
		{"POST /v1/validate", "", nil, "no file"},
	} {
		backend := new(fakeBackend)
		status, answer := exchange(t, serve(t, backend), c.line, c.body)
		if !reflect.DeepEqual(backend.called(), c.call) || !strings.Contains(answer, c.says) || (status == http.StatusOK) != (c.call != nil) {
			t.Errorf("%s called %v and gave %d %s", c.line, backend.called(), status, answer)
		}
	}
}
