package node

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// sources has the feed of each trigger whose source is running.
type sources struct {
	mu    sync.Mutex
	feeds map[string]*feed
}

// startSources runs the registered triggers' sources that are not running.
func (p *peer) startSources() {
	p.sources.mu.Lock()
	defer p.sources.mu.Unlock()
	for _, t := range p.registry.triggers.sorted() {
		if p.sources.feeds[t.Name] != nil || p.draining.Load() || p.leaving() {
			continue
		}
		ctx, cancel := context.WithCancel(p.life)
		f := &feed{peer: p, trigger: t.Name, cancel: cancel, done: make(chan struct{})}
		given := f.forSource(t)
		p.sources.feeds[t.Name] = f
		go func() {
			defer close(f.done)
			t.Run(ctx, given)
		}()
	}
}

// stop returns once the triggers' sources have committed all that they will.
func (s *sources) stop(triggers []string) {
	for _, trigger := range triggers {
		if f := s.feed(trigger); f != nil {
			f.cancel()
			<-f.done
			s.mu.Lock()
			delete(s.feeds, trigger)
			s.mu.Unlock()
		}
	}
}

// cancelAll does not wait, since a source may hang on a disk that is gone. What it emits too late is refused.
func (s *sources) cancelAll() {
	s.mu.Lock()
	feeds := slices.Collect(maps.Values(s.feeds))
	s.mu.Unlock()
	for _, f := range feeds {
		f.cancel()
	}
}

func (s *sources) feed(trigger string) *feed {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.feeds[trigger]
}

// feed implements trigger.Feed.
type feed struct {
	peer     *peer
	trigger  string
	cancel   context.CancelFunc
	done     chan struct{}
	placed   chan struct{} // if not nil, closed once the source will see all that happens later
	unplaced error         // set before that, if a changes source could not fix its position

	mu                sync.Mutex
	position, problem string
}

func (f *feed) Position(visit func(key string, value []byte)) error {
	return f.peer.peek(f.peer.plainSeat(), func(r kv.Reader) {
		for key, value := range engine.Position(r, f.trigger, "") {
			visit(key, value)
		}
	})
}

func (f *feed) Emit(events []json.RawMessage, position []kv.Write) ([]string, error) {
	return f.emit(events, position, "")
}

// emit outlasts its source's context, so that the next source of this trigger finds the position final.
func (f *feed) emit(events []json.RawMessage, position []kv.Write, traceparent string) ([]string, error) {
	if err := f.peer.admit(); err != nil {
		return nil, err
	}
	if f.peer.draining.Load() {
		return nil, errStopping
	}
	var ids []string
	switch err := f.peer.do(f.peer.life, f.peer.plainSeat(), func(e *engine.Engine) { ids = e.Observe(f.trigger, events, position, traceparent) }); {
	case refusedAs(err, codeAbsent):
		return nil, errStopping
	case err != nil:
		return nil, err
	}
	return ids, nil
}

func (f *feed) Describe(position string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.position = position
}

func (f *feed) Report(problem error) {
	text := ""
	if problem != nil {
		text = problem.Error()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if text != "" && text != f.problem {
		f.peer.log.Warn("a trigger's source is hindered", "trigger", f.trigger, "error", text)
	}
	f.problem = text
}

func (f *feed) DataDir() string { return f.peer.config.DataDir }

func (f *feed) status() (position, problem string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.position, f.problem
}
