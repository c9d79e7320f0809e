package capture

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	dropTime  = 5 * time.Second // bounds one attempt
	dropEvery = 2 * time.Second
)

// Keeper implements Logs. A log is on disk before the database has anything of it, and until the
// database has nothing, so no crash leaves a replication slot that nobody knows of.
type Keeper struct {
	source func(name string) *data.Source
	save   func(state []byte) error

	mu    sync.Mutex
	state keeperState
}

type keeperState struct {
	Owned   map[string]entry `cbor:"1,keyasint,omitempty"`
	Retired []entry          `cbor:"2,keyasint,omitempty"` // still to be dropped
}

type entry struct {
	Name   string   `cbor:"1,keyasint"` // of the log, and of PostgreSQL's slot and publication; never used twice
	Source string   `cbor:"2,keyasint"`
	Tables []string `cbor:"3,keyasint"`
	// Block is that of a source which keeps something for the log. The log may outlast its registration.
	Block source.Stored `cbor:"4,keyasint"`
}

// NewKeeper goes on from the state that was last given to save, which makes it durable. Source
// returns one that is registered, or nil.
func NewKeeper(state []byte, save func([]byte) error, source func(name string) *data.Source) (*Keeper, error) {
	k := &Keeper{source: source, save: save}
	if state == nil {
		return k, nil
	}
	return k, wire.Decode(state, &k.state)
}

// change is called with the lock held.
func (k *Keeper) change(edit func(*keeperState)) error {
	next := keeperState{Owned: map[string]entry{}, Retired: slices.Clone(k.state.Retired)}
	maps.Copy(next.Owned, k.state.Owned)
	edit(&next)
	if err := k.save(wire.Encode(&next)); err != nil {
		return err
	}
	k.state = next
	return nil
}

func (s *keeperState) retire(owner string) {
	if e := s.Owned[owner]; e.Block.Text != "" {
		s.Retired = append(s.Retired, e)
	}
	delete(s.Owned, owner)
}

// Open implements Logs.
func (k *Keeper) Open(owner, sourceName string, tables []string) (Log, error) {
	s := k.source(sourceName)
	if _, err := trackerOf(sourceName, s); err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	old, wanted := k.state.Owned[owner], entry{Source: sourceName, Tables: slices.Compact(slices.Sorted(slices.Values(tables)))}
	if s.Driver == data.Postgres {
		wanted.Block = s.Stored
	}
	if wanted.Name = old.Name; old.Source != wanted.Source || !slices.Equal(old.Tables, wanted.Tables) {
		wanted.Name = newLogName(owner)
	}
	if wanted.Name != old.Name || wanted.Block != old.Block {
		err := k.change(func(state *keeperState) {
			if wanted.Name != old.Name {
				state.retire(owner)
			}
			state.Owned[owner] = wanted
		})
		if err != nil {
			return nil, err
		}
	}
	return &log{entry: wanted, source: k.source}, nil
}

// newLogName has as much of the owner as a slot's name can, for those who look at the database.
func newLogName(owner string) string {
	plain := strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '_'
	}, strings.ToLower(owner))
	return fmt.Sprintf("osiris_%.40s_%.12s", plain, strings.ToLower(rand.Text()))
}

// Owners implements Logs.
func (k *Keeper) Owners(prefix string) []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(k.state.Owned)), func(owner string) bool { return !strings.HasPrefix(owner, prefix) })
}

// Drop implements Logs.
func (k *Keeper) Drop(ctx context.Context, owner string) (err error) {
	k.mu.Lock()
	e, owned := k.state.Owned[owner]
	if owned {
		err = k.change(func(state *keeperState) { state.retire(owner) })
	}
	k.mu.Unlock()
	if err == nil && e.Block.Text != "" {
		k.tryDrop(ctx, e)
	}
	return err
}

// Run drops what Drop could not, until ctx ends.
func (k *Keeper) Run(ctx context.Context) {
	for {
		for _, e := range k.current().Retired {
			k.tryDrop(ctx, e)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(dropEvery):
		}
	}
}

// current returns the state, which is replaced and never modified.
func (k *Keeper) current() keeperState {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.state
}

// tryDrop leaves the entry retired if it fails, where Examine finds it.
func (k *Keeper) tryDrop(ctx context.Context, e entry) {
	ctx, cancel := context.WithTimeout(ctx, dropTime)
	defer cancel()
	s := k.source(e.Source) // which may have a newer password
	if s == nil || s.Driver != data.Postgres {
		s, _ = source.Load(e.Block, data.Decode)
	}
	if s == nil || (postgres{s}).drop(ctx, e.Name) != nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	_ = k.change(func(state *keeperState) { // or else it is dropped once more
		state.Retired = slices.DeleteFunc(state.Retired, func(other entry) bool { return other.Name == e.Name })
	})
}
