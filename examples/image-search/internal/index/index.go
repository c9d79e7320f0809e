// Package index keeps pictures' features in a bbolt file, and finds the nearest.
//
// Every change comes with its call's idempotency key, which is stored in the same transaction and
// kept for good. So a repeat changes nothing, however late it comes.
package index

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/feature"
)

var (
	entries  = []byte("entries")  // path → Entry without its preview, so that a search reads little
	previews = []byte("previews") // path → JPEG
	writers  = []byte("writers")  // path → the key of the call that put it
	spent    = []byte("spent")    // the keys of calls that are done or undone
)

// Entry is what the index knows about a picture.
type Entry struct {
	Path    string         `json:"path"`
	Name    string         `json:"name"`  // to show: the path within the folder
	Stamp   string         `json:"stamp"` // which version of the file it describes
	Width   int            `json:"width"`
	Height  int            `json:"height"`
	Colour  feature.Vector `json:"colour"`
	Texture feature.Vector `json:"texture"`
	Preview []byte         `json:"preview,omitempty"`
}

// Index is safe for concurrent use.
type Index struct{ db *bbolt.DB }

// Open creates the file if there is none.
func Open(path string) (*Index, error) {
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{Timeout: time.Second})
	if err != nil {
		return nil, fmt.Errorf("open %s, which only one program can use at a time: %w", path, err)
	}
	err = db.Update(func(tx *bbolt.Tx) error {
		for _, name := range [][]byte{entries, previews, writers, spent} {
			if _, err := tx.CreateBucketIfNotExists(name); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Index{db}, nil
}

// Close waits for the transactions in progress.
func (x *Index) Close() error { return x.db.Close() }

// Put adds or replaces an entry.
func (x *Index) Put(key string, entry Entry) error {
	path, preview := []byte(entry.Path), entry.Preview
	entry.Preview = nil
	record, err := json.Marshal(entry)
	if err != nil {
		return err
	}
	return x.once(key, func(tx *bbolt.Tx) error {
		return errors.Join(
			tx.Bucket(entries).Put(path, record),
			tx.Bucket(previews).Put(path, preview),
			tx.Bucket(writers).Put(path, []byte(key)))
	})
}

// Remove deletes a path's entry, if it has one.
func (x *Index) Remove(key, path string) error {
	return x.once(key, func(tx *bbolt.Tx) error { return remove(tx, []byte(path)) })
}

// Retract undoes the Put with that key: it deletes the entry unless a later call has replaced it,
// and disarms the Put if that has yet to come.
func (x *Index) Retract(putKey, path string) error {
	return x.db.Update(func(tx *bbolt.Tx) error {
		if string(tx.Bucket(writers).Get([]byte(path))) == putKey {
			if err := remove(tx, []byte(path)); err != nil {
				return err
			}
		}
		return spend(tx, putKey)
	})
}

func (x *Index) once(key string, change func(*bbolt.Tx) error) error {
	return x.db.Update(func(tx *bbolt.Tx) error {
		if tx.Bucket(spent).Get([]byte(key)) != nil {
			return nil
		}
		return errors.Join(change(tx), spend(tx, key))
	})
}

func spend(tx *bbolt.Tx, key string) error { return tx.Bucket(spent).Put([]byte(key), []byte{1}) }

func remove(tx *bbolt.Tx, path []byte) error {
	return errors.Join(tx.Bucket(entries).Delete(path), tx.Bucket(previews).Delete(path), tx.Bucket(writers).Delete(path))
}
