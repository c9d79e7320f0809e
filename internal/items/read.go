package items

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/kv"
)

const (
	// A Page ends at so many entries, or after the one that passes turnBytes.
	pageEntries = 1024
	// scanEntries bounds what one read passes over, since a view holds the store's pages.
	scanEntries = 8192
)

// Last returns the last version of a key in a log, which may be its revocation.
func Last(r kv.Reader, key string) (Entry, bool) {
	last, known := load[row](r, partRows+key)
	if !known {
		return Entry{}, false
	}
	return load[Entry](r, partLog+number(last.Number))
}

// Owns reports whether a log has a key.
func Owns(r kv.Reader, key string) bool { return r.Get(partRows+key) != nil }

// List returns a page of a log's items after a key, and whether there are more.
func List(r kv.Reader, pattern Pattern, after string, limit int, now time.Time) (entries []Entry, more bool) {
	return list(r, pattern, after, limit, func(last row) bool { return present(last.Revoked, last.Expires, now) })
}

func list(r kv.Reader, pattern Pattern, after string, limit int, wanted func(row) bool) (entries []Entry, more bool) {
	size := 0
	for _, data := range pattern.scan(r, partRows, after) {
		if last := decode[row](data); wanted(last) {
			if len(entries) >= min(limit, pageEntries) || size >= turnBytes {
				return entries, true
			}
			e, _ := load[Entry](r, partLog+number(last.Number))
			entries, size = append(entries, e), size+len(e.Value)
		}
	}
	return entries, false
}

// Stage says what a reader of a log gets next.
type Stage uint8

// The stages. A reader begins in one of the last two.
const (
	Following Stage = iota // the entries after Number
	Listing                // the items after the key After, as they were at Number
	Unlisted               // all items, as they are now
	Unplaced               // the entries from the time Since on
)

// Place is how far a reader has got in one log.
type Place struct {
	Stage  Stage  `cbor:"1,keyasint,omitempty"`
	Number uint64 `cbor:"2,keyasint,omitempty"`
	After  string `cbor:"3,keyasint,omitempty"`
	Since  int64  `cbor:"4,keyasint,omitempty"`
	Behind bool   `cbor:"5,keyasint,omitempty"` // it has been told of the gap that it is in
}

// Page is what a reader gets.
type Page struct {
	Entries []Entry `cbor:"1,keyasint,omitempty"`
	Present bool    `cbor:"2,keyasint,omitempty"` // they are items, and not changes
	Gap     bool    `cbor:"3,keyasint,omitempty"` // entries that it has not had are gone, and may have matched
	Next    Place   `cbor:"4,keyasint"`
	More    bool    `cbor:"5,keyasint,omitempty"` // another read would get further
}

// PlaceAfter returns where a reader is who has had the page up to one of its entries.
func (p Page) PlaceAfter(i int) Place {
	switch {
	case i == len(p.Entries)-1:
		return p.Next
	case p.Present:
		return Place{Stage: Listing, Number: p.Next.Number, After: p.Entries[i].Key}
	}
	return Place{Number: p.Entries[i].Number, Behind: p.Next.Behind}
}

// Read returns the next page for a reader of a pattern.
func Read(r kv.Reader, pattern Pattern, at Place) Page {
	h := headerOf(r)
	switch at.Stage {
	case Unlisted:
		at = Place{Stage: Listing, Number: h.Head}
	case Unplaced:
		at = Place{Number: numberBefore(r, h, at.Since)}
	}
	if at.Stage != Listing {
		return follow(r, h, at, func(e Entry) bool { return pattern.Match(e.Key) })
	}
	// An item that has changed since is left to the log, so that no version comes twice or goes back.
	entries, more := list(r, pattern, at.After, pageEntries, func(last row) bool { return !last.Revoked && last.Number <= at.Number })
	page := Page{Entries: entries, Present: true, Next: Place{Number: at.Number}, More: more || at.Number < h.Head}
	if more {
		page.Next.Stage, page.Next.After = Listing, entries[len(entries)-1].Key
	}
	return page
}

// numberBefore returns where the entries from a time on begin.
func numberBefore(r kv.Reader, h header, since int64) (found uint64) {
	if since > h.HeadTime {
		return h.Head
	}
	for _, data := range r.Descend(partLog, kv.End(partLog)) {
		if e := decode[Entry](data); e.Time < since {
			found = e.Number
			break
		}
	}
	if since > h.SweptTime {
		return max(found, h.Swept)
	}
	return found
}

func follow(r kv.Reader, h header, at Place, wanted func(Entry) bool) Page {
	// A reader is ahead of a log that runs on an old copy of its folder.
	page := Page{Gap: at.Number < h.Dropped && !at.Behind || at.Number > h.Head, Next: Place{Number: h.Head}}
	scanned, size := 0, 0
	for _, data := range r.Ascend(partLog+number(at.Number+1), kv.End(partLog)) {
		e := decode[Entry](data)
		if wanted(e) {
			page.Entries = append(page.Entries, e)
		}
		if scanned, size = scanned+1, size+len(data); len(page.Entries) == pageEntries || scanned == scanEntries || size >= turnBytes {
			page.Next.Number, page.More = e.Number, e.Number < h.Head
			break
		}
	}
	page.Next.Behind = page.Next.Number < h.Dropped
	return page
}
