package main

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

// absentHome is a peer that cannot reach an instance's home the first two times.
type absentHome struct {
	*api.Client // for the methods that a watch never calls
	looks       atomic.Int32
}

func (b *absentHome) Inspect(context.Context, string, api.InspectOptions) (api.Instance, error) {
	if b.looks.Add(1) <= 2 {
		return api.Instance{}, api.Errorf(api.CodeUnavailable, "its home is away")
	}
	return api.Instance{ID: "abc", Status: api.Completed, Output: json.RawMessage("1.10")}, nil
}

func TestAWatchWaitsForTheHome(t *testing.T) {
	server := httptest.NewServer(api.NewHandler(&absentHome{}, "token", &access.Keyring{}, hclog.NewNullLogger()))
	defer server.Close()
	var out, log strings.Builder
	w := watcher{
		app:    &app{out: render.Printer{Out: &out}, log: render.Printer{Out: &log}},
		client: api.NewClient(api.Endpoint{URL: server.URL, Token: "token"}),
		id:     "a",
	}
	if err := w.watch(t.Context()); err != nil || out.String() != "1.10\n" || strings.Count(log.String(), "its home is away") != 1 {
		t.Errorf("error %v, stdout %q, stderr %q", err, out.String(), log.String())
	}
}
