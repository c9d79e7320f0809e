package view

import (
	"context"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/view/internal/store"
)

// keepAlive is how often a watch with nothing to say says so.
const keepAlive = 10 * time.Second

// amidPresent is the place of the present rows but the last. No log has it, so a watch from there begins anew.
var amidPresent = place{Store: "present"}

// watch turns the answers of a view's peer into events.
type watch struct {
	api.ViewWatch
	keeper  *Keeper
	deliver func([]api.ViewEvent) error

	at        place
	status    api.View // as last delivered
	delivered time.Time
}

// WatchView is that of api.ViewSpace.
func (k *Keeper) WatchView(ctx context.Context, wanted api.ViewWatch, deliver func([]api.ViewEvent) error) (err error) {
	w := &watch{ViewWatch: wanted, keeper: k, deliver: deliver}
	if w.After != "" {
		w.at, err = parsePlace(w.After)
	} else if !w.OnlyChanges {
		err = w.present(ctx)
	}
	for wait := false; err == nil; wait = true {
		err = w.advance(ctx, wait)
	}
	return err
}

// present waits for the view to load, and delivers its rows.
func (w *watch) present(ctx context.Context) error {
	for q := (question{View: w.Name}); ; {
		c, err := ask[changes](ctx, w.keeper, changesCall, q)
		if err != nil {
			return err
		} else if c.View.State != api.ViewLoading {
			break
		}
		if err := w.send(nil, c.View); err != nil {
			return err
		}
		q.After, q.Wait = c.After, true
	}
	for q := (question{View: w.Name}); ; {
		p, err := ask[page](ctx, w.keeper, rowsCall, q)
		if err != nil {
			return err
		}
		events := make([]api.ViewEvent, len(p.Rows))
		for i, row := range p.Rows {
			events[i] = api.ViewEvent{ID: amidPresent.String(), Change: changeOf(store.Entry{After: row})}
			events[i].Change.Present = true
		}
		if q.After = p.Next; p.Next == (place{}) {
			if last := len(events) - 1; last >= 0 {
				events[last].ID, events[last].Change.Last = p.At.String(), true
			}
			w.at, w.status = p.At, api.View{}
			return w.send(events, p.View)
		}
		if err := w.deliver(events); err != nil {
			return err
		}
	}
}

// advance delivers the next changes.
func (w *watch) advance(ctx context.Context, wait bool) error {
	c, err := ask[changes](ctx, w.keeper, changesCall, question{View: w.Name, After: w.at, Wait: wait})
	if err != nil {
		return err
	}
	var events []api.ViewEvent
	if w.at != (place{}) && w.at != c.After {
		gap := api.ViewEvent{ID: c.After.String(), Gap: &api.ViewGap{Op: "gap", Message: explainGap(w.at, c.After)}}
		if !w.OnlyChanges {
			gap.ID, w.at = amidPresent.String(), amidPresent
			if err := w.deliver([]api.ViewEvent{gap}); err != nil {
				return err
			}
			return w.present(ctx)
		}
		events = append(events, gap)
	}
	w.at = c.After
	for _, entry := range c.Entries {
		w.at.Number++
		events = append(events, api.ViewEvent{ID: w.at.String(), Change: changeOf(entry)})
	}
	return w.send(events, c.View)
}

func explainGap(asked, given place) string {
	switch asked.Store {
	case amidPresent.Store:
		return "the watch was interrupted among the present rows"
	case given.Store:
		return "changes of the view have passed the retention"
	}
	return "the view has been replaced, and has loaded anew"
}

// send delivers events, and after them the status if that is news.
func (w *watch) send(events []api.ViewEvent, status api.View) error {
	id := ""
	if w.at != (place{}) {
		id = w.at.String()
	}
	if status.State != w.status.State || !slices.Equal(status.Errors(), w.status.Errors()) {
		w.status, events = status, append(events, api.ViewEvent{ID: id, Status: &status})
	}
	if len(events) == 0 {
		if time.Since(w.delivered) < keepAlive {
			return nil
		}
		events = []api.ViewEvent{{ID: id}}
	}
	w.delivered = time.Now()
	return w.deliver(events)
}

func changeOf(e store.Entry) *api.ViewChange {
	c := &api.ViewChange{Op: string(capture.Update), Before: e.Before, After: e.After, Last: e.Last}
	if len(e.Before) == 0 {
		c.Op, c.Before = string(capture.Insert), []byte("null")
	} else if len(e.After) == 0 {
		c.Op, c.After = string(capture.Delete), []byte("null")
	}
	return c
}
