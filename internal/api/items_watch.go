package api

import (
	"cmp"
	"context"
	"encoding/json"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/value"
)

// The names of a watch's events. A change has none.
const (
	eventGap    = "gap"
	eventStatus = "status"
)

// ItemWatch says what a watch is to deliver.
type ItemWatch struct {
	Pattern     string
	After       string // the ID of the last event of an earlier watch
	OnlyChanges bool   // leave out the present items
}

// ItemEvent has at most one of its pointers. With none, it only moves the watch on.
type ItemEvent struct {
	ID     string
	Change *ItemChange
	Gap    *ItemGap
	Status *WatchStatus
}

// ItemChange is a version of an item, as a watch delivers it.
type ItemChange struct {
	Item
	Change  string `json:"change" enum:"published,updated,revoked" doc:"What made this version."`
	Present bool   `json:"present" doc:"True if it was the item's last version when the watch began."`
}

// ItemGap says that a watch cannot deliver all that has happened. It goes on with what it can.
type ItemGap struct {
	Change  string `json:"change" enum:"gap" doc:"It tells this from the change of an item."`
	Message string `json:"message" doc:"What may have been missed, and why."`
}

// WatchStatus says whose changes are held up. They come once those peers are back.
type WatchStatus struct {
	Unreachable []string `json:"unreachable" doc:"Owners that do not answer."`
	Partial     bool     `json:"partial" doc:"True while the backbone does not answer, so that owners may be unknown."`
}

func (s *server) watchItems(r *request, watch ItemWatch, status bool) eventStream {
	watch.After = cmp.Or(r.Header.Get(lastEventID), watch.After) // a browser that reconnects keeps its query
	return func(w *eventWriter) error {
		return s.backend.WatchItems(r.Context(), watch, func(events []ItemEvent) error {
			for _, e := range events {
				switch {
				case e.Change != nil:
					w.add(e.ID, "", e.Change)
				case e.Gap != nil:
					w.add(e.ID, eventGap, e.Gap)
				case e.Status != nil && status:
					w.add(e.ID, eventStatus, e.Status)
				default:
					w.add(e.ID, "", nil)
				}
			}
			return w.flush()
		})
	}
}

// WatchItems delivers one event at a time. If the stream breaks, the error is an *UnreachableError.
func (c *Client) WatchItems(ctx context.Context, watch ItemWatch, deliver func([]ItemEvent) error) error {
	target := itemsRoute + query("pattern", watch.Pattern, "after", watch.After, "watch", "true", "status", "true", "present", strconv.FormatBool(!watch.OnlyChanges))
	return c.stream(ctx, target, func(id, name string, data []byte) (err error) {
		e := ItemEvent{ID: id}
		switch {
		case name == eventGap:
			err = json.Unmarshal(data, &e.Gap)
		case name == eventStatus:
			err = json.Unmarshal(data, &e.Status)
		case name == "" && len(data) > 0:
			e.Change = &ItemChange{}
			err = value.Decode(data, e.Change)
		}
		if err != nil {
			return &UnreachableError{URL: c.endpoint.URL, Err: err}
		}
		return deliver([]ItemEvent{e})
	})
}
