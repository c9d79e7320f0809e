package backbone

import (
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/hashicorp/raft"

	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const snapshotFormat = 1

// fsm is the state as Raft drives it.
type fsm struct {
	mu        sync.RWMutex
	state     *state
	exchanged chan struct{} // if not nil, polls wait for it
	claimed   chan struct{} // likewise, watchers of items
}

var _ raft.ConfigurationStore = (*fsm)(nil)

func (f *fsm) Apply(entry *raft.Log) any {
	var c Command
	if err := wire.Decode(entry.Data, &c); err != nil {
		// Passing over it would leave this voter with another state than the rest.
		panic(fmt.Errorf("entry %d of the backbone's log is damaged: %w", entry.Index, err))
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if (c.Exchange != nil || c.Reseat != nil) && f.exchanged != nil {
		close(f.exchanged)
		f.exchanged = nil
	}
	if c.ClaimItems != nil && f.claimed != nil {
		close(f.claimed)
		f.claimed = nil
	}
	return f.state.apply(entry.Index, c)
}

func (f *fsm) StoreConfiguration(index uint64, configuration raft.Configuration) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state.setRoles(index, rolesOf(configuration))
}

func (f *fsm) Snapshot() (raft.FSMSnapshot, error) {
	return read(f, func(s *state) snapshot {
		return snapshot{Format: snapshotFormat, State: s.clone(), Locks: s.Locks.Snapshot(), Items: s.Items.Snapshot()}
	}), nil
}

func (f *fsm) Restore(source io.ReadCloser) error {
	data, err := io.ReadAll(source)
	if err != nil {
		return err
	}
	restored := snapshot{State: newState()}
	if err := wire.Decode(data, &restored); err != nil {
		return err
	}
	if restored.Format != snapshotFormat {
		return fmt.Errorf("the backbone's snapshot has format %d, and this version of Osiris reads %d", restored.Format, snapshotFormat)
	}
	if !restored.State.whole() {
		return errors.New("the backbone's snapshot lacks a part of the state")
	}
	if restored.State.Locks, err = locks.Restore(restored.Locks); err != nil {
		return err
	}
	restored.State.Items = restored.Items.Restore()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.state = restored.State
	return nil
}

func read[T any](f *fsm, get func(*state) T) T {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return get(f.state)
}

type snapshot struct {
	Format int    `cbor:"1,keyasint"`
	State  *state `cbor:"2,keyasint"`
	Locks  []byte `cbor:"3,keyasint,omitempty"`
	// Items is left out of a backup, whose log begins anew. Owners then claim their keys again.
	Items items.Snapshot `cbor:"50,keyasint,omitzero"`
}

func (s snapshot) Persist(sink raft.SnapshotSink) error {
	if _, err := sink.Write(wire.Encode(s)); err != nil {
		return errors.Join(err, sink.Cancel())
	}
	return sink.Close()
}

func (snapshot) Release() {}
