package store

import (
	"bytes"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// Entry is a change of one row of the view. An insert has no Before, and a delete no After.
type Entry struct {
	Before []byte `cbor:"1,keyasint,omitempty"`
	After  []byte `cbor:"2,keyasint,omitempty"`
	Last   bool   `cbor:"3,keyasint,omitempty"` // of its transaction
	Time   int64  `cbor:"4,keyasint,omitempty"` // in Unix seconds
}

// A difference is a row's stored forms before and after a transaction.
type difference struct{ before, after []byte }

// changeSet works out what each transaction comes to, so that the log has nothing of the steps between.
// An Update that spills counts as one transaction.
type changeSet struct {
	wanted  bool
	earlier map[string][]byte     // by id, the rows before the Update, for those that it has changed since the last spill
	open    map[string]difference // by id, of the present transaction
	ended   [][]difference
}

func newChangeSet(wanted bool) changeSet {
	return changeSet{wanted: wanted, earlier: map[string][]byte{}, open: map[string]difference{}}
}

func (u *Update) addRow(id, row []byte, copies int) {
	stored := u.joins.stored(rowsBucket, id, row, copies)
	had, _ := uncount(stored)
	now := counted(had+copies, row)
	if c := &u.changes; c.wanted {
		if _, known := c.earlier[string(id)]; !known {
			c.earlier[string(id)] = stored
		}
		d, known := c.open[string(id)]
		if !known {
			d.before = stored
		}
		c.open[string(id)] = difference{d.before, now}
	}
	u.state.Rows += int64(copies)
	u.set(rowsBucket, id, now)
}

// EndTransaction parts the changes so far from those that follow, in the log.
func (u *Update) EndTransaction() {
	var differences []difference
	for _, id := range slices.Sorted(maps.Keys(u.changes.open)) {
		differences = append(differences, u.changes.open[id])
	}
	u.changes.ended, u.changes.open = append(u.changes.ended, differences), map[string]difference{}
}

// absent is in earlierBucket for a row that there was not. It reads as no copies.
var absent = []byte{0}

// keepEarlier stores what readers go on seeing while the rows change under them.
func (u *Update) keepEarlier() {
	for _, id := range slices.Sorted(maps.Keys(u.changes.earlier)) {
		stored := u.changes.earlier[id]
		if len(stored) == 0 {
			stored = absent
		}
		if bucket := u.bucket(earlierBucket); bucket != nil && bucket.Get([]byte(id)) == nil {
			u.write(earlierBucket, []byte(id), stored)
		}
	}
	u.changes = newChangeSet(u.changes.wanted)
}

func (u *Update) writeLog() {
	if !u.spilled {
		u.EndTransaction()
		for _, differences := range u.changes.ended {
			u.logTransaction(slices.Values(differences))
		}
		return
	}
	u.logTransaction(func(yield func(difference) bool) {
		for id, before := range u.scan(earlierBucket, nil) {
			if !yield(difference{before, u.get(rowsBucket, id)}) {
				return
			}
		}
	})
}

func (u *Update) logTransaction(differences iter.Seq[difference]) {
	var held *Entry // until it is known whether it is the last
	write := func(last bool) {
		if held != nil {
			held.Last, held.Time = last, time.Now().Unix()
			u.state.Head++
			u.write(logBucket, number(u.state.Head), wire.Encode(held))
		}
	}
	for d := range differences {
		gone, before := uncount(d.before)
		come, after := uncount(d.after)
		if bytes.Equal(before, after) {
			gone, come = max(gone-come, 0), max(come-gone, 0)
		}
		for i := 0; i < max(gone, come) && u.err == nil; i++ {
			write(false)
			if held = (&Entry{}); i < gone {
				held.Before = before
			}
			if i < come {
				held.After = after
			}
		}
	}
	write(true)
}
