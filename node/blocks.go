package node

import (
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/hcl/v2"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trigger"
	"github.com/osiris-hdb/osiris/internal/view"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// blocks is a change to what a peer has registered, by name. A nil entry removes one.
type blocks struct {
	services  map[string]*service.Service
	triggers  map[string]*trigger.Trigger
	databases map[string]*data.Source
	views     map[string]*view.Block
	warnings  []string
}

// decodeBlocks returns what files register, once this peer has checked it.
func decodeBlocks(files []*source.File) (blocks, error) {
	b := blocks{
		services: map[string]*service.Service{}, triggers: map[string]*trigger.Trigger{},
		databases: map[string]*data.Source{}, views: map[string]*view.Block{},
	}
	services, diagnostics := service.Decode(files)
	triggers, more := trigger.Decode(files)
	databases, ofDatabases := data.Decode(files)
	views, ofViews := view.Decode(files)
	if err := source.AsError(slices.Concat(diagnostics, more, ofDatabases, ofViews), files); err != nil {
		return b, err
	}
	for _, v := range views {
		b.views[v.Name] = v
	}
	for _, s := range databases {
		b.databases[s.Name] = s
	}
	for _, s := range services {
		b.services[s.Offer.Service] = s
	}
	for _, t := range triggers {
		warning, err := t.Source.Check()
		if err != nil {
			return b, api.Errorf(api.CodeInvalid, "cannot register the trigger %q: %v", t.Name, err)
		}
		if b.triggers[t.Name] = t; warning != "" {
			b.warnings = append(b.warnings, fmt.Sprintf("the trigger %q %s", t.Name, warning))
		}
	}
	return b, nil
}

// configuredBlocks returns what a peer is started with.
func configuredBlocks(config Config) (blocks, error) {
	files, err := source.Read(config.Files...)
	if _, located := err.(*source.Error); located { //nolint:errorlint // Read returns it bare
		return blocks{}, err
	} else if err != nil {
		return blocks{}, invalid(err)
	}
	b, err := decodeBlocks(files)
	if err != nil {
		return b, err
	}
	for _, s := range config.Services {
		built, err := s.build()
		if err != nil {
			return b, err
		}
		if b.services[s.name] != nil {
			return b, api.Errorf(api.CodeInvalid, "the service %q is given twice", s.name)
		}
		b.services[s.name] = built
	}
	return b, nil
}

// shelf holds the registered blocks of one type. Reading it takes no lock.
type shelf[T any] struct {
	bucket string
	decode func([]*source.File) ([]*T, hcl.Diagnostics)
	stored func(*T) *source.Stored // zero for what is not kept across restarts
	held   atomic.Pointer[map[string]*T]
}

func (s *shelf[T]) get(name string) *T { return (*s.held.Load())[name] }

func (s *shelf[T]) names() []string { return slices.Sorted(maps.Keys(*s.held.Load())) }

func (s *shelf[T]) sorted() (all []*T) {
	held := *s.held.Load()
	for _, name := range slices.Sorted(maps.Keys(held)) {
		all = append(all, held[name])
	}
	return all
}

func (s *shelf[T]) load(tx *bbolt.Tx) error {
	held := map[string]*T{}
	s.held.Store(&held)
	bucket := tx.Bucket([]byte(s.bucket))
	if bucket == nil {
		return nil
	}
	return bucket.ForEach(func(name, encoded []byte) error {
		var stored source.Stored
		if err := wire.Decode(encoded, &stored); err != nil {
			return err
		}
		block, err := source.Load(stored, s.decode)
		if err == nil {
			held[string(name)], s.stored(block).By = block, stored.By
		}
		return err
	})
}

// write stores a change, which shows once the transaction has committed.
func (s *shelf[T]) write(tx *bbolt.Tx, change map[string]*T) error {
	bucket, err := tx.CreateBucketIfNotExists([]byte(s.bucket))
	if err != nil {
		return err
	}
	held := maps.Clone(*s.held.Load())
	for name, block := range change {
		if block == nil {
			delete(held, name)
			err = bucket.Delete([]byte(name))
		} else if held[name] = block; s.stored(block).Text != "" {
			err = bucket.Put([]byte(name), wire.Encode(s.stored(block)))
		}
		if err != nil {
			return err
		}
	}
	tx.OnCommit(func() { s.held.Store(&held) })
	return nil
}
