package locks

import (
	"container/list"
	"maps"
	"slices"

	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// maxVerdicts bounds one Reply.
const maxVerdicts = 4096

// Table says who holds each name and who waits for it.
type Table struct {
	homes  map[wire.Seat]*home
	owners map[string]*owner
	names  map[string]*name
	ages   uint64
	era    uint64
}

type home struct {
	Mark     uint64    `cbor:"1,keyasint,omitempty"`
	Given    uint64    `cbor:"2,keyasint,omitempty"` // the number of the last verdict
	Verdicts []Verdict `cbor:"3,keyasint,omitempty"`
	Era      uint64    `cbor:"4,keyasint,omitempty"` // the table's, unless it owes a Statement
	waiting  int
}

type owner struct {
	id      string
	seat    wire.Seat
	age     uint64 // lower is older
	pivoted bool
	held    []*name
	waits   []*wait
}

type name struct {
	text    string
	holders btree.Map[string, *owner]
	written bool      // by its one holder
	queue   list.List // of *place
	writers int       // in the queue
}

// wait is an Acquire that has not been granted. It has a place in the queue of each of its names.
type wait struct {
	owner  *owner
	ticket uint64
	places []*place
}

type place struct {
	wait    *wait
	name    *name
	write   bool
	element *list.Element
}

// New returns an empty table.
func New() *Table {
	return &Table{homes: map[wire.Seat]*home{}, owners: map[string]*owner{}, names: map[string]*name{}}
}

// Empty reports whether the table knows of no owner and no name.
func (t *Table) Empty() bool { return len(t.owners)+len(t.names) == 0 }

// Apply takes the requests of an exchange that are new.
func (t *Table) Apply(x Exchange) Reply {
	h := t.home(x.Seat)
	h.Verdicts = h.after(x.Heard)
	for _, r := range x.Requests {
		if s := r.Statement; h.Era != t.era && s != nil && s.Era == t.era {
			h.Era, h.Mark, h.Given, h.Verdicts = t.era, r.Number-1, s.Heard, nil
		}
		if h.Era == t.era && r.Number == h.Mark+1 {
			h.Mark++
			t.take(x.Seat, r)
		}
	}
	reply := t.Peek(x.Seat, x.Heard)
	if reply.Restate && len(x.Requests) > 0 {
		reply.Mark = x.Requests[len(x.Requests)-1].Number // so that the statement's turn comes
	}
	return reply
}

// Peek returns what the table has for a home that has heard so many verdicts, and changes nothing.
func (t *Table) Peek(seat wire.Seat, heard uint64) Reply {
	h := t.homes[seat]
	if h == nil || h.Era != t.era {
		return Reply{Era: t.era, Restate: t.era != 0}
	}
	verdicts := h.after(heard)
	return Reply{
		Mark: h.Mark, Verdicts: slices.Clone(verdicts[:min(len(verdicts), maxVerdicts)]),
		More: h.waiting > 0 || len(verdicts) > maxVerdicts, Era: t.era,
	}
}

func (h *home) after(heard uint64) []Verdict {
	unheard := min(h.Given-min(heard, h.Given), uint64(len(h.Verdicts)))
	return h.Verdicts[uint64(len(h.Verdicts))-unheard:]
}

func (t *Table) home(seat wire.Seat) *home {
	if t.homes[seat] == nil {
		t.homes[seat] = &home{}
	}
	return t.homes[seat]
}

func (t *Table) name(text string) *name {
	if t.names[text] == nil {
		t.names[text] = &name{text: text}
	}
	return t.names[text]
}

func (t *Table) take(seat wire.Seat, r Request) {
	o := t.owners[r.Owner]
	switch {
	case r.Kind == Acquire:
		if o == nil {
			t.ages++
			o = &owner{id: r.Owner, seat: seat, age: t.ages}
			t.owners[o.id] = o
		}
		o.pivoted = o.pivoted || r.Pivoted
		t.acquire(o, r)
	case r.Statement != nil:
		t.clear(seat, r.Statement.Owners)
	case o == nil:
	case r.Kind == Withdraw:
		if i := slices.IndexFunc(o.waits, func(w *wait) bool { return w.ticket == r.Ticket }); i >= 0 {
			t.promote(t.dequeue(o.waits[i]))
		}
	default:
		t.promote(t.vacate(o))
		if r.Kind == Release {
			delete(t.owners, o.id)
		}
	}
}

func (t *Table) acquire(o *owner, r Request) {
	writes := map[string]bool{}
	for _, text := range r.Names.Reads {
		writes[text] = false
	}
	for _, text := range r.Names.Writes {
		writes[text] = true
	}
	w := &wait{owner: o, ticket: r.Number}
	for _, text := range slices.Sorted(maps.Keys(writes)) {
		if n := t.name(text); !n.heldBy(o) || writes[text] && !n.written {
			n.enqueue(w, writes[text])
		}
	}
	o.waits = append(o.waits, w)
	t.home(o.seat).waiting++
	if !w.blocked() {
		t.grant(w)
	}
	t.breakDeadlocks(o)
}

func (n *name) heldBy(o *owner) bool {
	_, held := n.holders.Get(o.id)
	return held
}

// enqueue is first come, first served, but an owner never queues behind those that wait for it here.
func (n *name) enqueue(w *wait, write bool) {
	p := &place{wait: w, name: n, write: write}
	if own := n.placeOf(w.owner); own != nil {
		p.element = n.queue.InsertAfter(p, own.element)
	} else if n.heldBy(w.owner) {
		p.element = n.queue.PushFront(p)
	} else {
		p.element = n.queue.PushBack(p)
	}
	if write {
		n.writers++
	}
	w.places = append(w.places, p)
}

func (n *name) placeOf(o *owner) *place {
	if n.queue.Len() == 0 {
		return nil
	}
	for _, w := range slices.Backward(o.waits) {
		for _, p := range w.places {
			if p.name == n {
				return p
			}
		}
	}
	return nil
}

// conflicts reports whether another place in the same queue, which is ahead, holds this one up.
func (p *place) conflicts(ahead *place) bool {
	return (p.write || ahead.write) && ahead.wait.owner != p.wait.owner
}

// rivals yields the holders that the place waits for.
func (p *place) rivals(yield func(*owner) bool) {
	if p.write || p.name.written {
		p.name.holders.Scan(func(_ string, holder *owner) bool { return holder == p.wait.owner || yield(holder) })
	}
}

func (w *wait) blocked() bool { return slices.ContainsFunc(w.places, (*place).blocked) }

func (p *place) blocked() bool {
	for range p.rivals {
		return true
	}
	for e := p.name.queue.Front(); e != p.element && p.name.writers > 0; e = e.Next() {
		if p.conflicts(e.Value.(*place)) {
			return true
		}
	}
	return false
}

func (t *Table) grant(w *wait) {
	t.dequeue(w)
	for _, p := range w.places {
		p.name.hold(w.owner, p.write)
	}
	t.tell(w.owner, Verdict{Tickets: []uint64{w.ticket}})
}

func (n *name) hold(o *owner, write bool) {
	if _, held := n.holders.Set(o.id, o); !held {
		o.held = append(o.held, n)
	}
	n.written = n.written || write
}

func (t *Table) tell(o *owner, v Verdict) {
	h := t.home(o.seat)
	h.Given++
	v.Number, v.Owner = h.Given, o.id
	h.Verdicts = append(h.Verdicts, v)
}

// dequeue ends a wait, and returns the names that it was queued for.
func (t *Table) dequeue(w *wait) (names []*name) {
	for _, p := range w.places {
		if p.name.queue.Remove(p.element); p.write {
			p.name.writers--
		}
		names = append(names, p.name)
	}
	i := slices.Index(w.owner.waits, w)
	w.owner.waits = slices.Delete(w.owner.waits, i, i+1)
	t.home(w.owner.seat).waiting--
	return names
}

func (t *Table) dequeueAll(o *owner) (names []*name) {
	for len(o.waits) > 0 {
		names = append(names, t.dequeue(o.waits[0])...)
	}
	return names
}

// vacate takes an owner off all its names, and returns them.
func (t *Table) vacate(o *owner) []*name {
	for _, n := range o.held {
		n.holders.Delete(o.id)
		n.written = false
	}
	freed := append(t.dequeueAll(o), o.held...)
	o.held = nil
	return freed
}

// promote grants what can be granted now that something has left these names, and forgets those
// that nobody uses. The order is that of the names' text, so it is the same after a snapshot.
func (t *Table) promote(names []*name) {
	slices.SortFunc(names, byText)
	for _, n := range slices.Compact(names) {
		var writer *owner // once one is ahead or holds it, only its own waits can pass
		if n.written {
			_, writer, _ = n.holders.Min()
		}
		for e := n.queue.Front(); e != nil; {
			p := e.Value.(*place)
			if writer != nil && writer != p.wait.owner {
				break
			}
			if e = e.Next(); !p.wait.blocked() {
				t.grant(p.wait)
			}
			if p.write {
				writer = p.wait.owner
			}
		}
		if n.holders.Len() == 0 && n.queue.Len() == 0 {
			delete(t.names, n.text)
		}
	}
}
