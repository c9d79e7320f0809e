package trigger

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

var must = testbed.Must

// memoryFeed keeps what a source tells it.
type memoryFeed struct {
	dataDir string

	mu                   sync.Mutex
	position             map[string][]byte
	events               []json.RawMessage
	description, problem string
}

func newFeed() *memoryFeed { return &memoryFeed{position: map[string][]byte{}} }

func (f *memoryFeed) Position(visit func(string, []byte)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(f.position)) {
		visit(key, f.position[key])
	}
	return nil
}

func (f *memoryFeed) Emit(events []json.RawMessage, position []kv.Write) (ids []string, _ error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, w := range position {
		if f.position[w.Key] = w.Value; w.Value == nil {
			delete(f.position, w.Key)
		}
	}
	for _, event := range events {
		f.events = append(f.events, event)
		ids = append(ids, fmt.Sprint(len(f.events)))
	}
	return ids, nil
}

func (f *memoryFeed) Describe(position string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.description = position
}

func (f *memoryFeed) Report(problem error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.problem = fmt.Sprint(problem)
}

func (f *memoryFeed) DataDir() string { return f.dataDir }

func (f *memoryFeed) await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	testbed.Eventually(t, what, func() bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return holds()
	})
}

func (f *memoryFeed) awaitProblem(t *testing.T, words string) {
	t.Helper()
	f.await(t, "the source reports "+words, func() bool { return strings.Contains(f.problem, words) })
}

func (f *memoryFeed) run(t *testing.T, trigger *Trigger) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { trigger.Run(ctx, f) })
	t.Cleanup(running.Wait)
	return func() {
		cancel()
		running.Wait()
	}
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
}
