package engine

import (
	"iter"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// The functions of this file read a view of a seat's store, and need no Engine.

// Lookup returns an instance whose home is the seat, as users see it, or nil.
func Lookup(store kv.Reader, id string) *Instance {
	if ended := store.Get(tableEnded + id); ended != nil {
		return unlessProxy(decode[Instance](ended))
	}
	return present(store, decode[Instance](store.Get(tableInstances+id)))
}

// Exists reports whether the seat has an instance, even one that does not show yet.
func Exists(store kv.Reader, id string) bool {
	return store.Get(tableEnded+id) != nil || store.Get(tableInstances+id) != nil
}

// Unseen says why a live instance does not show: it awaits its key, or has been delegated to its home.
func Unseen(store kv.Reader, id string) (claiming, delegated bool) {
	inst := decode[Instance](store.Get(tableInstances + id))
	return inst != nil && inst.Claiming, inst != nil && inst.Proxy
}

func unlessProxy(inst *Instance) *Instance {
	if inst.Proxy {
		return nil
	}
	return inst
}

func present(store kv.Reader, live *Instance) *Instance {
	if live == nil || live.Claiming || live.Proxy || api.Final(live.Status) {
		return nil
	}
	if _, failure := kv.First(store, scoped(tableStuck, live.ID, "")); failure != nil {
		live.Status, live.Failure = api.Stuck, decode[flow.Failure](failure)
	}
	return live
}

// Newest yields the seat's instances whose ids begin with prefix and lie below before, if that is
// given, newest first. Live and ended say which are wanted.
func Newest(store kv.Reader, prefix, before string, live, ended bool) iter.Seq[*Instance] {
	return Filter{Prefix: prefix, Before: before}.scan(store, live, ended)
}

// Journal yields what the seat did for an instance, newest first.
func Journal(store kv.Reader, id string) iter.Seq[*Entry] {
	return func(yield func(*Entry) bool) {
		for _, value := range store.Descend(tokenEntries(id)) {
			if !yield(decode[Entry](value)) {
				return
			}
		}
	}
}

// Ended yields the seat's final instances with ids in (after, before), oldest first.
func Ended(store kv.Reader, after, before string) iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		for _, value := range store.Ascend(tableEnded+after+"\x00", tableEnded+before) {
			if !yield(decode[Instance](value)) {
				return
			}
		}
	}
}

// Journaled yields the ids in (after, before) for which the seat has journal entries.
func Journaled(store kv.Reader, after, before string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for more := true; more; {
			more = false
			for key := range store.Ascend(kv.End(scoped(tableJournal, after, "")), tableJournal+before) {
				after, _ = unscope(key)
				more = true
				break
			}
			more = more && yield(after)
		}
	}
}

// PlansInUse returns the hashes of the plans that the seat's tokens and live instances run on.
func PlansInUse(store kv.Reader) map[string]bool {
	inUse := map[string]bool{}
	for _, value := range kv.Prefixed(store, tableWork) {
		inUse[decode[work](value).Token.Plan] = true
	}
	for _, value := range kv.Prefixed(store, tableInstances) {
		inUse[decode[Instance](value).Plan] = true
	}
	return inUse
}

// Live yields the keys of the seat's live state, which is none once all instances have ended,
// all messages are acknowledged and it owns no items.
func Live(store kv.Reader) iter.Seq[string] {
	tables := tableOutbox + tableWork + tableQueue + tableBlocked + tableRetrying + tableTimers + tableJoins + tableParts +
		tableStashes + tableStops + tableInstances + tableClaiming + tableStuck + tableMail + tableRequests + tableLocking + tableOwners + tableLanes +
		tableLiveCatalog + tableItems
	return func(yield func(string) bool) {
		for table := range strings.SplitSeq(tables, "") {
			for key := range kv.Prefixed(store, table) {
				if !yield(key) {
					return
				}
			}
		}
	}
}

// StuckIDs yields the ids of the seat's instances that have a stuck token, oldest first.
func StuckIDs(store kv.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		last := ""
		for key := range kv.Prefixed(store, tableStuck) {
			if id, _ := unscope(key); id != last {
				if last = id; !yield(id) {
					return
				}
			}
		}
	}
}
