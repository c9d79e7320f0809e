package engine

import (
	"container/heap"
	"encoding/binary"
	"math"
	"time"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

const (
	never = math.MaxInt64
	// timerBatch is the size of a batch at which timers wait for the next.
	timerBatch = 512 << 10
)

// Tick sets the clock, and does some of what is due. If more is due, Deadline says so.
func (g *Group) Tick(now time.Time) {
	g.steady, g.now = g.steady.Add(max(0, now.Sub(g.now))), now
	for _, e := range g.engines {
		e.fuel = turnFuel
	}
	// An alarm that is set meanwhile waits for the next Tick, even if it is due.
	for set := g.alarmsSet; len(g.alarms) > 0 && g.alarms[0].at <= g.steady.UnixNano() && g.alarms[0].order <= set; {
		switch a := heap.Pop(&g.alarms).(alarm); {
		case a.engine == nil:
			a.ring()
		case !a.engine.closed:
			a.ring()
			a.engine.drain()
		}
	}
	for _, e := range g.engines {
		if e.rescan(); e.timerDue() <= now.UnixNano() {
			e.fireTimers()
		}
	}
}

// Deadline returns when Tick is next needed, if ever.
func (g *Group) Deadline() (time.Time, bool) {
	at := int64(never)
	if len(g.alarms) > 0 {
		at = flow.After(g.now, time.Duration(max(0, g.alarms[0].at-g.steady.UnixNano())))
	}
	for _, e := range g.engines {
		if at = min(at, e.timerDue()); len(e.rescans) > 0 || at < g.now.UnixNano() {
			return g.now, true
		}
	}
	return time.Unix(0, at), at != never
}

// setTimer stores a timer for the work or instance with that key.
func (e *Engine) setTimer(at int64, target string) {
	key := timerKey(at, target)
	e.store.Put(key, mark)
	e.nextTimer = min(e.nextTimer, key)
}

// timerDue returns when to look for timers. They wait for the next batch while this one is large, so
// that any number of them come due in bounded memory, and hold up no other answer for long.
func (e *Engine) timerDue() int64 {
	if e.store.Bytes() >= timerBatch {
		return never
	}
	return int64(binary.BigEndian.Uint64([]byte(e.nextTimer[len(tableTimers):][:8])))
}

func (e *Engine) fireTimers() {
	due := e.keysBetween(e.nextTimer, kv.End(timerKey(e.now.UnixNano(), "")), turnEntries)
	e.fuel = turnFuel
	for _, key := range due {
		if e.fuel > 0 && e.store.Get(key) != nil { // an earlier one may have taken it back
			e.store.Delete(key)
			e.fire(key[len(tableTimers)+8:])
			e.drain()
		}
	}
	// Not from the start of the table, where the overlay would pass over all that have fired since the last commit.
	next := e.keysBetween(e.nextTimer, kv.End(tableTimers), 1)
	e.nextTimer = append(next, timerKey(never, ""))[0]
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

// after runs a function later. Unlike a timer, such an alarm does not outlive the engine, and is not
// put off when the clock is set back.
func (e *Engine) after(d time.Duration, ring func()) { e.setAlarm(e, d, ring) }

func (g *Group) setAlarm(e *Engine, d time.Duration, ring func()) {
	g.alarmsSet++
	heap.Push(&g.alarms, alarm{at: flow.After(g.steady, d), order: g.alarmsSet, engine: e, ring: ring})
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
	at     int64
	order  uint64
	engine *Engine // nil if it is the group's
	ring   func()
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
