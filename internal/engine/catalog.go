package engine

import (
	"encoding/binary"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// The catalog tells a listing where to look. It has a list for each kind of instance, and one for each
// start key. An entry names a millisecond in which such instances began, and not the instances, so a
// busy seat writes one for many. That of live instances counts them, and goes with the last.

const (
	listOfKind = "p" // process/trigger/status
	listOfKey  = "k"
	// maxLabel bounds what a list's name takes of a key or a name. Those that begin alike share a list.
	maxLabel = 256
)

func label(text string) string {
	text, _, _ = strings.Cut(text[:min(len(text), maxLabel)], "\x00")
	return text
}

// catalogEntries returns the keys that lead to an instance, which may be nil. Those that it lacks are empty.
func catalogEntries(table string, inst *Instance) (entries [2]string) {
	if inst == nil || inst.Claiming || inst.Proxy || api.Final(inst.Status) != (table == tableEndedCatalog) {
		return entries
	}
	moment := ident.Millisecond(inst.ID)
	entries[0] = table + listOfKind + label(inst.Process) + "/" + label(inst.Trigger) + "/" + inst.Status + "\x00" + moment
	if inst.Key != "" {
		entries[1] = table + listOfKey + label(inst.Key) + "\x00" + moment
	}
	return entries
}

func (e *Engine) saveInstance(inst *Instance) {
	e.recount(e.liveInstance(inst.ID), inst)
	e.put(tableInstances+inst.ID, inst)
}

// dropInstance takes an instance out of the live ones.
func (e *Engine) dropInstance(id string) {
	e.recount(e.liveInstance(id), nil)
	e.store.Delete(tableInstances + id)
}

func (e *Engine) recount(stored, changed *Instance) {
	before, after := catalogEntries(tableLiveCatalog, stored), catalogEntries(tableLiveCatalog, changed)
	for i := range before {
		if before[i] != after[i] {
			e.count(before[i], -1)
			e.count(after[i], 1)
		}
	}
}

func (e *Engine) count(entry string, change int64) {
	if entry == "" {
		return
	}
	if entry[1:2] == listOfKind {
		e.live += int(change)
	}
	if count := decodeCount(e.store.Get(entry)); count+change > 0 {
		e.store.Put(entry, binary.AppendVarint(nil, count+change))
	} else {
		e.store.Delete(entry)
	}
}

func decodeCount(stored []byte) int64 {
	count, _ := binary.Varint(stored)
	return count
}

// saveEnded writes its entries even if they are there, since a new standby may not have them yet.
func (e *Engine) saveEnded(inst *Instance) {
	e.put(tableEnded+inst.ID, inst)
	for _, entry := range catalogEntries(tableEndedCatalog, inst) {
		if entry != "" {
			e.store.Put(entry, mark)
		}
	}
}

// uncatalog removes the entries that led only to instances which have just expired.
func (e *Engine) uncatalog(expired []*Instance) {
	byMoment := map[string][]string{}
	for _, inst := range expired {
		moment := ident.Millisecond(inst.ID)
		for _, entry := range catalogEntries(tableEndedCatalog, inst) {
			if entry != "" && !slices.Contains(byMoment[moment], entry) {
				byMoment[moment] = append(byMoment[moment], entry)
			}
		}
	}
	for moment, entries := range byMoment {
		for _, value := range kv.Prefixed(e.store, tableEnded+moment) {
			needed := catalogEntries(tableEndedCatalog, decode[Instance](value))
			if entries = slices.DeleteFunc(entries, func(entry string) bool { return slices.Contains(needed[:], entry) }); len(entries) == 0 {
				break
			}
		}
		for _, entry := range entries {
			e.store.Delete(entry)
		}
	}
}

// TidyCatalog looks at a few more entries for ended instances, and removes those that lead to none. A
// takeover leaves such behind if the standby had not got all the history.
func (e *Engine) TidyCatalog() {
	entries := e.keysBetween(max(tableEndedCatalog, e.tidied), kv.End(tableEndedCatalog), turnEntries)
	for _, entry := range entries {
		_, moment, _ := strings.Cut(entry, "\x00")
		if _, ended := kv.First(e.store, tableEnded+moment); ended == nil {
			e.store.Delete(entry)
		}
	}
	if e.tidied = ""; len(entries) == turnEntries {
		e.tidied = entries[turnEntries-1]
	}
}

// entryOfLost returns the entry that leads to the instances of a live one, once they have all been lost.
func entryOfLost(entry string) string {
	name, moment, _ := strings.Cut(entry[1:], "\x00")
	if strings.HasPrefix(name, listOfKind) {
		name = name[:strings.LastIndex(name, "/")+1] + api.Lost
	}
	return listPrefix(tableEndedCatalog, name) + moment
}
