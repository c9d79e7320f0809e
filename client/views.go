package client

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// View is the rows of a live view at one moment.
type View struct {
	Columns []string
	Rows    []json.RawMessage // an object each, in no order to rely on
	Lag     time.Duration     // for how long changes of a source may be missing; 0 if none are
}

// ViewEvent is what a watch of a view yields.
type ViewEvent struct {
	// Op is "insert", "update" or "delete". It is "gap", with a Message, where changes were missed: the rows so far
	// are then void, and the present ones come again.
	Op            string
	Before, After json.RawMessage // null where there is no such row
	Message       string
	Present       bool   // it inserts a row that was there when the watch began
	Last          bool   // it ends a transaction, or the present rows
	ID            string // from which another watch of the view goes on, on any peer
}

// viewEvent reports whether an event is one to yield.
func viewEvent(e api.ViewEvent) (ViewEvent, bool) {
	switch c := e.Change; {
	case c != nil:
		return ViewEvent{Op: c.Op, Before: c.Before, After: c.After, Present: c.Present, Last: c.Last, ID: e.ID}, true
	case e.Gap != nil:
		return ViewEvent{Op: e.Gap.Op, Message: e.Gap.Message, ID: e.ID}, true
	}
	return ViewEvent{}, false
}

func viewOf(view api.ViewRows) View {
	return View{Columns: view.Columns, Rows: view.Rows, Lag: time.Duration(view.Lag * float64(time.Second))}
}

// GetView returns all rows of a view on any peer. While that is loading, the error has the code "unavailable".
func (c *Client) GetView(ctx context.Context, name string) (View, error) {
	view, err := once(c, func(peer *api.Client) (api.ViewRows, error) {
		return api.AllRows(ctx, peer, api.ViewFilter{Name: name})
	})
	return viewOf(view), err
}

// WatchView yields the present rows of a view, and then each change. If after is the ID of an event, it goes on from
// there instead. It resumes and ends as WatchItems does.
func (c *Client) WatchView(ctx context.Context, name, after string) iter.Seq2[ViewEvent, error] {
	return func(yield func(ViewEvent, error) bool) {
		watch := api.ViewWatch{Name: name, After: after}
		err := c.keepWatching(ctx, func(peer *api.Client, heard func()) error {
			return peer.WatchView(ctx, watch, func(events []api.ViewEvent) error {
				for _, e := range events {
					heard()
					watch.After = e.ID
					if event, shown := viewEvent(e); shown && !yield(event, nil) {
						return errEnough
					}
				}
				return nil
			})
		})
		if err != nil {
			yield(ViewEvent{}, err)
		}
	}
}
