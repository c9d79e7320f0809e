package items

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Entry is one version of an item. Times are Unix nanoseconds on the owner's clock.
type Entry struct {
	Number  uint64 `cbor:"1,keyasint"` // in the log
	Key     string `cbor:"2,keyasint"`
	Version uint64 `cbor:"3,keyasint"`
	Change  string `cbor:"4,keyasint"`
	Value   []byte `cbor:"5,keyasint,omitempty"`
	Time    int64  `cbor:"6,keyasint"`
	Expires int64  `cbor:"7,keyasint,omitempty"` // of a revocation: when the item expired, if that is the cause
	Once    string `cbor:"8,keyasint,omitempty"` // the idempotency key of the write
}

// Present reports whether the item exists at a time, if this is its last version.
func (e Entry) Present(now time.Time) bool {
	return present(e.Change == api.ItemRevoked, e.Expires, now)
}

func present(revoked bool, expires int64, now time.Time) bool {
	return !revoked && (expires == 0 || now.UnixNano() < expires)
}

// row is the last version of a key. That of a revoked one stays for the retention, and so does the
// key's claim: a reader who is that far behind must find what follows in the same log.
type row struct {
	Number  uint64 `cbor:"1,keyasint"`
	Version uint64 `cbor:"2,keyasint"`
	Revoked bool   `cbor:"3,keyasint,omitempty"`
	Expires int64  `cbor:"4,keyasint,omitempty"`
}

// header is what a log stores about itself. All but Era and the times are numbers of entries.
type header struct {
	Head      uint64 `cbor:"1,keyasint,omitempty"`
	HeadTime  int64  `cbor:"2,keyasint,omitempty"`
	Swept     uint64 `cbor:"3,keyasint,omitempty"` // up to here, only the last versions of items are left
	SweptTime int64  `cbor:"4,keyasint,omitempty"`
	Dropped   uint64 `cbor:"5,keyasint,omitempty"` // the highest that is gone
	Forgotten uint64 `cbor:"6,keyasint,omitempty"` // when a key last lost its row
	Era       string `cbor:"7,keyasint,omitempty"` // of the directory that has all its claims
}

func headerOf(r kv.Reader) header {
	h, _ := load[header](r, keyHeader)
	return h
}

// Head returns the number that a log has got to.
func Head(r kv.Reader) uint64 { return headerOf(r).Head }

// Empty reports whether a log has nothing left that a reader or the directory could need.
func Empty(r kv.Reader) bool {
	_, data := kv.First(r, OwnTable)
	return data == nil
}

// Write is a put or a revocation.
type Write struct {
	Key       string        `cbor:"1,keyasint"`
	Value     []byte        `cbor:"2,keyasint,omitempty"` // none revokes
	TTL       time.Duration `cbor:"3,keyasint,omitempty"`
	IfVersion *uint64       `cbor:"4,keyasint,omitempty"` // 0: if there is no such item
	Once      string        `cbor:"5,keyasint,omitempty"` // a repeat with it gets the first one's outcome
}

// Creates reports whether the write would succeed on a key that has never been used.
func (w Write) Creates() bool { return w.Value != nil && (w.IfVersion == nil || *w.IfVersion == 0) }

// Refusal says why a write fails on an item of a version, which is 0 for none, or is nil.
func (w Write) Refusal(version uint64) *api.Error {
	switch {
	case version == 0 && w.Value == nil:
		return NotFound(w.Key)
	case w.IfVersion == nil || *w.IfVersion == version:
		return nil
	case version == 0:
		return api.Errorf(api.CodeConflict, "nothing was changed: there is no item %q, and version %d was expected; expect 0 to publish it", w.Key, *w.IfVersion)
	case *w.IfVersion == 0:
		return api.Errorf(api.CodeConflict, "nothing was changed: the item %q already exists, at version %d", w.Key, version)
	}
	return api.Errorf(api.CodeConflict, "nothing was changed: the item %q is at version %d, not %d; get it, and try again", w.Key, version, *w.IfVersion)
}

// NotFound is the refusal for a key that has no item.
func NotFound(key string) *api.Error {
	return api.Errorf(api.CodeNotFound, "there is no item %q; it was never published, or has been revoked or has expired", key)
}

// Grant says that the directory of an era gave a key to the log, which asked for it at a head.
type Grant struct {
	Era  string
	Head uint64
}

// Log changes a seat's log, within one event of that seat. Close stores what it has done.
type Log struct {
	store  Store
	now    time.Time
	header header
	saved  header
}

// Open returns the log in a store.
func Open(store Store, now time.Time) *Log {
	h := headerOf(store)
	return &Log{store: store, now: now, header: h, saved: h}
}

// Close returns the head.
func (l *Log) Close() uint64 {
	if l.header != l.saved {
		l.store.Put(keyHeader, wire.Encode(&l.header))
	}
	return l.header.Head
}

// Apply makes a write, and returns the version that stands for it. If the key is new to the log, that takes a
// grant; without a valid one, owned is false. A grant from before a key was forgotten may since have been released.
func (l *Log) Apply(w Write, grant *Grant) (made Entry, owned bool, refusal *api.Error) {
	last, known := load[row](l.store, partRows+w.Key)
	if !known && (grant == nil || grant.Head < l.header.Forgotten) {
		return Entry{}, false, nil
	}
	if w.Once != "" {
		if first := l.store.Get(onceKey(w.Once, w.Key)); first != nil {
			made, _ = load[Entry](l.store, partLog+string(first))
			return made, true, nil
		}
	}
	last = l.expire(w.Key, last)
	change, version := api.ItemUpdated, last.Version
	if !known || last.Revoked {
		change, version = api.ItemPublished, 0
	}
	if refusal := w.Refusal(version); refusal != nil {
		return Entry{}, true, refusal
	}
	if !known && grant.Era != l.header.Era {
		if l.header.Era = ""; Empty(l.store) {
			l.header.Era = grant.Era
		}
	}
	made = Entry{Key: w.Key, Change: change, Value: w.Value, Once: w.Once}
	if w.Value == nil {
		made.Change = api.ItemRevoked
	} else if w.TTL > 0 {
		made.Expires = l.now.Add(w.TTL).UnixNano()
	}
	l.append(&made, last)
	return made, true, nil
}

func onceKey(once, key string) string { return partOnce + once + "\x00" + key }

func expiryKey(at int64, key string) string { return partExpiries + number(uint64(at)) + key }

// append numbers an entry, and makes it the version after last.
func (l *Log) append(e *Entry, last row) row {
	h := &l.header
	h.Head, h.HeadTime = h.Head+1, max(h.HeadTime, l.now.UnixNano())
	e.Number, e.Version, e.Time = h.Head, last.Version+1, h.HeadTime
	if last.Expires != 0 {
		l.store.Delete(expiryKey(last.Expires, e.Key))
	}
	if last.Number != 0 && last.Number <= h.Swept {
		l.drop(last.Number)
	}
	next := row{Number: e.Number, Version: e.Version, Revoked: e.Change == api.ItemRevoked}
	if e.Expires != 0 && !next.Revoked {
		next.Expires = e.Expires
		l.store.Put(expiryKey(e.Expires, e.Key), mark)
	}
	if e.Once != "" {
		l.store.Put(onceKey(e.Once, e.Key), []byte(number(e.Number)))
	}
	l.store.Put(partLog+number(e.Number), wire.Encode(e))
	l.store.Put(partRows+e.Key, wire.Encode(&next))
	return next
}

func (l *Log) drop(n uint64) {
	l.store.Delete(partLog + number(n))
	l.header.Dropped = max(l.header.Dropped, n)
}

// expire revokes an item whose time is up, and returns its row.
func (l *Log) expire(key string, last row) row {
	if last.Expires == 0 || l.now.UnixNano() < last.Expires {
		return last
	}
	return l.append(&Entry{Key: key, Change: api.ItemRevoked, Expires: last.Expires}, last)
}
