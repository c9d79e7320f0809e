package datadir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"
)

const (
	// stageLife is how long a staged piece waits for a record to use it.
	stageLife = 30 * time.Second
	// pieceTime is about what writing a piece takes.
	pieceTime = 500 * time.Microsecond
)

// stagedBucket holds one use of each staged piece: serial, time → name.
var stagedBucket = []byte("piece-stage")

// turns lets commits and staging take turns at the store.
type turns struct {
	staging sync.Mutex // so that a commit waits for one turn of staging at most
	writing sync.Mutex
	failure error         // of a write, after which the file may not be as bbolt believes
	took    time.Duration // the last commit
	commits atomic.Uint64 // that have asked for a turn
}

// Stage writes a large value ahead of the commit that will hold it, in short turns between other
// commits. That one then only refers to it, and holds nobody up. A failure is left to the next Commit.
func (v *Volumes) Stage(value []byte) {
	if len(value) <= pieceSize {
		return
	}
	v.staging.Lock()
	defer v.staging.Unlock()
	commits := v.commits.Load()
	for pieces := slices.Collect(cut(value)); len(pieces) > 0; runtime.Gosched() {
		began := time.Now()
		if pieces = v.stageSome(pieces); v.commits.Load() != commits {
			time.Sleep(time.Since(began)) // others want the store too, so they get half of its time
		}
	}
}

// stageSome writes for about as long as a commit takes, or else a slow disk would do little but sync.
func (v *Volumes) stageSome(pieces [][]byte) (rest [][]byte) {
	v.writing.Lock()
	defer v.writing.Unlock()
	if v.failure != nil {
		return nil
	}
	var some [][]byte
	v.failure = View(v.db, func(tx *bbolt.Tx) error {
		for rest = pieces; len(rest) > 0 && len(some) <= int(v.took/pieceTime/2); rest = rest[1:] {
			if getSole(tx.Bucket(piecesBucket), pieceName(rest[0])) == nil {
				some = append(some, rest[0])
			}
		}
		return nil
	})
	if v.failure == nil && len(some) > 0 {
		v.failure = v.Update(func(tx *bbolt.Tx) error { return stage(tx, some, time.Now()) })
	}
	return rest
}

// commitInTurn also lets go of what was staged long ago.
func (v *Volumes) commitInTurn(write func(*bbolt.Tx) error) error {
	v.commits.Add(1)
	v.writing.Lock()
	defer v.writing.Unlock()
	if v.failure != nil {
		return v.failure
	}
	began := time.Now()
	v.failure = v.Update(func(tx *bbolt.Tx) error { return errors.Join(write(tx), unstage(tx, began)) })
	v.took = time.Since(began)
	return v.failure
}

func stage(tx *bbolt.Tx, pieces [][]byte, now time.Time) error {
	staged, err := tx.CreateBucketIfNotExists(stagedBucket)
	for i := 0; i < len(pieces) && err == nil; i++ {
		var name []byte
		if name, err = usePiece(tx, pieces[i]); name != nil && err == nil {
			serial, _ := staged.NextSequence() // the transaction is writable
			err = staged.Put(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(nil, serial), uint64(now.UnixNano())), name)
		}
	}
	return err
}

func unstage(tx *bbolt.Tx, now time.Time) error {
	staged := tx.Bucket(stagedBucket)
	for staged != nil {
		key, name := staged.Cursor().First()
		if key == nil {
			return tx.DeleteBucket(stagedBucket)
		}
		if now.Sub(time.Unix(0, int64(binary.BigEndian.Uint64(key[8:])))).Abs() < stageLife {
			break
		}
		if err := errors.Join(countUses(tx, bytes.Clone(name), -1), staged.Delete(key)); err != nil {
			return err
		}
	}
	return nil
}
