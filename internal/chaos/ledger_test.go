//go:build linux

package chaos

import (
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"
)

const (
	// ledgerAddress is on each machine's loopback, which no fault touches: a peer that is cut off can still do harm.
	ledgerAddress = "127.0.0.1:8080"
	// answerDelay lies between an effect and its answer, so that faults find calls under way.
	answerDelay = 100 * time.Millisecond
)

// request is one that reached the ledger, and what came of it.
type request struct {
	Transfer int
	Leg      string
	Account  string
	Amount   int
	Doomed   bool

	Instance, Peer, Key, Undoes string

	At      time.Time
	Moved   int // what it added to the account
	Refused bool
}

// ledger is the bank. It treats repeats and late calls as docs/guarantees.md asks of a service.
type ledger struct {
	mu       sync.Mutex
	requests []request
	balances map[string]int
	done     map[string]request // by key
	undone   map[string]bool
	gate     chan struct{} // if not nil, answers wait for it
}

func newLedger() *ledger {
	return &ledger{balances: map[string]int{}, done: map[string]request{}, undone: map[string]bool{}}
}

func (l *ledger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var asked request
	if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	asked.Instance, asked.Peer = r.Header.Get("Osiris-Instance"), r.Header.Get("Osiris-Peer")
	asked.Key, asked.Undoes = r.Header.Get("Idempotency-Key"), r.Header.Get("Osiris-Undoes")
	refused := l.book(asked)
	time.Sleep(answerDelay)
	l.mu.Lock()
	gate := l.gate
	l.mu.Unlock()
	if gate != nil {
		select {
		case <-gate:
		case <-r.Context().Done():
		}
	}
	if refused {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusUnprocessableEntity)
		_, _ = io.WriteString(w, `{"error": {"code": "refused", "message": "the bank refuses"}}`) // the peer may be dead by now
	}
}

func (l *ledger) book(r request) (refused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, repeated := l.done[r.Key]
	switch {
	case r.Undoes != "":
		if !l.undone[r.Undoes] {
			r.Account, r.Moved = l.done[r.Undoes].Account, -l.done[r.Undoes].Moved
		}
		l.undone[r.Undoes] = true
	case r.Leg == "check":
		r.Refused = r.Doomed
	case !repeated && !l.undone[r.Key]:
		r.Moved = r.Amount
		l.done[r.Key] = r
	}
	r.At = time.Now()
	l.balances[r.Account] += r.Moved
	l.requests = append(l.requests, r)
	return r.Refused
}

// hold keeps all answers back until release is called.
func (l *ledger) hold() (release func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	gate := make(chan struct{})
	l.gate = gate
	return func() { close(gate) }
}

// books returns the requests in order of arrival, and the balances, which began at zero.
func (l *ledger) books() ([]request, map[string]int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.requests), maps.Clone(l.balances)
}
