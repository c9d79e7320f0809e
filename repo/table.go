package repo

import (
	"sync"
	"sync/atomic"
)

// idleSweeps is how many sweeps a demand outlasts with nobody asking.
const idleSweeps = 5

// table holds decoded answers by name for the engine's hot path, and notes what was asked for in vain.
type table[T any] struct {
	demand chan<- struct{} // told of a new demand
	sticky bool            // any question is a demand, not only one that had no answer

	mu   sync.RWMutex
	rows map[string]*row[T]
}

type row[T any] struct {
	value    T
	known    bool
	demanded atomic.Bool  // it stays subscribed even if nothing else selects it
	idle     atomic.Int32 // sweeps since it was last asked for
}

func newTable[T any](demand chan<- struct{}, sticky bool) *table[T] {
	return &table[T]{demand: demand, sticky: sticky, rows: map[string]*row[T]{}}
}

// ask returns what is held, and demands what is not.
func (t *table[T]) ask(name string) (value T, known bool) {
	t.mu.RLock()
	row := t.rows[name]
	if row != nil {
		value, known = row.value, row.known
	}
	t.mu.RUnlock()
	switch {
	case len(name) > maxName:
		return value, true // nothing can have this name
	case row == nil || t.sticky && !row.demanded.Load():
		t.insist(name)
	case row.idle.Load() != 0:
		row.idle.Store(0)
	}
	return value, known
}

func (t *table[T]) insist(name string) {
	t.mu.Lock()
	t.row(name).demanded.Store(true)
	t.mu.Unlock()
	select {
	case t.demand <- struct{}{}:
	default:
	}
}

// peek is ask without the demand.
func (t *table[T]) peek(name string) (value T, known bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	if row := t.rows[name]; row != nil {
		return row.value, row.known
	}
	return value, false
}

func (t *table[T]) set(name string, value T, known bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	row := t.row(name)
	row.value, row.known = value, known
}

// row needs t.mu.
func (t *table[T]) row(name string) *row[T] {
	if t.rows[name] == nil {
		t.rows[name] = new(row[T])
	}
	return t.rows[name]
}

func (t *table[T]) remove(name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.rows, name)
}

// known returns the rows that have an answer.
func (t *table[T]) known() map[string]T {
	t.mu.RLock()
	defer t.mu.RUnlock()
	values := map[string]T{}
	for name, row := range t.rows {
		if row.known {
			values[name] = row.value
		}
	}
	return values
}

func (t *table[T]) demanded() []string {
	t.mu.RLock()
	defer t.mu.RUnlock()
	var names []string
	for name, row := range t.rows {
		if row.demanded.Load() {
			names = append(names, name)
		}
	}
	return names
}

// sweep ends the demands that have long been idle, except for the values that last.
func (t *table[T]) sweep(lasts func(T) bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	for _, row := range t.rows {
		if row.demanded.Load() && !lasts(row.value) && row.idle.Add(1) > idleSweeps {
			row.demanded.Store(false)
			row.idle.Store(0)
		}
	}
}
