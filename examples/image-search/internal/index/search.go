package index

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/feature"
)

// ErrNotIndexed is the error for a path that has no entry.
var ErrNotIndexed = errors.New("the picture is not in the index")

// Match is a picture, and how far it is from another.
type Match struct {
	Path     string  `json:"path"`
	Distance float64 `json:"distance"` // the mean of the next two
	Colour   float64 `json:"colour"`
	Texture  float64 `json:"texture"`
}

// Nearest compares a picture with every other, and returns the closest first.
func (x *Index) Nearest(path string, count int) ([]Match, error) {
	matches := []Match{}
	err := x.db.View(func(tx *bbolt.Tx) error {
		query, err := get(tx, path)
		if err != nil {
			return err
		}
		return tx.Bucket(entries).ForEach(func(_, record []byte) error {
			var other Entry
			if err := json.Unmarshal(record, &other); err != nil || other.Path == path {
				return err
			}
			colour, texture := feature.Distance(query.Colour, other.Colour), feature.Distance(query.Texture, other.Texture)
			matches = append(matches, Match{Path: other.Path, Distance: (colour + texture) / 2, Colour: colour, Texture: texture})
			return nil
		})
	})
	slices.SortStableFunc(matches, func(a, b Match) int { return cmp.Compare(a.Distance, b.Distance) })
	return matches[:min(max(count, 0), len(matches))], err
}

// Get returns an entry with its preview.
func (x *Index) Get(path string) (entry Entry, err error) {
	err = x.db.View(func(tx *bbolt.Tx) error {
		entry, err = get(tx, path)
		return err
	})
	return entry, err
}

// Paths lists the pictures in order.
func (x *Index) Paths() ([]string, error) {
	paths := []string{}
	err := x.db.View(func(tx *bbolt.Tx) error {
		return tx.Bucket(entries).ForEach(func(path, _ []byte) error {
			paths = append(paths, string(path))
			return nil
		})
	})
	return paths, err
}

func get(tx *bbolt.Tx, path string) (entry Entry, err error) {
	record := tx.Bucket(entries).Get([]byte(path))
	if record == nil {
		return entry, ErrNotIndexed
	}
	err = json.Unmarshal(record, &entry)
	entry.Preview = bytes.Clone(tx.Bucket(previews).Get([]byte(path)))
	return entry, err
}
