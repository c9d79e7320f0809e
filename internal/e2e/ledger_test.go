//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// entry is one request that reached a service.
type entry struct {
	service, instance, step, peer, key, attempt, undoes, input string
}

// ledger provides every service. Each answers with its input, but "refuse" fails for good.
type ledger struct {
	t      *testing.T
	server *httptest.Server

	mu      sync.Mutex
	entries []entry
	gates   map[string]chan struct{}
	delay   time.Duration
}

func newLedger(t *testing.T) *ledger {
	l := &ledger{t: t, gates: map[string]chan struct{}{}}
	l.server = httptest.NewServer(l)
	t.Cleanup(l.server.Close)
	return l
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil || !json.Valid(body) { // the peer died while sending
		return
	}
	e := entry{
		service: strings.TrimPrefix(r.URL.Path, "/"), input: strings.TrimSpace(string(body)),
		instance: r.Header.Get("Osiris-Instance"), step: r.Header.Get("Osiris-Step"), peer: r.Header.Get("Osiris-Peer"),
		key: r.Header.Get("Idempotency-Key"), attempt: r.Header.Get("Osiris-Attempt"), undoes: r.Header.Get("Osiris-Undoes"),
	}
	l.mu.Lock()
	l.entries = append(l.entries, e)
	gate, delay := l.gates[e.service], l.delay
	l.mu.Unlock()
	time.Sleep(delay)
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
		}
	}
	w.Header().Set("Content-Type", "application/json")
	if e.service == "refuse" {
		w.WriteHeader(http.StatusUnprocessableEntity)
		body = []byte(`{"error": {"code": "refused", "message": "this service always refuses"}}`)
	}
	_, _ = w.Write(body) // the peer may be dead by now
}

// slowDown makes every request take some time.
func (l *ledger) slowDown(delay time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.delay = delay
}

// hold keeps the answers of a service back until release is called.
func (l *ledger) hold(service string) (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gate := make(chan struct{})
	l.gates[service] = gate
	return func() { close(gate) }
}

// where returns the matching requests in order of arrival.
func (l *ledger) where(match func(entry) bool) []entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.entries), func(e entry) bool { return !match(e) })
}

func (l *ledger) calls(service string) []entry {
	return l.where(func(e entry) bool { return e.service == service })
}

// await returns the requests to a service once there are at least n.
func (l *ledger) await(service string, n int) []entry {
	l.t.Helper()
	testbed.Eventually(l.t, fmt.Sprintf("%s has had %d requests", service, n), func() bool { return len(l.calls(service)) >= n })
	return l.calls(service)
}

// block returns the service block for one of the ledger's services.
func (l *ledger) block(service string, concurrency int) string {
	return fmt.Sprintf("service %q {\n concurrency = %d\n timeout = \"10m\"\n http { url = %q }\n}\n",
		service, concurrency, l.server.URL+"/"+service)
}
