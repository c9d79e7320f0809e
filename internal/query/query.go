// Package query puts one statement to every source on a topic, and merges their rows. Each peer is both a caller
// and the mediator of its own sources.
//
// The caller pulls rows from a cursor on each source's peer, a page at a time. So a slow reader slows the databases
// down, and no peer holds more than a few pages for each source.
package query

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	callOpen, callNext, callClose, callPing = "sources/open", "sources/next", "sources/close", "sources/ping"

	maxStatement = 1 << 20
	closeTime    = 2 * time.Second
)

// Config is what a Mediator needs.
type Config struct {
	Life      context.Context // ends the cursors
	Host      *transport.Host
	Directory cluster.SourceDirectory
	Own       func() []*data.Source
}

// Mediator implements api.Databases.
type Mediator struct {
	config  Config
	cursors sync.Map // by the id that the caller chose
}

// New returns a Mediator that answers the other peers.
func New(config Config) *Mediator {
	m := &Mediator{config: config}
	transport.Serve(config.Host, callOpen, m.open)
	transport.Serve(config.Host, callNext, m.next)
	transport.Serve(config.Host, callClose, m.close)
	transport.Serve(config.Host, callPing, func(ctx context.Context, _ transport.PeerID, _ struct{}) (map[string]string, error) {
		return Ping(ctx, config.Own()), nil
	})
	return m
}

// Query implements api.Databases.
func (m *Mediator) Query(ctx context.Context, q api.Query, deliver func([]json.RawMessage) error) (api.QueryResult, error) {
	request, err := newRequest(ctx, q)
	if err != nil {
		return api.QueryResult{}, err
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	timed, cancel := context.WithTimeout(ctx, request.Timeout)
	defer cancel()
	sources, err := m.onTopic(timed, q.Topic)
	if err != nil {
		return api.QueryResult{}, err
	}

	var (
		delivering sync.Mutex
		asking     sync.WaitGroup
	)
	inTurn := func(rows []json.RawMessage) {
		delivering.Lock()
		defer delivering.Unlock()
		if ctx.Err() == nil {
			if err := deliver(rows); err != nil {
				abort(err)
			}
		}
	}
	columns, failures := make([][]string, len(sources)), make([]error, len(sources))
	for i, s := range sources {
		asking.Go(func() { columns[i], failures[i] = m.pull(timed, s, request, inTurn) })
	}
	asking.Wait()
	return summarize(sources, columns, failures), context.Cause(ctx)
}

func newRequest(ctx context.Context, q api.Query) (request, error) {
	r := request{Statement: strings.TrimPrefix(q.Query, "\uFEFF"), By: access.From(ctx), Timeout: cmp.Or(q.Timeout, api.QueryTime)}
	switch {
	case q.Topic == "" || strings.TrimSpace(r.Statement) == "":
		return r, api.Errorf(api.CodeInvalid, "a query needs a topic, and a statement such as SELECT code FROM lifts")
	case len(r.Statement) > maxStatement:
		return r, api.Errorf(api.CodeTooLarge, "the statement is larger than the limit of %d MiB; give values in args", maxStatement>>20)
	}
	var err error
	r.Args, err = api.ParseValue("args", value.List(q.Args...))
	return r, err
}

// onTopic refuses a query that no source would answer.
func (m *Mediator) onTopic(ctx context.Context, topic string) (sources []cluster.Source, err error) {
	var topics, wanted []string
	by, admitted := access.From(ctx), false
	for _, s := range m.config.Directory.FreshSources(ctx) {
		if topics = append(topics, s.Topics...); slices.Contains(s.Topics, topic) {
			sources, wanted, admitted = append(sources, s), append(wanted, s.Allow...), admitted || s.Allow.Admits(by)
		}
	}
	switch {
	case len(sources) == 0:
		return nil, api.Errorf(api.CodeNotFound, "no source has the topic %.200q; `osiris sources` lists them.%s", topic, source.DidYouMean(topic, topics))
	case !admitted:
		return nil, api.Errorf(api.CodeDenied, "each source on the topic %q %s", topic, access.NewAllow(wanted).Refusal(by))
	}
	return sources, nil
}

// pull delivers the rows of one source, and returns its columns.
func (m *Mediator) pull(ctx context.Context, s cluster.Source, r request, deliver func([]json.RawMessage)) ([]string, error) {
	r.Cursor, r.Source = rand.Text(), s.Name
	p, err := transport.Ask[page](ctx, m.config.Host, s.Peer.ID, callOpen, r)
	count := 0
	for ; err == nil; p, err = transport.Ask[page](ctx, m.config.Host, s.Peer.ID, callNext, r.Cursor) {
		if rows := p.split(); len(rows) > 0 {
			count += len(rows)
			deliver(rows)
		}
		if p.Done {
			break
		}
	}
	switch {
	case err == nil && p.Error == "":
		return p.Columns, nil
	case err == nil:
		err = errors.New(p.Error)
	case ctx.Err() != nil:
		err = late(r.Timeout)
		go m.abandon(s.Peer.ID, r.Cursor)
	case errors.Is(err, transport.ErrUnreachable):
		err = outOfReach(s.Peer)
	}
	if count > 0 {
		err = fmt.Errorf("after %d of its rows: %w", count, err)
	}
	return nil, err
}

func late(timeout time.Duration) error { return fmt.Errorf("it did not finish within %s", timeout) }

func outOfReach(peer cluster.Member) error {
	return fmt.Errorf("the peer %s is out of reach", peer.Name)
}

func (m *Mediator) abandon(peer transport.PeerID, cursor string) {
	ctx, cancel := context.WithTimeout(m.config.Life, closeTime)
	defer cancel()
	_, _ = transport.Ask[struct{}](ctx, m.config.Host, peer, callClose, cursor) // or else the cursor expires
}

func summarize(sources []cluster.Source, columns [][]string, failures []error) api.QueryResult {
	result := api.QueryResult{Missing: []api.MissingSource{}, Columns: []string{api.SourceColumn}}
	for i, s := range sources {
		if failures[i] != nil {
			result.Missing = append(result.Missing, api.MissingSource{Source: s.Name, Peer: s.Peer.Name, Error: failures[i].Error()})
		}
		for _, column := range columns[i] {
			if !slices.Contains(result.Columns, column) {
				result.Columns = append(result.Columns, column)
			}
		}
	}
	return result
}
