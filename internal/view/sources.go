package view

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
	"github.com/osiris-hdb/osiris/internal/view/internal/store"
)

const checkPatience = 5 * time.Second

// peerOf returns the peer of a source. Of several it prefers that with the id last, and then this one.
func (k *Keeper) peerOf(ctx context.Context, name, last string) (cluster.Member, error) {
	other := func(s cluster.Source) bool { return s.Name != name }
	offers := slices.DeleteFunc(slices.Clone(k.Repo.Sources()), other)
	if len(offers) == 0 && k.Source(name) == nil {
		offers = slices.DeleteFunc(slices.Clone(k.Repo.FreshSources(ctx)), other)
	}
	switch i := slices.IndexFunc(offers, func(s cluster.Source) bool { return s.Peer.ID.String() == last }); {
	case i >= 0:
		return offers[i].Peer, nil
	case k.Source(name) != nil:
		return k.Repo.Self(), nil
	case len(offers) == 1:
		return offers[0].Peer, nil
	case len(offers) == 0:
		return cluster.Member{}, errors.New("no peer has a source of that name; `osiris sources` lists those there are")
	}
	return cluster.Member{}, fmt.Errorf("both %s and %s have a source of that name; rename one", offers[0].Peer.Name, offers[1].Peer.Name)
}

func (k *Keeper) member(id string) (cluster.Member, bool) {
	members := k.Repo.Members()
	if i := slices.IndexFunc(members, func(m cluster.Member) bool { return m.ID.String() == id }); i >= 0 {
		return members[i], true
	}
	return cluster.Member{}, false
}

// allowOf returns whom a source admits now, or else last did.
func (k *Keeper) allowOf(name string, stored store.Source) access.Allow {
	if own := k.Source(name); own != nil && stored.Peer == k.Host.ID().String() {
		return own.Allow
	}
	for _, s := range k.Repo.Sources() {
		if s.Name == name && s.Peer.ID.String() == stored.Peer {
			return s.Allow
		}
	}
	return stored.Allow
}

type tableName struct {
	Source string `cbor:"1,keyasint"`
	Table  string `cbor:"2,keyasint"`
}

// examined is what a database says of a table. It is empty if that did not answer.
type examined struct {
	Obstacle string         `cbor:"1,keyasint,omitempty"`
	Columns  []query.Column `cbor:"2,keyasint,omitempty"`
}

// Check refuses views whose databases say that a table cannot be followed, or lacks a column. What does not answer
// may do so later. The sources are those that this peer is being given with the views.
func (k *Keeper) Check(ctx context.Context, blocks map[string]*Block, sources map[string]*data.Source) error {
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	for _, name := range slices.Sorted(maps.Keys(blocks)) {
		if err := k.checkQuery(ctx, blocks[name].query, sources); err != nil {
			return api.Errorf(api.CodeInvalid, "cannot register the view %q: %v", name, err)
		}
	}
	return nil
}

func (k *Keeper) checkQuery(ctx context.Context, q *query.Query, sources map[string]*data.Source) error {
	var columns [][]query.Column
	for _, table := range q.Tables {
		var found examined
		if s := sources[table.Source]; s != nil {
			found = examine(ctx, s, table.Name)
		} else if peer, err := k.peerOf(ctx, table.Source, ""); err == nil {
			found, _ = transport.Ask[examined](ctx, k.Host, peer.ID, checkCall, tableName{table.Source, table.Name})
		}
		if found.Obstacle != "" {
			return errors.New(found.Obstacle)
		} else if found.Columns != nil {
			columns = append(columns, found.Columns)
		}
	}
	if len(columns) < len(q.Tables) {
		return nil
	}
	_, err := q.Bind(columns)
	return err
}

func (k *Keeper) serveCheck(ctx context.Context, _ transport.PeerID, name tableName) (found examined, _ error) {
	if s := k.Source(name.Source); s != nil {
		found = examine(ctx, s, name.Table)
	}
	return found, nil
}

func examine(ctx context.Context, s *data.Source, table string) (found examined) {
	if err := capture.Check(ctx, s.Name, s, []string{table}); err != nil {
		if s.Ping(ctx) == nil {
			found.Obstacle = err.Error()
		}
	} else if described, err := capture.Describe(ctx, s, table); err == nil {
		for _, c := range described.Columns {
			found.Columns = append(found.Columns, query.Column(c))
		}
	}
	return found
}
