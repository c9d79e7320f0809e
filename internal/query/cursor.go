package query

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	// pageSize is how many bytes of rows a cursor reads ahead.
	pageSize = 256 << 10
	// idleTime ends a cursor whose caller has died. It is longer than a caller waits for its own reader.
	idleTime = 3 * time.Minute
)

var errNoCursor = errors.New("its peer has restarted, or has given the query up")

// request opens a cursor.
type request struct {
	Cursor    string          `cbor:"1,keyasint,omitempty"`
	Source    string          `cbor:"2,keyasint,omitempty"`
	Statement string          `cbor:"3,keyasint,omitempty"`
	Args      json.RawMessage `cbor:"4,keyasint,omitempty"` // a list
	By        *access.Caller  `cbor:"5,keyasint,omitempty"`
	Timeout   time.Duration   `cbor:"6,keyasint,omitempty"`
}

// page is what a cursor has read since the last one. Only the last has Columns or an Error.
type page struct {
	Rows    []byte   `cbor:"1,keyasint,omitempty"` // a line for each
	Done    bool     `cbor:"2,keyasint,omitempty"`
	Columns []string `cbor:"3,keyasint,omitempty"`
	Error   string   `cbor:"4,keyasint,omitempty"`
}

func (p page) split() (rows []json.RawMessage) {
	for line := range bytes.Lines(p.Rows) {
		rows = append(rows, slices.Clip(bytes.TrimSuffix(line, []byte("\n"))))
	}
	return rows
}

// cursor is a statement under way on one of this peer's sources.
type cursor struct {
	end         context.CancelFunc
	idle        *time.Timer
	grown, room chan struct{} // each holds one notice

	mu      sync.Mutex
	pending page
}

func notify(waiter chan<- struct{}) {
	select {
	case waiter <- struct{}{}:
	default:
	}
}

func (m *Mediator) open(ctx context.Context, from transport.PeerID, r request) (page, error) {
	own := m.config.Own()
	at := slices.IndexFunc(own, func(s *data.Source) bool { return s.Name == r.Source })
	if at < 0 {
		return page{Done: true, Error: "it has just been unregistered"}, nil
	}
	if allow := own[at].Allow; !allow.Admits(r.By) {
		return page{Done: true, Error: "denied: it " + allow.Refusal(r.By)}, nil
	}
	life, end := context.WithCancel(m.config.Life)
	c := &cursor{end: end, idle: time.AfterFunc(idleTime, end), grown: make(chan struct{}, 1), room: make(chan struct{}, 1)}
	m.cursors.Store(r.Cursor, c)
	context.AfterFunc(life, func() {
		c.idle.Stop()
		m.cursors.Delete(r.Cursor)
	})
	go c.read(life, own[at], r)
	return m.next(ctx, from, r.Cursor)
}

func (c *cursor) read(ctx context.Context, from *data.Source, r request) {
	ctx, cancel := context.WithTimeout(ctx, r.Timeout)
	defer cancel()
	args, _ := value.Elements(r.Args)
	columns, err := from.Read(ctx, r.Statement, args, func(row json.RawMessage) error { return c.add(ctx, row) })
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = late(r.Timeout)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending.Done, c.pending.Columns = true, columns; err != nil {
		c.pending.Error = err.Error()
	}
	notify(c.grown)
}

// add returns once there is room for another row.
func (c *cursor) add(ctx context.Context, row json.RawMessage) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending.Rows = append(append(c.pending.Rows, row...), '\n')
	for notify(c.grown); len(c.pending.Rows) >= pageSize && ctx.Err() == nil; {
		c.mu.Unlock()
		select {
		case <-c.room:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
	return ctx.Err()
}

// next waits for a row or the end. A caller that goes meanwhile ends the statement.
func (m *Mediator) next(ctx context.Context, _ transport.PeerID, id string) (page, error) {
	found, ok := m.cursors.Load(id)
	if !ok {
		return page{}, errNoCursor
	}
	c := found.(*cursor)
	for c.idle.Stop(); ; {
		c.mu.Lock()
		p := c.pending
		c.pending = page{}
		c.mu.Unlock()
		switch notify(c.room); {
		case p.Done:
			c.end()
			return p, nil
		case len(p.Rows) > 0:
			c.idle.Reset(idleTime)
			return p, nil
		}
		select {
		case <-c.grown:
		case <-ctx.Done():
			c.end()
			return page{}, ctx.Err()
		}
	}
}

func (m *Mediator) close(_ context.Context, _ transport.PeerID, id string) (struct{}, error) {
	if found, ok := m.cursors.Load(id); ok {
		found.(*cursor).end()
	}
	return struct{}{}, nil
}
