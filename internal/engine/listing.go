package engine

import (
	"bytes"
	"iter"
	"maps"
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
	After                         string // ids lie above it
	Active                        bool   // leave out those that have ended
	Oldest                        bool   // oldest first
}

// Select yields, from a view of a seat's store, the instances that a filter selects, by default newest first.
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
	return inst.ID != f.After && admits(f.Trigger, inst.Trigger) && admits(f.Process, inst.Process) && admits(f.Status, inst.Status) && admits(f.Key, inst.Key)
}

func admits(wanted, given string) bool { return wanted == "" || wanted == given }

func (f Filter) live() bool { return f.Status == "" || !api.Final(f.Status) }

func (f Filter) ended() bool { return !f.Active && (f.Status == "" || api.Final(f.Status)) }

// Compare orders two ids as the filter's listing does.
func (f Filter) Compare(a, b string) int {
	if f.Oldest {
		return strings.Compare(a, b)
	}
	return strings.Compare(b, a)
}

// walk goes through the keys that have one of the filter's ids, or After itself, after a head.
func (f Filter) walk(store kv.Reader, head string) iter.Seq2[string, []byte] {
	from, to := head+max(f.Prefix, f.After), kv.End(head+f.Prefix)
	if f.Before != "" {
		to = min(to, head+f.Before)
	}
	if f.Oldest {
		return store.Ascend(from, to)
	}
	return store.Descend(from, to)
}

func (f Filter) stuck(store kv.Reader) iter.Seq[*Instance] {
	return func(yield func(*Instance) bool) {
		last := ""
		for key := range f.walk(store, tableStuck) {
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

// moments merges the filter's lists, in its order.
func (f Filter) moments(store kv.Reader) iter.Seq[string] {
	return func(yield func(string) bool) {
		var prefixes []string
		if f.live() {
			prefixes = f.lists(store, tableLiveCatalog)
		}
		if f.ended() {
			prefixes = append(prefixes, f.lists(store, tableEndedCatalog)...)
		}
		rest := Filter{Prefix: ident.Millisecond(f.Prefix), Before: f.Before, After: ident.Millisecond(f.After), Oldest: f.Oldest}
		heads := map[string]string{} // the next moment of each list that has one
		advance := func(prefix string) {
			delete(heads, prefix)
			for key := range rest.walk(store, prefix) {
				heads[prefix] = key[len(prefix):]
				break
			}
		}
		for _, prefix := range prefixes {
			advance(prefix)
		}
		for len(heads) > 0 {
			moment := slices.MinFunc(slices.Collect(maps.Values(heads)), f.Compare)
			if !yield(moment) {
				return
			}
			if f.Oldest {
				rest.After = kv.End(moment)
			} else {
				rest.Before = moment
			}
			for _, prefix := range prefixes {
				if heads[prefix] == moment {
					advance(prefix)
				}
			}
		}
	}
}

// scan yields the live or ended instances with the filter's ids, or both, in its order. Text is stored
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
			for key, value := range f.walk(store, table) {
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
		yieldEnded := func(until string) bool {
			for ; ok && (until == "" || f.Compare(endedKey[1:], until) < 0); endedKey, endedValue, ok = next() {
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
