package backbone

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"time"

	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/osiris-hdb/osiris/internal/datadir"
)

// These are named by Raft.
const (
	snapshotDir = "snapshots"
	unfinished  = ".tmp" // ends the name of a snapshot that does not count
)

var termKey = []byte("CurrentTerm")

// eraKey holds, beside Raft's term, the era that a log belongs to.
var eraKey = []byte("Era")

var errHalfRecovered = errors.New("`osiris recover` was interrupted on this folder; run it again")

type era struct {
	number uint64
	over   chan struct{}
}

func newEra(number uint64) *era { return &era{number, make(chan struct{})} }

// Adopted tells the Backbone that this peer has a newer roster.
// It is for one caller at a time.
func (b *Backbone) Adopted() {
	if number := b.Roster().Era; number != b.present.Load().number {
		close(b.present.Swap(newEra(number)).over)
		poke(b.adopted)
	}
}

// Recovered returns a channel that is closed when this peer enters its next era.
func (b *Backbone) Recovered() <-chan struct{} { return b.present.Load().over }

// followEra starts this peer's Raft afresh whenever another peer has recovered the backbone.
func (b *Backbone) followEra() {
	for retry := (<-chan time.Time)(nil); ; {
		select {
		case <-b.adopted:
		case <-retry:
		case <-b.ctx.Done():
			return
		}
		if s := b.server.Load(); b.ctx.Err() != nil || s != nil && s.era == b.Roster().Era {
			continue
		}
		b.Logger.Info("the backbone was recovered on another peer; dropping this peer's log to follow it")
		err := b.stopServer()
		b.fsm.mu.Lock()
		b.fsm.state = newState()
		b.fsm.mu.Unlock()
		if err = errors.Join(err, b.serve(false)); err != nil {
			b.Logger.Error("cannot follow the recovered backbone; trying again soon", "error", err)
			retry = time.After(Patience)
		}
	}
}

// openLog opens the log of an era, in place of any earlier one's.
func openLog(dir string, era uint64) (*datadir.Log, error) {
	logs, err := datadir.OpenLog(dir)
	if err != nil {
		return nil, err
	}
	stored, err := number(logs, eraKey)
	switch {
	case err != nil:
		return nil, errors.Join(err, logs.Close())
	case stored > era:
		return nil, errors.Join(errHalfRecovered, logs.Close())
	case stored == era:
		return logs, nil
	}
	if err := wipe(dir, logs, era); err != nil {
		return nil, errors.Join(err, logs.Close())
	}
	return logs, nil
}

// wipe leaves a sound folder after each step. It stores the era last, so after a crash it is done again.
func wipe(dir string, logs *datadir.Log, era uint64) error {
	if err := logs.DeleteRange(0, math.MaxUint64); err != nil {
		return err
	}
	dir = filepath.Join(dir, snapshotDir)
	snapshots, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	for _, snapshot := range snapshots {
		path := filepath.Join(dir, snapshot.Name())
		if err := os.Rename(path, path+unfinished); err != nil {
			return err
		}
	}
	if err := errors.Join(os.RemoveAll(dir), logs.BoltStore.SetUint64(termKey, 0)); err != nil {
		return err
	}
	return logs.SetUint64(eraKey, era)
}

// number returns 0 for a key that was never set.
func number(logs *datadir.Log, key []byte) (uint64, error) {
	value, err := logs.GetUint64(key)
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return 0, nil
	}
	return value, err
}
