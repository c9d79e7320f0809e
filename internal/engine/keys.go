package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"strings"

	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// The tables of a seat. Live state is in lower case and history in upper case, so that a seat can
// move without its past. Numbers in keys are 8 bytes, big-endian.
const (
	tableMeta      = "m" // "" → meta; seat → linkState
	tableOutbox    = "o" // seat, number → messages
	tableWork      = "w" // instance/branch → work
	tableQueue     = "q" // service, 0, serial → work key
	tableBlocked   = "b" // topic, 0, serial → work key
	tableRetrying  = "r" // service, 0, serial → work key, while its call waits for the next attempt
	tableTimers    = "t" // time, work or instance key → mark
	tableJoins     = "j" // instance/branch of the waiting token → flow.Join
	tableParts     = "p" // instance/scope, 0, index → flow.Part
	tableStashes   = "u" // instance/stash, 0, index → []flow.Undo
	tableStops     = "x" // instance/scope → flow.Stop, for as long as this seat repeats it
	tableInstances = "i" // instance → Instance
	tableClaiming  = "c" // instance → mark
	tableStuck     = "n" // instance/branch → flow.Failure
	tableMail      = "s" // instance/kind, name, 0, serial → payload, work key or mark
	tableRequests  = "k" // number → locks.Request, until the backbone has taken it
	tableLocking   = "y" // number of the request → work key
	tableOwners    = "h" // instance → mark, if it or a child has asked for names
	tableTriggers  = "g" // trigger → TriggerState
	tablePositions = "z" // trigger, 0, the source's own key → its own value
	tableLanes     = "l" // trigger/digest of order_by, 0, serial → instance
	tablePlans     = "v" // hash → the whole plan of instances whose home it is

	tableItems     = items.OwnTable // see package items
	tableItemsSide = items.SideTable

	tableLiveCatalog  = "a" // list, 0, millisecond → count
	tableEndedCatalog = "C" // list, 0, millisecond → mark; a new standby gets it before tableEnded

	tableEnded    = "E" // instance → Instance
	tableJournal  = "J" // instance/hop, branch → Entry; instance/0, serial → Entry of an Action
	tableEventIDs = "D" // trigger, 0, digest of an event's id → instance
)

// The kinds of mail.
const (
	mailSignal   = "s"
	mailListener = "l"
	mailKey      = "k"
	mailUsed     = "u" // a signal that was consumed, kept in case of a restart
)

// mark is the value of a key that says all by itself.
var mark = []byte{1}

func number(n uint64) string { return string(binary.BigEndian.AppendUint64(nil, n)) }

func lastNumber(key string) uint64 { return binary.BigEndian.Uint64([]byte(key[len(key)-8:])) }

// scoped is the key of something that belongs to an instance.
func scoped(table, instance, rest string) string { return table + instance + "/" + rest }

// unscope splits a key that scoped made.
func unscope(key string) (instance, rest string) {
	instance, rest, _ = strings.Cut(key[1:], "/")
	return instance, rest
}

// listPrefix begins the keys of the numbered entries under a name.
func listPrefix(table, name string) string { return table + name + "\x00" }

func scopedList(table, instance, name string) string { return listPrefix(table, instance+"/"+name) }

// listName returns the name in a key that begins with a listPrefix.
func listName(key string) string {
	name, _, _ := strings.Cut(key[1:], "\x00")
	return name
}

// lists returns the names of the lists whose keys begin with a prefix, without reading through them.
func lists(store kv.Reader, prefix string) (names []string) {
	for from, more := prefix, true; more; {
		more = false
		for key := range store.Ascend(from, kv.End(prefix)) {
			names, from, more = append(names, listName(key)), kv.End(listPrefix(prefix[:1], listName(key))), true
			break
		}
	}
	return names
}

func linkKey(seat wire.Seat) string { return tableMeta + number(uint64(seat)) }

func outboxPrefix(seat wire.Seat) string { return tableOutbox + number(uint64(seat)) }

func timerKey(at int64, target string) string { return tableTimers + number(uint64(at)) + target }

func signalKeyKey(instance, name, key string) string {
	sum := sha256.Sum256([]byte(name + "\x00" + key))
	return scoped(tableMail, instance, mailKey+string(sum[:]))
}

func decode[T any](data []byte) *T {
	if data == nil {
		return nil
	}
	record := new(T)
	if err := wire.Decode(data, record); err != nil {
		panic(damaged(err))
	}
	return record
}

func damaged(cause error) string { return "the seat's store is damaged: " + cause.Error() }
