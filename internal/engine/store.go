package engine

import (
	"iter"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// store is a seat's tables with its pending writes. A quick call ends within the batch that queued
// it, so a queued call is written only when the batch is cut, or its tables are read.
type store struct {
	*kv.Overlay
	unwritten []*work
}

func (s *store) writeLater(w *work) { w.unwritten, s.unwritten = true, append(s.unwritten, w) }

func (s *store) writeQueued() {
	for i, w := range s.unwritten {
		if s.unwritten[i] = nil; w.unwritten {
			w.unwritten = false
			s.Put(w.Index, []byte(w.key()))
			s.save(w)
		}
	}
	s.unwritten = s.unwritten[:0]
}

func (s *store) save(w *work) {
	w.stored = true
	s.Put(w.key(), wire.Encode(w))
}

func (s *store) before(key string) *kv.Overlay {
	if len(s.unwritten) > 0 && (key[:1] == tableWork || key[:1] == tableQueue) {
		s.writeQueued()
	}
	return s.Overlay
}

func (s *store) Get(key string) []byte { return s.before(key).Get(key) }

func (s *store) Ascend(from, to string) iter.Seq2[string, []byte] {
	return s.before(from).Ascend(from, to)
}

func (s *store) Descend(from, to string) iter.Seq2[string, []byte] {
	return s.before(from).Descend(from, to)
}
