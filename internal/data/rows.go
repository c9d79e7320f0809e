package data

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/value"
)

// rowWriter makes a JSON object of each row of a result.
type rowWriter struct {
	lead    *value.Member               // if not nil, each row begins with it
	take    func(json.RawMessage) error // the row is valid only during the call
	columns []string                    // distinct

	keys   [][]byte
	buffer []byte
}

// setColumns numbers those that repeat a name: id, id_2.
func (w *rowWriter) setColumns(names []string) {
	w.columns, w.keys = nil, nil
	given, taken := map[string]bool{}, map[string]bool{}
	if w.lead != nil {
		taken[w.lead.Key] = true
	}
	for _, name := range names {
		given[name] = true
	}
	for _, name := range names {
		distinct := name
		for n := 2; taken[distinct] || distinct != name && given[distinct]; n++ {
			distinct = name + "_" + strconv.Itoa(n)
		}
		taken[distinct] = true
		w.columns, w.keys = append(w.columns, distinct), append(w.keys, append(value.String(distinct), ':'))
	}
	if w.lead != nil {
		w.buffer = slices.Concat([]byte("{"), value.String(w.lead.Key), []byte(":"), w.lead.Value)
	} else {
		w.buffer = []byte("{")
	}
}

// write passes on one row, whose values appendValue gives.
func (w *rowWriter) write(appendValue func(out []byte, column int) []byte) error {
	row := w.buffer
	for i, key := range w.keys {
		if len(row) > 1 {
			row = append(row, ',')
		}
		row = appendValue(append(row, key...), i)
	}
	row = append(row, '}')
	w.buffer = row[:len(w.buffer)]
	return w.take(row)
}
