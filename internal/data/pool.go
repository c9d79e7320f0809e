package data

import (
	"context"
	"encoding/json"
	"sync"
)

// A conn is one session with a database, for one goroutine at a time.
type conn interface {
	// run executes one statement, and returns how many rows it changed. Its error is an *Error, or that of rows.
	// Unless the error has a State, the connection is good for nothing but close.
	run(ctx context.Context, statement string, args []json.RawMessage, rows *rowWriter) (affected int64, err error)
	close()
}

// command runs a statement whose rows are of no interest.
func command(ctx context.Context, c conn, statement string, args ...json.RawMessage) error {
	_, err := c.run(ctx, statement, args, &rowWriter{take: func(json.RawMessage) error { return nil }})
	return err
}

// pool lends a bounded number of connections, each inside a transaction.
type pool struct {
	source   *Source
	readOnly bool
	places   chan struct{}

	mu     sync.Mutex
	idle   []conn
	closed bool
}

func newPool(s *Source, readOnly bool, size int) *pool {
	return &pool{source: s, readOnly: readOnly, places: make(chan struct{}, size)}
}

// begin returns a connection that has run the opening statements, and must be released. Idle ones that have died
// meanwhile are found out by those, and passed over.
func (p *pool) begin(ctx context.Context, opening ...string) (conn, error) {
	select {
	case p.places <- struct{}{}:
	case <-ctx.Done():
		return nil, unconnected(ctx.Err())
	}
	for {
		c, reused := p.takeIdle()
		var err error
		if !reused {
			if c, err = p.source.connect(ctx, p.readOnly); err != nil {
				<-p.places
				return nil, unconnected(err)
			}
		}
		for i := 0; i < len(opening) && err == nil; i++ {
			err = command(ctx, c, opening[i])
		}
		if err == nil {
			return c, nil
		}
		if c.close(); !reused || ctx.Err() != nil || stateOf(err) != "" {
			<-p.places
			return nil, err
		}
	}
}

func (p *pool) takeIdle() (c conn, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last := len(p.idle) - 1; last >= 0 {
		c, p.idle = p.idle[last], p.idle[:last]
	}
	return c, c != nil
}

// release keeps a connection that is outside a transaction, and closes any other, which rolls that back.
func (p *pool) release(c conn, reusable bool) {
	p.mu.Lock()
	if reusable = reusable && !p.closed; reusable {
		p.idle = append(p.idle, c)
	}
	p.mu.Unlock()
	if !reusable {
		c.close()
	}
	<-p.places
}

func (p *pool) close() {
	p.mu.Lock()
	idle := p.idle
	p.idle, p.closed = nil, true
	p.mu.Unlock()
	for _, c := range idle {
		c.close()
	}
}
