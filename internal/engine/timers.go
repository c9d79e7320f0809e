package engine

import (
	"container/heap"
	"encoding/binary"
	"math"
	"time"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

const never = math.MaxInt64

// Tick sets the clock, and does some of what is due. If more is due, Deadline says so.
func (e *Engine) Tick(now time.Time) {
	e.now, e.fuel = now, turnFuel
	// An alarm that is set meanwhile waits for the next Tick, even if it is due.
	for set := e.alarmsSet; len(e.alarms) > 0 && e.alarms[0].at <= now.UnixNano() && e.alarms[0].order <= set; {
		heap.Pop(&e.alarms).(alarm).ring()
		e.drain()
	}
	e.rescan()
	if e.nextTimer <= now.UnixNano() {
		e.fireTimers()
	}
}

// Deadline returns when Tick is next needed, if ever.
func (e *Engine) Deadline() (time.Time, bool) {
	at := e.nextTimer
	if len(e.alarms) > 0 {
		at = min(at, e.alarms[0].at)
	}
	if len(e.rescans) > 0 || at < e.now.UnixNano() {
		return e.now, true
	}
	return time.Unix(0, at), at != never
}

// setTimer stores a timer for the work or instance with that key.
func (e *Engine) setTimer(at int64, target string) {
	e.store.Put(timerKey(at, target), mark)
	e.nextTimer = min(e.nextTimer, at)
}

func (e *Engine) fireTimers() {
	var due []string
	for key := range e.store.Ascend(tableTimers, kv.End(timerKey(e.now.UnixNano(), ""))) {
		if due = append(due, key); len(due) == turnEntries {
			break
		}
	}
	e.fuel = turnFuel
	for _, key := range due {
		if e.fuel > 0 && e.store.Get(key) != nil { // an earlier one may have taken it back
			e.store.Delete(key)
			e.fire(key[len(tableTimers)+8:])
			e.drain()
		}
	}
	e.nextTimer = never
	if key, value := kv.First(e.store, tableTimers); value != nil {
		e.nextTimer = int64(binary.BigEndian.Uint64([]byte(key[len(tableTimers):])))
	}
}

func (e *Engine) fire(target string) {
	if target[:1] == tableInstances {
		e.timeOut(target[1:])
		return
	}
	switch w := e.load(target); w.Token.Phase {
	case flow.Joining:
		e.closeJoin(w.Token.Instance, w.Token.Branch, e.loadJoin(w.Token.Instance, w.Token.Branch))
	case flow.Sleeping, flow.Listening:
		w.Token.TimeUp()
		fallthrough
	default:
		e.resume(w)
	}
}

// after runs a function later. Unlike a timer, such an alarm does not outlive the engine.
func (e *Engine) after(d time.Duration, ring func()) {
	e.alarmsSet++
	heap.Push(&e.alarms, alarm{at: flow.After(e.now, d), order: e.alarmsSet, ring: ring})
}

// once is after, unless the alarm that pending stands for is already set.
func (e *Engine) once(pending *bool, d time.Duration, ring func()) {
	if !*pending {
		*pending = true
		e.after(d, func() {
			*pending = false
			ring()
		})
	}
}

type alarm struct {
	at    int64
	order uint64
	ring  func()
}

type alarmHeap []alarm

func (h alarmHeap) Len() int      { return len(h) }
func (h alarmHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h *alarmHeap) Push(a any)   { *h = append(*h, a.(alarm)) }

func (h alarmHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].order < h[j].order
}

func (h *alarmHeap) Pop() any {
	last := len(*h) - 1
	a := (*h)[last]
	(*h)[last], *h = alarm{}, (*h)[:last]
	return a
}
