package items

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/kv"
)

// One event takes up at most so many records, or after the one that passes it so many bytes.
const (
	turnRecords = 512
	turnBytes   = 4 << 20
)

// NextExpiry returns when the first of a log's items expires, if any does.
func NextExpiry(r kv.Reader) (time.Time, bool) {
	key, data := kv.First(r, partExpiries)
	if data == nil {
		return time.Time{}, false
	}
	return time.Unix(0, int64(numberIn(key[len(partExpiries):]))), true
}

// Expire revokes some of the items whose time is up.
func (l *Log) Expire() {
	for _, due := range firstKeys(l.store, partExpiries, expiryKey(l.now.UnixNano()+1, ""), turnRecords) {
		key := due[len(expiryKey(0, "")):]
		last, _ := load[row](l.store, partRows+key)
		l.expire(key, last)
	}
}

// Aged reports whether Sweep has anything to do.
func Aged(r kv.Reader, cutoff time.Time) bool { return len(aged(r, headerOf(r).Swept, cutoff, 1)) > 0 }

func aged(r kv.Reader, after uint64, cutoff time.Time, limit int) (entries []Entry) {
	size := 0
	for _, data := range r.Ascend(partLog+number(after+1), kv.End(partLog)) {
		e := decode[Entry](data)
		if e.Time >= cutoff.UnixNano() {
			break
		}
		if entries, size = append(entries, e), size+len(data); len(entries) == limit || size >= turnBytes {
			break
		}
	}
	return entries
}

// Sweep drops some of the entries from before the cutoff. It keeps the last version of each item, so a
// reader who is further behind still ends up with all that exist.
func (l *Log) Sweep(cutoff time.Time) {
	for _, e := range aged(l.store, l.header.Swept, cutoff, turnRecords) {
		l.header.Swept, l.header.SweptTime = e.Number, e.Time
		if e.Once != "" {
			l.store.Delete(onceKey(e.Once, e.Key))
		}
		switch last, _ := load[row](l.store, partRows+e.Key); {
		case last.Number != e.Number:
			l.drop(e.Number)
		case last.Revoked:
			l.forget(e.Key, last)
		}
	}
}

// forget uses up a number, which then parts the claims that were asked for before from those after.
func (l *Log) forget(key string, last row) {
	l.drop(last.Number)
	l.header.Head++
	l.header.Forgotten = l.header.Head
	l.store.Delete(partRows + key)
	l.store.Put(partReleases+key, []byte(number(l.header.Head)))
}

// Forfeit gives up an item whose key has gone to another seat. Every reader then finds a gap.
func (l *Log) Forfeit(key string) {
	if last, known := load[row](l.store, partRows+key); known {
		l.store.Delete(expiryKey(last.Expires, key))
		if e, _ := load[Entry](l.store, partLog+number(last.Number)); e.Once != "" {
			l.store.Delete(onceKey(e.Once, key))
		}
		l.forget(key, last)
		l.header.Dropped = l.header.Head
	}
}

// Releases returns some of the claims that a log no longer needs, without their seat.
func Releases(r kv.Reader) (claims []Claim) {
	for _, key := range firstKeys(r, partReleases, kv.End(partReleases), turnRecords) {
		claims = append(claims, Claim{Key: key[len(partReleases):], Head: numberIn(r.Get(key))})
	}
	return claims
}

// Released notes that the directory has been given those.
func (l *Log) Released(claims []Claim) {
	for _, c := range claims {
		if at := l.store.Get(partReleases + c.Key); at != nil && numberIn(at) == c.Head {
			l.store.Delete(partReleases + c.Key)
		}
	}
}

// Unstated returns some claims, after a key and without their seat, which the directory of an era may
// lack: it was recovered, or the log comes from a backup.
func Unstated(r kv.Reader, era, after string) (claims []Claim) {
	if h := headerOf(r); h.Era != era {
		for _, key := range firstKeys(r, partRows+after+"\x00", kv.End(partRows), turnRecords) {
			claims = append(claims, Claim{Key: key[len(partRows):], Head: h.Head})
		}
	}
	return claims
}

// Stated notes that the directory of an era has been given all of them.
func (l *Log) Stated(era string) { l.header.Era = era }
