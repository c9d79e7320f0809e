package engine

import (
	"bytes"
	"iter"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// Filter selects instances. An empty field selects all.
type Filter struct {
	Process, Status, Key, Trigger string
	Prefix                        string // of the id
	Before                        string // ids lie below it
	Active                        bool   // leave out those that have ended
}

// Select yields, from a view of a seat's store, the instances that a filter selects, newest first.
func Select(store kv.Reader, f Filter) iter.Seq[*Instance] {
	candidates := f.cataloged(store)
	if f.Status == api.Stuck && f.Key == "" {
		candidates = f.stuck(store)
	}
	return func(yield func(*Instance) bool) {
		for inst := range candidates {
			if f.selects(inst) && !yield(inst) {
				return
			}
		}
	}
}

func (f Filter) selects(inst *Instance) bool {
	if inst.Pending.Failed() && f.Trigger == "" && f.Prefix == "" {
		return false // it may never become an instance
	}
	return admits(f.Trigger, inst.Trigger) && admits(f.Process, inst.Process) && admits(f.Status, inst.Status) && admits(f.Key, inst.Key)
}

func admits(wanted, given string) bool { return wanted == "" || wanted == given }

func (f Filter) live() bool { return f.Status == "" || !api.Final(f.Status) }

func (f Filter) ended() bool { return !f.Active && (f.Status == "" || api.Final(f.Status)) }

// descend goes through the keys that have one of the filter's ids after a head.
func (f Filter) descend(store kv.Reader, head string) iter.Seq2[string, []byte] {
	to := kv.End(head + f.Prefix)
	if f.Before != "" {
		to = min(to, head+f.Before)
	}
	return store.Descend(head+f.Prefix, to)
}

func (f Filter) stuck(store kv.Reader) iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		last := ""
		for key := range f.descend(store, tableStuck) {
			if id, _ := unscope(key); id != last {
				last = id
				if inst := Lookup(store, id); inst != nil && !yield(inst) {
					return
				}
			}
		}
	}
}

// cataloged yields at least those that the filter selects, from the milliseconds that the catalog names.
func (f Filter) cataloged(store kv.Reader) iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		for moment := range f.moments(store) {
			within := f
			within.Prefix = max(f.Prefix, moment) // one begins with the other
			for inst := range within.scan(store, f.live(), f.ended()) {
				if !yield(inst) {
					return
				}
			}
		}
	}
}

// lists returns the prefixes of the catalog's lists that hold what the filter selects.
func (f Filter) lists(store kv.Reader, table string) (prefixes []string) {
	if f.Key != "" {
		return []string{listPrefix(table, listOfKey+label(f.Key))}
	}
	kinds := table + listOfKind
	if f.Process != "" {
		kinds += label(f.Process) + "/"
	}
	for _, name := range lists(store, kinds) {
		_, rest, _ := strings.Cut(name, "/")
		if trigger, status, _ := strings.Cut(rest, "/"); admits(label(f.Trigger), trigger) && admits(f.Status, status) {
			prefixes = append(prefixes, listPrefix(table, name))
		}
	}
	return prefixes
}

// moments merges the filter's lists, newest first.
func (f Filter) moments(store kv.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		var prefixes []string
		if f.live() {
			prefixes = f.lists(store, tableLiveCatalog)
		}
		if f.ended() {
			prefixes = append(prefixes, f.lists(store, tableEndedCatalog)...)
		}
		newest := func(prefix, before string) string {
			for key := range (Filter{Prefix: ident.Millisecond(f.Prefix), Before: before}).descend(store, prefix) {
				return key[len(prefix):]
			}
			return ""
		}
		heads := make([]string, len(prefixes))
		for i, prefix := range prefixes {
			heads[i] = newest(prefix, f.Before)
		}
		for len(heads) > 0 {
			moment := slices.Max(heads)
			if moment == "" || !yield(moment) {
				return
			}
			for i, head := range heads {
				if head == moment {
					heads[i] = newest(prefixes[i], moment)
				}
			}
		}
	}
}

// scan yields the live or ended instances with the filter's ids, or both, newest first. Text is stored
// as it is, so most of those that the filter would not select are passed over without being decoded.
func (f Filter) scan(store kv.Reader, live, ended bool) iter.Seq[*Instance] {
	texts := [][]byte{[]byte(f.Process), []byte(f.Key), []byte(f.Trigger)}
	if f.Status != api.Stuck {
		texts = append(texts, []byte(f.Status))
	}
	records := func(table string, wanted bool) iter.Seq2[string, []byte] {
		return func(yield func(string, []byte) bool) {
			if !wanted {
				return
			}
			for key, value := range f.descend(store, table) {
				if !slices.ContainsFunc(texts, func(text []byte) bool { return !bytes.Contains(value, text) }) && !yield(key, value) {
					return
				}
			}
		}
	}
	return func(yield func(*Instance) bool) {
		next, stop := iter.Pull2(records(tableEnded, ended))
		defer stop()
		endedKey, endedValue, ok := next()
		yieldEnded := func(above string) bool {
			for ; ok && endedKey[1:] > above; endedKey, endedValue, ok = next() {
				if inst := decode[Instance](endedValue); !inst.Proxy && !yield(inst) {
					return false
				}
			}
			return true
		}
		for key, value := range records(tableInstances, live) {
			if !yieldEnded(key[1:]) {
				return
			}
			if inst := present(store, decode[Instance](value)); inst != nil && !yield(inst) {
				return
			}
		}
		yieldEnded("")
	}
}
