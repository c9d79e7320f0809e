package engine

import (
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// A plain seat sponsors the instances with failover that its triggers and `start` blocks begin: it
// gives each an id that names its peer's mirrored seat, and delegates it there once it may begin.
// Until the instance ends it keeps a proxy, which holds its place in its lane.

// delegation is an instance on its way to its home.
type delegation struct {
	Instance *Instance `cbor:"1,keyasint"`
	Plan     []byte    `cbor:"2,keyasint"`
	Mail     []letter  `cbor:"3,keyasint,omitempty"` // from while its event waited
}

type letter struct {
	Key   string `cbor:"1,keyasint"` // after the instance
	Value []byte `cbor:"2,keyasint"`
}

// homeFor returns the seat for a new instance of a process that nothing awaits. The process may be nil.
func (e *Engine) homeFor(p *plan.Process) wire.Seat {
	if mirror := e.mirrors[e.origin]; p != nil && p.Failover && !e.seat.Mirrored() && mirror != 0 {
		return mirror
	}
	return e.seat
}

func (e *Engine) delegate(inst *Instance) {
	home := ident.Home(inst.ID)
	if e.link(home).closed() {
		e.dropInstance(inst.ID)
		e.end(inst, api.Lost, e.loss(home))
		return
	}
	d := &delegation{Instance: inst, Plan: slices.Clone(e.store.Get(tablePlans + inst.Plan))}
	mail := scoped(tableMail, inst.ID, "")
	for _, key := range e.keys(mail, -1) {
		d.Mail = append(d.Mail, letter{Key: key[len(mail):], Value: slices.Clone(e.store.Get(key))})
		e.store.Delete(key)
	}
	e.saveInstance(&Instance{ID: inst.ID, Status: api.Running, Proxy: true, Lane: inst.Lane, EventID: inst.EventID})
	inst.Lane, inst.EventID = "", ""
	e.send(home, &message{Delegation: d}, "")
}

func (e *Engine) takeDelegation(d *delegation) error {
	inst := d.Instance
	if _, pinned := e.pins.Get(inst.Plan); !pinned {
		p, err := plan.Decode(d.Plan)
		if err != nil {
			return err
		} else if p.Hash != inst.Plan {
			return errDelegation
		}
		e.pin(p)
		e.effects.Plans = append(e.effects.Plans, p)
	}
	for _, l := range d.Mail {
		if strings.HasPrefix(l.Key, mailSignal) { // later signals get this seat's serials
			l.Key = l.Key[:len(l.Key)-8] + e.nextSerial()
		}
		e.store.Put(scoped(tableMail, inst.ID, l.Key), l.Value)
	}
	e.begin(inst, e.plan(inst.Plan))
	e.urgent = true // a webhook's sender waits for it
	return nil
}

// Delegated reports whether this seat sponsors an instance that has gone to its home, and not ended.
func (e *Engine) Delegated(id string) bool {
	_, delegated := Unseen(e.store, id)
	return delegated
}

// discharge removes the proxy of an instance that has ended at its home.
func (e *Engine) discharge(id string) {
	proxy := e.liveInstance(id)
	if proxy == nil || !proxy.Proxy {
		return
	}
	e.dropInstance(id)
	if proxy.EventID != "" { // it expires with the instance
		proxy.Status, proxy.Finished = api.Completed, e.now.UnixNano()
		e.saveEnded(proxy)
	}
	e.leaveLane(proxy)
}

// maySponsor reports whether this seat could yet send something to a mirrored seat of its origin.
func (e *Engine) maySponsor(home wire.Seat) bool {
	if p, _ := e.chart.Placement(home); e.seat.Mirrored() || !home.Mirrored() || p.Origin != e.origin {
		return false
	}
	for key := range kv.Prefixed(e.store, tableInstances) {
		if e.mirrors[e.origin] == home || ident.Home(key[1:]) == home {
			return true
		}
	}
	return false
}
