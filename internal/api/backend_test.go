package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/access"
)

const testToken = "open-sesame"

// fakeBackend records its last call, and answers with zero values, an echo of the input, or err.
type fakeBackend struct {
	mu   sync.Mutex
	last []any
	err  error
}

func (f *fakeBackend) record(call ...any) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.last = call
	return f.err
}

func (f *fakeBackend) called() []any {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.last
}

func (f *fakeBackend) Peers(context.Context) (Peers, error) {
	return Peers{Peers: []Peer{{Name: "a"}}}, f.record("Peers")
}

func (f *fakeBackend) Activity(context.Context) (Activity, error) {
	return Activity{Peers: []PeerActivity{{}}}, f.record("Activity")
}

func (f *fakeBackend) Invite(_ context.Context, ttl time.Duration) (Ticket, error) {
	return Ticket{}, f.record("Invite", ttl)
}

func (f *fakeBackend) Replica(context.Context) (Replica, error) {
	return Replica{Fragments: []Fragment{{}}, Providers: map[string][]string{"s": nil}}, f.record("Replica")
}

func (f *fakeBackend) Register(_ context.Context, files []File) (Registered, error) {
	return Registered{}, f.record("Register", files)
}

func (f *fakeBackend) Locks(_ context.Context, prefix string) (Locks, error) {
	return Locks{Locks: []Lock{{}}}, f.record("Locks", prefix)
}

func (f *fakeBackend) Unregister(_ context.Context, name string) error {
	return f.record("Unregister", name)
}

func (f *fakeBackend) Services(context.Context) (Services, error) {
	return Services{Services: []Service{{}, {Providers: []Provider{{}}}}}, f.record("Services")
}

func (f *fakeBackend) Triggers(context.Context) (Triggers, error) {
	return Triggers{}, f.record("Triggers")
}

func (f *fakeBackend) Deploy(_ context.Context, files []File) (Deployment, error) {
	return Deployment{}, f.record("Deploy", files)
}

func (f *fakeBackend) Undeploy(_ context.Context, process string) error {
	return f.record("Undeploy", process)
}

func (f *fakeBackend) Processes(context.Context) (Processes, error) {
	return Processes{Processes: []Process{{}}}, f.record("Processes")
}

func (f *fakeBackend) Start(_ context.Context, request StartRequest, wait time.Duration) (Instance, error) {
	return Instance{Output: request.Input}, f.record("Start", request, wait)
}

func (f *fakeBackend) Inspect(_ context.Context, id string, options InspectOptions) (Instance, error) {
	return Instance{}, f.record("Inspect", id, options)
}

func (f *fakeBackend) Instances(_ context.Context, filter Filter) (Instances, error) {
	return Instances{}, f.record("Instances", filter)
}

func (f *fakeBackend) Signal(_ context.Context, id, name, key string, payload json.RawMessage) (Receipt, error) {
	return Receipt{}, f.record("Signal", id, name, key, payload)
}

func (f *fakeBackend) Cancel(_ context.Context, id string, force bool) (Receipt, error) {
	return Receipt{}, f.record("Cancel", id, force)
}

func (f *fakeBackend) Retry(_ context.Context, id string, skip bool, output json.RawMessage) (Receipt, error) {
	return Receipt{}, f.record("Retry", id, skip, output)
}

func serve(t testing.TB, backend Backend) Endpoint {
	server := httptest.NewServer(NewHandler(backend, testToken, &access.Keyring{}, hclog.NewNullLogger()))
	t.Cleanup(server.Close)
	return Endpoint{URL: server.URL, Token: testToken}
}

// exchange sends "METHOD /path" with a body, and insists on an answer in JSON.
func exchange(t *testing.T, endpoint Endpoint, line, body string) (int, string) {
	t.Helper()
	method, target, _ := strings.Cut(line, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, endpoint.URL+target, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+endpoint.Token)
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || !json.Valid(answer) || response.Header.Get("Content-Type") != "application/json" {
		t.Fatalf("%s: the answer is not JSON: %q, %v", line, answer, err)
	}
	return response.StatusCode, string(answer)
}
