package node

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	allAttempts = math.MaxInt32
	// recentEntries is how much of the journal's end is sent in any case, to tell where tokens went.
	recentEntries = 64
	// traceValues bounds the inputs and outputs in one peer's answer. Older attempts go without.
	traceValues = 64 << 20
	// diskPatience is how long a trace waits for a commit, which on a full disk has no end.
	diskPatience = 5 * time.Second
)

type traceRequest struct {
	IDs      []string `cbor:"1,keyasint"`
	Live     bool     `cbor:"2,keyasint,omitempty"` // describe the tokens too
	Attempts int      `cbor:"3,keyasint,omitempty"` // how many, from the newest
	Values   bool     `cbor:"4,keyasint,omitempty"`
	Owner    bool     `cbor:"5,keyasint,omitempty"`
	Call     string   `cbor:"6,keyasint,omitempty"` // only the attempts with this key are wanted
	Actions  int      `cbor:"7,keyasint,omitempty"` // how many, from the newest
}

func (r traceRequest) wants(a *engine.Attempt) bool {
	return a != nil && (r.Call == "" || r.Call == a.Key)
}

// trace is what one seat knows of an instance.
type trace struct {
	Holdings []engine.Holding `cbor:"1,keyasint,omitempty"`
	More     bool             `cbor:"2,keyasint,omitempty"` // it holds further tokens
	Entries  []*engine.Entry  `cbor:"3,keyasint,omitempty"` // running attempts too
	Reached  []wire.Seat      `cbor:"4,keyasint,omitempty"` // seats that it handed tokens to
	Owner    string           `cbor:"5,keyasint,omitempty"` // from the home: in whose name it has asked for names
	Actions  []engine.Action  `cbor:"6,keyasint,omitempty"`
}

func (p *peer) serveTrace(ctx context.Context, s *hosted, request traceRequest) ([]trace, error) {
	traces := make([]trace, len(request.IDs))
	running := make([][]engine.Entry, len(request.IDs))
	if request.Live {
		patience := diskPatience
		if s.seat.Mirrored() {
			patience = standbyPatience
		}
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		err := p.do(ctx, s.seat, func(e *engine.Engine) {
			for i, id := range request.IDs {
				traces[i].Holdings, running[i], traces[i].More = e.Holdings(id)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	err := p.peek(s.seat, func(store kv.Reader) {
		for i, id := range request.IDs {
			if request.Owner && request.Live {
				traces[i].Owner = ownerOfNames(store, id)
			}
			traces[i].Actions = engine.Actions(store, id, request.Actions)
			s.noteStall(traces[i].Holdings)
			traces[i].readJournal(store, id, request, running[i])
		}
	})
	return traces, err
}

func (t *trace) readJournal(store kv.Reader, id string, request traceRequest, running []engine.Entry) {
	type place struct {
		hop    uint64
		branch string
	}
	attempts, size, ended := 0, 0, map[place]bool{}
	add := func(entry *engine.Entry) {
		if a := entry.Attempt; a != nil {
			if request.wants(a) {
				size += len(a.Input) + len(a.Output)
			}
			if !request.Values || !request.wants(a) || size > traceValues {
				a.Input, a.Output = nil, nil
			}
		}
		t.Entries = append(t.Entries, entry)
	}
	for entry := range engine.Journal(store, id) {
		recent := len(t.Entries) < recentEntries
		if !recent && attempts >= request.Attempts {
			break
		}
		if request.wants(entry.Attempt) {
			attempts++
		}
		if entry.Attempt != nil {
			ended[place{entry.Hop, entry.Branch}] = true
		}
		if entry.Handoff != nil && !slices.Contains(t.Reached, entry.Handoff.To) {
			t.Reached = append(t.Reached, entry.Handoff.To)
		}
		if recent || request.wants(entry.Attempt) {
			add(entry)
		}
	}
	for i := range running {
		if entry := &running[i]; !ended[place{entry.Hop, entry.Branch}] { // it may have ended since
			add(entry)
		}
	}
}
