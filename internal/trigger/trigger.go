// Package trigger decodes trigger blocks, and runs the sources of their events.
//
// A source only observes. The engine evaluates a trigger's expressions, and stores each event in the
// same commit as the source's new position, so a source that resumes from its position neither
// repeats nor misses one.
package trigger

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/source"
)

// retryEvery is the pause before a source that has failed runs again.
const retryEvery = time.Second

// Trigger is one trigger block. It does not change once decoded.
type Trigger struct {
	engine.Trigger
	Kind   string // the type of its source's block
	Source Source
	Stored source.Stored
}

// Source is where a trigger's events come from. What must outlast a Run belongs in its position.
type Source interface {
	// Check is called on the peer, before the trigger is registered. An error refuses it.
	Check() (warning string, err error)
	// Run resumes from the feed's position, and emits events until ctx ends. An error is shown, and
	// Run is called again.
	Run(ctx context.Context, feed Feed) error
}

// Receiver is a Source whose events arrive as HTTP requests.
type Receiver interface {
	// Receive returns the id of the request's instance once that is durable, or "" if it gets none.
	Receive(r *http.Request, feed Feed) (id string, err error)
}

// Feed is a source's connection to its peer.
type Feed interface {
	// Position visits the source's stored keys in order. A value is valid only during its visit.
	Position(visit func(key string, value []byte)) error
	// Emit makes events and changes to the position durable in one commit, and returns the ids of the
	// events' instances. It fails if the peer has stopped, or takes no new work.
	Emit(events []json.RawMessage, position []kv.Write) (ids []string, err error)
	// Describe says in words where the source stands.
	Describe(position string)
	// Report says what hinders the source, until the next call. Nil is nothing.
	Report(problem error)
	// DataDir returns the peer's data folder.
	DataDir() string
}

// Run keeps the trigger's source running until ctx ends.
func (t *Trigger) Run(ctx context.Context, feed Feed) {
	for {
		if err := t.Source.Run(ctx, feed); ctx.Err() == nil {
			feed.Report(err)
		}
		if !pause(ctx, retryEvery) {
			return
		}
	}
}

// pause reports false if ctx ends first.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
