package items

import (
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// namedKeys is how many copies a peer names to their owner. Of more, it gives the common prefix.
const namedKeys = 256

// copyRow describes a peer's copy of another's item. A revoked one stays, without its value, so that the
// peer can tell that the item is gone.
type copyRow struct {
	Owner  wire.Seat `cbor:"1,keyasint"`
	Number uint64    `cbor:"2,keyasint"`
	Wanted int64     `cbor:"3,keyasint"` // when it was last asked for, roughly
}

// kept is how far the copies from one owner are up to date.
type kept struct {
	Number uint64 `cbor:"1,keyasint,omitempty"`
	// Rewind is the lowest number at which a copy was taken that the last Interest may not cover.
	Rewind uint64 `cbor:"2,keyasint,omitempty"`
}

// Interest asks an owner for the news of the items that a peer has copies of.
type Interest struct {
	Number uint64   `cbor:"1,keyasint,omitempty"`
	Keys   []string `cbor:"2,keyasint,omitempty"` // sorted
	Prefix string   `cbor:"3,keyasint,omitempty"` // if there are no Keys
}

// Covers reports whether a key may be one of them.
func (i Interest) Covers(key string) bool {
	_, named := slices.BinarySearch(i.Keys, key)
	return named || len(i.Keys) == 0 && strings.HasPrefix(key, i.Prefix)
}

// News is Read for an interest. It leaves out the versions that have been superseded.
func News(r kv.Reader, i Interest) Page {
	return follow(r, headerOf(r), Place{Number: i.Number}, func(e Entry) bool {
		if !i.Covers(e.Key) {
			return false
		}
		last, _ := load[row](r, partRows+e.Key)
		return last.Number == e.Number
	})
}

func byOwner(owner wire.Seat) string { return partByOwner + number(uint64(owner)) }

func keptKey(owner wire.Seat) string { return partKept + number(uint64(owner)) }

// Copy returns the version of a key that a peer holds a copy of, and its owner, which is 0 if there is none.
func Copy(r kv.Reader, key string) (Entry, wire.Seat) {
	e, _ := load[Entry](r, partValues+key)
	return e, CopyOwner(r, key)
}

// CopyOwner is Copy without the version.
func CopyOwner(r kv.Reader, key string) wire.Seat {
	c, _ := load[copyRow](r, partCopies+key)
	return c.Owner
}

// CopyOwners lists the seats that a peer has copies from.
func CopyOwners(r kv.Reader) (owners []wire.Seat) {
	for key := range kv.Prefixed(r, partKept) {
		owners = append(owners, wire.Seat(numberIn(key[len(partKept):])))
	}
	return owners
}

// ListCopies is List for the copies from one owner.
func ListCopies(r kv.Reader, owner wire.Seat, pattern Pattern, after string, limit int, now time.Time) (entries []Entry, more bool) {
	size := 0
	for key := range pattern.scan(r, byOwner(owner), after) {
		if e, _ := load[Entry](r, partValues+key); e.Present(now) {
			if len(entries) >= min(limit, pageEntries) || size >= turnBytes {
				return entries, true
			}
			entries, size = append(entries, e), size+len(e.Value)
		}
	}
	return entries, false
}

// Lacks reports whether keeping an entry would change more than to note again that it is wanted, which
// was last done after the given time.
func Lacks(r kv.Reader, owner wire.Seat, e Entry, noted time.Time) bool {
	c, held := load[copyRow](r, partCopies+e.Key)
	if !held {
		return e.Change != api.ItemRevoked
	}
	return c.Owner != owner || c.Number < e.Number || c.Wanted < noted.UnixNano()
}

// Keep takes copies of entries that were the last of their keys when their log was at head. It reports
// whether the peer's Interest has grown.
func Keep(s Store, owner wire.Seat, entries []Entry, head uint64, now time.Time) (grown bool) {
	for _, e := range entries {
		c, held := load[copyRow](s, partCopies+e.Key)
		if held && c.Owner != owner {
			DropCopy(s, c.Owner, e.Key)
			c, held = copyRow{}, false
		}
		if !held && e.Change == api.ItemRevoked {
			continue
		}
		if !held {
			grown = true
			s.Put(byOwner(owner)+e.Key, mark)
		}
		c.Owner, c.Wanted = owner, now.UnixNano()
		update(s, c, e)
	}
	if grown {
		k, known := load[kept](s, keptKey(owner))
		if !known {
			k.Number = head
		}
		if k.Rewind == 0 || head < k.Rewind {
			k.Rewind = head
		}
		s.Put(keptKey(owner), wire.Encode(&k))
	}
	return grown
}

func update(s Store, c copyRow, e Entry) {
	if e.Number > c.Number {
		c.Number = e.Number
		s.Put(partValues+e.Key, wire.Encode(&e))
	}
	s.Put(partCopies+e.Key, wire.Encode(&c))
}

// Refresh takes the owner's answer to the last Interest, or nil if none came, and returns the next. Without
// a copy from that owner, there is none.
func Refresh(s Store, owner wire.Seat, news *Page) (next Interest, holds bool) {
	saved, known := load[kept](s, keptKey(owner))
	if next.Number = saved.Number; news != nil {
		next.Number = news.Next.Number
		for _, e := range news.Entries {
			if c, _ := load[copyRow](s, partCopies+e.Key); c.Owner == owner {
				update(s, c, e)
			}
		}
	}
	if saved.Rewind != 0 {
		next.Number = min(next.Number, saved.Rewind)
	}
	part := byOwner(owner)
	for _, key := range firstKeys(s, part, kv.End(part), namedKeys+1) {
		next.Keys = append(next.Keys, key[len(part):])
	}
	if holds = len(next.Keys) > 0; !holds && known {
		s.Delete(keptKey(owner))
	} else if k := (kept{Number: next.Number}); holds && k != saved {
		s.Put(keptKey(owner), wire.Encode(&k))
	}
	if len(next.Keys) > namedKeys {
		for last := range s.Descend(part, kv.End(part)) {
			next.Keys, next.Prefix = nil, commonPrefix(next.Keys[0], last[len(part):])
			break
		}
	}
	return next, holds
}

func commonPrefix(a, b string) string {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return a[:n]
}

// DropCopy removes the copy of a key, if it is from that owner.
func DropCopy(s Store, owner wire.Seat, key string) {
	if CopyOwner(s, key) == owner {
		s.Delete(partCopies + key)
		s.Delete(partValues + key)
		s.Delete(byOwner(owner) + key)
	}
}

// DropCopies removes some of the copies from an owner, and reports whether there may be more.
func DropCopies(s Store, owner wire.Seat) (more bool) {
	part := byOwner(owner)
	keys := firstKeys(s, part, kv.End(part), turnRecords)
	for _, key := range keys {
		DropCopy(s, owner, key[len(part):])
	}
	if more = len(keys) == turnRecords; !more {
		s.Delete(keptKey(owner))
	}
	return more
}

// DropUnwanted looks at some copies after a key, and removes those that nobody has asked for since the
// cutoff. It returns where to go on, or "" at the end.
func DropUnwanted(s Store, after string, cutoff time.Time) (next string) {
	keys := firstKeys(s, partCopies+after+"\x00", kv.End(partCopies), turnRecords)
	for _, key := range keys {
		next = key[len(partCopies):]
		if c, _ := load[copyRow](s, key); c.Wanted < cutoff.UnixNano() {
			DropCopy(s, c.Owner, next)
		}
	}
	if len(keys) < turnRecords {
		return ""
	}
	return next
}
