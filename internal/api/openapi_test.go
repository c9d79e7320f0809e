package api

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/access"
)

// node/openapi_test.go validates the document, and holds a real peer to it.

func eachRoute(visit func(route)) {
	for _, section := range (&server{backend: &fakeBackend{}, gate: gate{keyring: &access.Keyring{}}}).table() {
		for _, route := range section.routes {
			visit(route)
		}
	}
}

func TestEverythingIsDescribed(t *testing.T) {
	types, lines := newSchemas(), map[string]bool{}
	eachRoute(func(r route) {
		if r.id == "" || r.summary == "" || r.answers == "" || slices.ContainsFunc(r.params, func(p param) bool { return p.about == "" }) {
			t.Errorf("%s lacks an id, a summary, or words for its answer or a parameter", r.line)
		}
		if lines[r.line] {
			t.Errorf("%s is in the table twice", r.line)
		}
		lines[r.line] = true
		r.describe("", types)
	})
	for name, schema := range types.described {
		for key, property := range schema["properties"].(object) {
			if property.(object)["description"] == "" {
				t.Errorf("the field %s of %s has no doc tag", key, name)
			}
		}
	}
	status := types.described["Instance"]["properties"].(object)["status"].(object)
	if !slices.Equal(status["enum"].([]string), Statuses()) {
		t.Errorf("the statuses in the document are %v", status["enum"])
	}
}

func TestHandlersReadTheParametersThatAreDescribed(t *testing.T) {
	eachRoute(func(r route) {
		if r.handle == nil {
			return
		}
		try := func(query string) (*request, string) {
			request := newRequest(httptest.NewRequest(http.MethodGet, "/?"+query, nil))
			_, err := r.handle(request)
			return request, fmt.Sprint(err)
		}
		var described []string
		for _, p := range r.params {
			if r.place(p) != "query" {
				continue
			}
			described = append(described, p.name)
			free := p.schema["type"] == "string" && p.schema["enum"] == nil && !strings.Contains(p.about, "A duration")
			if _, refusal := try(p.name + "=rubbish"); strings.Contains(refusal, "rubbish") == free {
				t.Errorf("%s: %s is described as %v, but any text gives: %s", r.line, p.name, p.schema, refusal)
			}
		}
		request, _ := try("")
		if slices.Sort(described); !slices.Equal(described, slices.Sorted(slices.Values(request.known))) {
			t.Errorf("%s reads %v, but describes %v", r.line, request.known, described)
		}
	})
}
