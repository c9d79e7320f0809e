package view

import (
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
)

// logName names a log among those of one view's peer.
type logName struct {
	View   string `cbor:"1,keyasint"` // the ID of its store
	Source string `cbor:"2,keyasint"`
}

// pull asks a source's peer for the next batches.
type pull struct {
	Log  logName `cbor:"1,keyasint"`
	Feed string  `cbor:"2,keyasint"` // chosen by the first pull
	// Open is set in the first pull, which replaces the log's feed with one from Durable, or from a snapshot.
	Open    []wantedTable `cbor:"3,keyasint,omitempty"`
	Durable []byte        `cbor:"4,keyasint,omitempty"`
}

// wantedTable says which columns leave the source's peer, beside the table's key.
type wantedTable struct {
	Name    string   `cbor:"1,keyasint"`
	Columns []string `cbor:"2,keyasint,omitempty"` // in lower case
	All     bool     `cbor:"3,keyasint,omitempty"`
}

type pulled struct {
	Batches []batch `cbor:"1,keyasint,omitempty"`
	Gap     string  `cbor:"2,keyasint,omitempty"` // why the feed has ended, if only a snapshot helps
}

// batch is a capture.Batch with only the wanted columns.
type batch struct {
	Shapes   []shape  `cbor:"1,keyasint,omitempty"`
	Changes  []change `cbor:"2,keyasint,omitempty"`
	Partial  bool     `cbor:"3,keyasint,omitempty"`
	Position []byte   `cbor:"4,keyasint,omitempty"`
	Behind   bool     `cbor:"5,keyasint,omitempty"`
}

type shape struct {
	Table   int            `cbor:"1,keyasint,omitempty"` // among the wanted
	Columns []query.Column `cbor:"2,keyasint,omitempty"`
}

type change struct {
	Shape    int      `cbor:"1,keyasint,omitempty"`
	Truncate bool     `cbor:"2,keyasint,omitempty"`
	Before   [][]byte `cbor:"3,keyasint,omitempty"`
	After    [][]byte `cbor:"4,keyasint,omitempty"`
	Last     bool     `cbor:"5,keyasint,omitempty"`
}

// narrow returns what a view needs of a batch, and about how many bytes that holds.
func narrow(whole capture.Batch, wanted []wantedTable) (b batch, size int) {
	const overhead = 64
	b = batch{Partial: whole.Partial, Position: whole.Position, Behind: whole.Behind, Changes: make([]change, len(whole.Changes))}
	var tables []*capture.Table // of each shape
	var places [][]int          // of its columns in those of the table
	for i, c := range whole.Changes {
		at := slices.Index(tables, c.Table)
		if at < 0 {
			s, kept := shapeOf(c.Table, wanted)
			at, tables, b.Shapes, places = len(tables), append(tables, c.Table), append(b.Shapes, s), append(places, kept)
		}
		cells := func(row capture.Row) [][]byte {
			if row == nil {
				return nil
			}
			kept := make([][]byte, len(places[at]))
			for i, place := range places[at] {
				kept[i], size = row[place], size+len(row[place])+overhead
			}
			return kept
		}
		b.Changes[i] = change{Shape: at, Truncate: c.Op == capture.Truncate, Before: cells(c.Before), After: cells(c.After), Last: c.Last}
	}
	return b, size + overhead
}

func shapeOf(table *capture.Table, wanted []wantedTable) (s shape, places []int) {
	s.Table = slices.IndexFunc(wanted, func(w wantedTable) bool { return w.Name == table.Name })
	for place, c := range table.Columns {
		// Without a key or a wanted column, the last stands for the row.
		last := place == len(table.Columns)-1 && places == nil
		if w := wanted[s.Table]; c.Key || w.All || last || slices.Contains(w.Columns, strings.ToLower(c.Name)) {
			s.Columns, places = append(s.Columns, query.Column(c)), append(places, place)
		}
	}
	return s, places
}
