package view

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/view/internal/store"
)

const (
	pageBytes    = 2 << 20
	changesBytes = 256 << 10
	// A reader waits so long for a view to load, and for changes.
	readPatience, changesPatience = 2 * time.Second, time.Second
)

// place is a place in the log of one store.
type place struct {
	Store  string `cbor:"1,keyasint,omitempty"`
	Number uint64 `cbor:"2,keyasint,omitempty"`
}

func (p place) String() string { return fmt.Sprintf("%s-%d", p.Store, p.Number) }

// parsePlace also reads the Next of a page, which has the same form.
func parsePlace(text string) (place, error) {
	id, digits, _ := strings.Cut(text, "-")
	number, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || id == "" {
		return place{}, api.Errorf(api.CodeInvalid, "%.80q is not from an earlier answer about a view; leave it out to begin anew", text)
	}
	return place{id, number}, nil
}

// question is what a reader asks of a view's peer.
type question struct {
	View   string         `cbor:"1,keyasint"`
	Caller *access.Caller `cbor:"2,keyasint,omitempty"`
	After  place          `cbor:"3,keyasint"` // zero for the first page, or for where the log ends
	Limit  int            `cbor:"4,keyasint,omitempty"`
	Wait   bool           `cbor:"5,keyasint,omitempty"` // for changes
}

type page struct {
	View api.View `cbor:"1,keyasint"`
	Rows [][]byte `cbor:"2,keyasint,omitempty"`
	Next place    `cbor:"3,keyasint"`
	At   place    `cbor:"4,keyasint"` // in the log
}

type changes struct {
	View    api.View      `cbor:"1,keyasint"`
	After   place         `cbor:"2,keyasint"` // other than was asked for, if the log lacks that
	Entries []store.Entry `cbor:"3,keyasint,omitempty"`
}

func (k *Keeper) serveList(context.Context, transport.PeerID, struct{}) (views []api.View, _ error) {
	for _, v := range *k.views.Load() {
		views = append(views, v.describe(v.store.State()))
	}
	return views, nil
}

// answer runs read on the view of a question. The caller is checked afterwards too, when the sources of what was read are known.
func answer[T any](k *Keeper, q question, read func(*view) (T, error)) (none T, _ error) {
	v := (*k.views.Load())[q.View]
	if v == nil {
		return none, api.Errorf(api.CodeNotFound, "there is no view %q; `osiris view list` lists them", q.View)
	}
	if err := v.admit(q.Caller); err != nil {
		return none, err
	}
	result, err := read(v)
	if v.life.Err() != nil {
		return none, api.Errorf(api.CodeUnavailable, "the view %q is being closed or replaced; ask again", q.View)
	} else if refusal := v.admit(q.Caller); refusal != nil {
		return none, refusal
	}
	return result, err
}

func (k *Keeper) serveRows(ctx context.Context, _ transport.PeerID, q question) (page, error) {
	return answer(k, q, func(v *view) (page, error) {
		if q.After != (place{}) {
			return k.readings.page(v, q.After)
		}
		loading, cancel := context.WithTimeout(ctx, readPatience)
		defer cancel()
		v.awaitLoad(loading)
		return v.firstPage(ctx, q.Limit)
	})
}

// firstPage puts the rows that it has no room for in a reading.
func (v *view) firstPage(ctx context.Context, limit int) (first page, _ error) {
	var rest *reading
	var failure error
	size := 0
	state, err := v.store.Rows(func(row []byte) bool {
		if size < pageBytes {
			first.Rows, size = append(first.Rows, bytes.Clone(row)), size+len(row)
			return limit == 0 || len(first.Rows) < limit && size < pageBytes
		}
		if rest == nil {
			rest, failure = v.keeper.readings.begin(v)
		}
		if failure == nil {
			failure = errors.Join(rest.add(row), ctx.Err())
		}
		return failure == nil
	})
	if err = errors.Join(err, failure); err == nil {
		first.View, first.At = v.describe(state), place{state.ID, state.Head}
	}
	switch {
	case rest != nil:
		return v.keeper.readings.finish(rest, first, err)
	case err == nil && !state.Loaded():
		cause := strings.Join(first.View.Errors(), "; ")
		if cause == "" {
			return page{}, api.Errorf(api.CodeUnavailable, "the view %q is still loading; ask again", v.name)
		}
		return page{}, api.Errorf(api.CodeUnavailable, "the view %q has not loaded, and keeps trying its source %s", v.name, cause)
	}
	return first, err
}

func (k *Keeper) serveChanges(ctx context.Context, _ transport.PeerID, q question) (changes, error) {
	return answer(k, q, func(v *view) (changes, error) {
		changed := v.next()
		if state := v.store.State(); q.Wait && q.After == (place{state.ID, state.Head}) {
			select {
			case <-changed:
			case <-time.After(changesPatience):
			case <-ctx.Done():
			}
		}
		entries, state, err := v.store.Log(q.After.Number, changesBytes)
		switch {
		case err != nil:
			return changes{}, err
		case q.After == place{}:
			return changes{View: v.describe(state), After: place{state.ID, state.Head}}, nil
		case q.After.Store != state.ID || q.After.Number < state.Dropped || q.After.Number > state.Head:
			return changes{View: v.describe(state), After: place{state.ID, state.Dropped}}, nil
		}
		return changes{v.describe(state), q.After, entries}, nil
	})
}
