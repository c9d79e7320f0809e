package view

import (
	"bufio"
	"crypto/rand"
	"encoding/binary"
	"io"
	"os"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	maxReadings = 16
	readingLife = time.Minute // after its last use
)

// A reading has the rows after a first page, in a file, each after its length. So all pages show one moment, and
// a slow reader holds up nothing.
type reading struct {
	id     string
	view   *view
	file   *os.File
	writer *bufio.Writer
	size   int64
	first  page // without its rows
	expiry *time.Timer
}

type readings struct {
	mu   sync.Mutex
	open map[string]*reading
}

func (s *readings) begin(v *view) (*reading, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= maxReadings {
		return nil, api.Errorf(api.CodeOverloaded, "the view's peer is serving %d readings of several pages; ask again later, or give a limit", maxReadings)
	}
	if err := v.keeper.Room(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(v.keeper.Dir, "reading-")
	if err != nil {
		return nil, err
	}
	r := &reading{id: rand.Text(), view: v, file: file, writer: bufio.NewWriterSize(file, 64<<10)}
	s.open[r.id] = r
	return r, nil
}

func (r *reading) add(row []byte) error {
	length := binary.BigEndian.AppendUint32(r.writer.AvailableBuffer(), uint32(len(row)))
	r.size += int64(len(length) + len(row))
	_, _ = r.writer.Write(length) // the next write reports it
	_, err := r.writer.Write(row)
	return err
}

// finish returns the first page with its Next, unless there was an error.
func (s *readings) finish(r *reading, first page, err error) (page, error) {
	if err == nil {
		err = r.writer.Flush()
	}
	if err != nil {
		s.drop(r.id)
		return page{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	r.first, r.expiry = page{View: first.View, At: first.At}, time.AfterFunc(readingLife, func() { s.drop(r.id) })
	first.Next = place{Store: r.id}
	return first, nil
}

func (s *readings) page(v *view, from place) (page, error) {
	gone := api.Errorf(api.CodeConflict, "these pages of the view %q are no longer kept; begin again with the first", v.name)
	s.mu.Lock()
	r := s.open[from.Store]
	kept := r != nil && r.view == v && r.expiry != nil && r.expiry.Reset(readingLife)
	s.mu.Unlock()
	if !kept {
		return page{}, gone
	}
	p, at := r.first, int64(from.Number)
	rows := bufio.NewReaderSize(io.NewSectionReader(r.file, at, r.size), 64<<10)
	for size := 0; at < r.size && size < pageBytes; {
		var length [4]byte
		if _, err := io.ReadFull(rows, length[:]); err != nil || int64(binary.BigEndian.Uint32(length[:])) > r.size-at {
			return page{}, gone
		}
		row := make([]byte, binary.BigEndian.Uint32(length[:]))
		if _, err := io.ReadFull(rows, row); err != nil {
			return page{}, gone
		}
		p.Rows, size, at = append(p.Rows, row), size+len(row), at+int64(len(length)+len(row))
	}
	if at < r.size {
		p.Next = place{r.id, uint64(at)}
	} else {
		s.drop(r.id)
	}
	return p, nil
}

func (s *readings) drop(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.remove(id)
}

func (s *readings) dropAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id := range s.open {
		s.remove(id)
	}
}

// remove needs s.mu. What it fails to remove goes at the peer's next start.
func (s *readings) remove(id string) {
	if r := s.open[id]; r != nil {
		delete(s.open, id)
		_ = r.file.Close()
		_ = os.Remove(r.file.Name())
	}
}
