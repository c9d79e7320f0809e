package trigger

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/rules"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// MatchKind is the type of the block of a Match.
const MatchKind = "match"

// The changes of a match, beside changed.
const (
	entered = "entered"
	left    = "left"
)

const (
	// matchKeys tells this source's position from that of another kind which had the trigger's name before.
	matchKeys = "match/"
	// A commit ends with the event that reaches one of these.
	matchesInCommit = 256
	bytesInCommit   = 1 << 20
)

// Catalog is a Feed that can follow a rule, as cluster.Catalog does.
type Catalog interface {
	Follow(ctx context.Context, rule string, tell func(all bool, matches map[string]*api.Resource) error) error
}

// Match observes the resources of the catalog that match a rule, to which its peer has to subscribe.
// Its position has each match as last reported, so that one which has left can still be described.
type Match struct{ Rule string }

func (d *decoder) match(body *hclsyntax.Body) Source {
	d.report(source.Schema{Required: []string{"rule"}}.Check(body, "a match block"))
	var m Match
	d.setting(body, "rule", func(text string) error {
		m.Rule = text
		_, err := rules.Parse(text)
		return err
	})
	return m
}

// Check is that of Source.
func (Match) Check() (string, error) { return "", nil }

// Run is that of Source.
func (m Match) Run(ctx context.Context, feed Feed) error {
	catalog, ok := feed.(Catalog)
	if !ok {
		return errors.New("there is no catalog here")
	}
	r := &matchReport{feed: feed, reported: map[string][]byte{}}
	err := feed.Position(func(key string, stored []byte) {
		var resource struct{ ID string }
		if json.Unmarshal(stored, &resource) == nil && key == matchKey(resource.ID) {
			r.reported[resource.ID] = bytes.Clone(stored)
		}
	})
	if err != nil {
		return err
	}
	feed.Describe("waiting for the matches from the backbone")
	return catalog.Follow(ctx, m.Rule, r.tell)
}

// matchKey is short, whatever the length of an IRI.
func matchKey(id string) string { return fmt.Sprintf("%s%x", matchKeys, sha256.Sum256([]byte(id))) }

// matchReport turns the matches' differences from the position into events.
type matchReport struct {
	feed     Feed
	reported map[string][]byte // by id

	events   []json.RawMessage
	position []kv.Write
	size     int
}

func (r *matchReport) tell(all bool, matches map[string]*api.Resource) error {
	ids := slices.Collect(maps.Keys(matches))
	if all {
		ids = slices.AppendSeq(ids, maps.Keys(r.reported))
	}
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if err := r.compare(id, matches[id]); err != nil {
			return err
		}
	}
	if err := r.commit(); err != nil {
		return err
	}
	r.feed.Report(nil)
	r.feed.Describe(fmt.Sprintf("matches: %d", len(r.reported)))
	return nil
}

func (r *matchReport) compare(id string, match *api.Resource) error {
	var now []byte
	if match != nil {
		text, err := api.Encode(match)
		if err != nil {
			return err
		}
		now = bytes.TrimSpace(text)
	}
	resource, change := now, changed
	switch before := r.reported[id]; {
	case bytes.Equal(before, now):
		return nil
	case before == nil:
		change = entered
	case now == nil:
		resource, change = before, left
	}
	if r.reported[id] = now; now == nil {
		delete(r.reported, id)
	}
	r.events = append(r.events, value.Object(value.Member{Key: "resource", Value: resource}, value.Member{Key: "change", Value: value.String(change)}))
	r.position = append(r.position, kv.Write{Key: matchKey(id), Value: now})
	if r.size += len(resource); len(r.events) < matchesInCommit && r.size < bytesInCommit {
		return nil
	}
	return r.commit()
}

func (r *matchReport) commit() (err error) {
	if len(r.events) > 0 {
		_, err = r.feed.Emit(r.events, r.position)
	}
	r.events, r.position, r.size = nil, nil, 0
	return err
}
