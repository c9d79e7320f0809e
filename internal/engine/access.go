package engine

import (
	"fmt"
	"slices"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// Action is a signal, cancel or retry that has changed an instance.
type Action struct {
	Kind   string `cbor:"1,keyasint"`
	By     string `cbor:"2,keyasint"`
	At     int64  `cbor:"3,keyasint"`
	Signal string `cbor:"4,keyasint,omitempty"`
	Force  bool   `cbor:"5,keyasint,omitempty"`
	Skip   bool   `cbor:"6,keyasint,omitempty"`
}

// Steer calls do, which signals, cancels or retries an instance, if that admits the caller. If it changes
// the instance, the same commit records who did it.
func (e *Engine) Steer(id string, by *access.Caller, action Action, do func() (api.Receipt, error)) (api.Receipt, error) {
	if !by.Has(access.Admin) {
		if allow := e.guard(id); !allow.Admits(by) {
			return api.Receipt{}, api.Errorf(api.CodeDenied, "nothing changed: instance %s %s", id, allow.Refusal(by))
		}
	}
	receipt, err := do()
	if err == nil && receipt.Changed {
		action.By, action.At = by.String(), e.now.UnixNano()
		e.put(actionsPrefix(id)+e.nextSerial(), &Entry{Action: &action})
	}
	return receipt, err
}

// guard returns whom an instance admits. One that has not begun goes by the current version of its process.
func (e *Engine) guard(id string) access.Allow {
	inst := Lookup(e.store, id)
	if inst == nil {
		return nil
	}
	if inst.Pending != nil {
		if p, _, _ := e.world.Current(inst.Process); p != nil {
			return p.Allow
		}
	}
	return inst.Allow
}

// parentAllow returns that of a token's instance. A child that it awaits takes this if it has none of its
// own, or else cancelling the child would be a way to fail the parent.
func (e *Engine) parentAllow(t *flow.Token) access.Allow {
	if p := e.plan(t.Plan); p != nil && t.Lineage.Depth == 0 { // which saves reading the instance
		return p.Allow
	}
	return e.guard(t.Instance)
}

// actionsPrefix is where the journal keeps an instance's actions: at hop 0, which no token's entry has.
// So they move, expire and are backed up with it.
func actionsPrefix(id string) string { return scoped(tableJournal, id, number(0)) }

// tokenEntries returns the bounds of the rest of an instance's journal.
func tokenEntries(id string) (from, to string) {
	return scoped(tableJournal, id, number(1)), kv.End(scoped(tableJournal, id, ""))
}

// Actions returns, from a view of a seat's store, the newest of those that it took for an instance, oldest first.
func Actions(store kv.Reader, id string, limit int) (actions []Action) {
	prefix := actionsPrefix(id)
	for _, value := range store.Descend(prefix, kv.End(prefix)) {
		if len(actions) >= limit {
			break
		}
		if action := decode[Entry](value).Action; action != nil {
			actions = append(actions, *action)
		}
	}
	slices.Reverse(actions)
	return actions
}

// allowOf returns whom a provider admits. For this peer that is known before its own list shows it.
func (e *Engine) allowOf(p call.Provider) access.Allow {
	if p.Peer == e.peer {
		if s := e.service(p.Service); s.registered {
			return s.Allow
		}
	}
	return p.Allow
}

// denial says why no provider will ever take a token's call, if each that its placement leaves would refuse
// it. One that would not is waited for, even if it is down.
func (e *Engine) denial(t *flow.Token) string {
	c, by := t.Call, t.Authority()
	if by.Has(access.Admin) || call.Builtin(c.Service) {
		return ""
	}
	providers, known := e.world.Providers(c.Service)
	var wanted []string
	for _, p := range providers {
		if c.Placement.Admits(p) {
			allow := e.allowOf(p)
			if allow.Admits(by) {
				return ""
			}
			wanted = append(wanted, allow...)
		}
	}
	if !known || wanted == nil {
		return ""
	}
	return fmt.Sprintf("the service %q %s", c.Service, access.NewAllow(wanted).Refusal(by))
}

// willing returns those of a list that admit a token's call.
func (e *Engine) willing(t *flow.Token, providers []call.Provider) []call.Provider {
	return slices.DeleteFunc(slices.Clone(providers), func(p call.Provider) bool { return !e.allowOf(p).Admits(t.Authority()) })
}
