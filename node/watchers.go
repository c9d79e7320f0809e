package node

import (
	"slices"
	"sync"
)

// watchers lets goroutines wait for news about a name. The zero value is ready.
type watchers[T any] struct {
	mu       sync.Mutex
	channels map[string][]chan T
}

// add has the next news sent to a channel, which must have room for one.
func (w *watchers[T]) add(name string, channel chan T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.channels == nil {
		w.channels = map[string][]chan T{}
	}
	w.channels[name] = append(w.channels[name], channel)
}

// watch is add, on a new channel.
func (w *watchers[T]) watch(name string) chan T {
	channel := make(chan T, 1)
	w.add(name, channel)
	return channel
}

func (w *watchers[T]) remove(name string, channel chan T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if left := slices.DeleteFunc(w.channels[name], func(c chan T) bool { return c == channel }); len(left) > 0 {
		w.channels[name] = left
	} else {
		delete(w.channels, name)
	}
}

func (w *watchers[T]) notify(name string, news T) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, channel := range w.channels[name] {
		channel <- news
	}
	delete(w.channels, name)
}
