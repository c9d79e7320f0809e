package api

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/value"
)

// The states of a view.
const (
	ViewLoading = "loading"
	ViewCurrent = "current"
	ViewLagging = "lagging"
)

const viewsRoute = "/v1/views"

// ViewSpace is the part of a Backend that reads live views, on whichever peer they are.
type ViewSpace interface {
	Views(ctx context.Context) (Views, error)
	ViewRows(ctx context.Context, filter ViewFilter) (ViewRows, error)
	// WatchView delivers events, never none, until that or the watch fails. It does not return nil.
	WatchView(ctx context.Context, watch ViewWatch, deliver func([]ViewEvent) error) error
}

// View is a live view, without its rows.
type View struct {
	Name    string       `json:"name" doc:"Its name."`
	Peer    string       `json:"peer" doc:"The peer that stores it."`
	Query   string       `json:"query" doc:"Its SQL."`
	Columns []string     `json:"columns" doc:"In the order of the query; empty while it is loading."`
	Count   int64        `json:"count" doc:"How many rows it has."`
	State   string       `json:"state" enum:"loading,current,lagging" doc:"It is loading until it has a snapshot of each table, and lagging if a source has an error or the lag is 2 s or more."`
	Lag     float64      `json:"lag" doc:"The greatest lag of its sources, in seconds."`
	Sources []ViewSource `json:"sources" doc:"What it follows, by name."`
}

// ViewSource is how a view stands with one of its sources.
type ViewSource struct {
	Name  string  `json:"name" doc:"The source."`
	Lag   float64 `json:"lag" doc:"The seconds, in tenths, since the view last had all of its changes; 0 if it has them now."`
	Error string  `json:"error,omitempty" doc:"Why it cannot be followed. It is tried again."`
}

// Views lists the cluster's views.
type Views struct {
	Views       []View   `json:"views" doc:"By name."`
	Unreachable []string `json:"unreachable" doc:"Peers that did not answer, whose views are missing."`
}

// ViewFilter selects a page of a view's rows.
type ViewFilter struct {
	Name  string
	After string
	Limit int // if positive, there is one page
}

// ViewRows is one page of a view. All pages of one reading show the same moment.
type ViewRows struct {
	View
	Rows []json.RawMessage `json:"rows" doc:"An object for each row, in no order to rely on."`
	Next string            `json:"next,omitempty" doc:"What to give as after, within a minute, for the next page."`
}

// ViewWatch says what a watch is to deliver.
type ViewWatch struct {
	Name        string
	After       string // the ID of the last event of an earlier watch
	OnlyChanges bool   // leave out the present rows
}

// ViewEvent has at most one of its pointers. With none, it only moves the watch on.
type ViewEvent struct {
	ID     string
	Change *ViewChange
	Gap    *ViewGap
	Status *View
}

// ViewChange is a change of one row of a view.
type ViewChange struct {
	Op      string          `json:"op" enum:"insert,update,delete" doc:"It is an update if the row is still made of the tables' rows with the same keys."`
	Before  json.RawMessage `json:"before" doc:"The old row; null in an insert."`
	After   json.RawMessage `json:"after" doc:"The new row; null in a delete."`
	Present bool            `json:"present" doc:"True for the insert of a row that was there when the watch began."`
	Last    bool            `json:"last" doc:"True for the last change of a transaction, and for the last present row."`
}

// ViewGap says that a watch cannot deliver all that has happened.
type ViewGap struct {
	Op      string `json:"op" enum:"gap" doc:"It tells this from the change of a row."`
	Message string `json:"message" doc:"What may have been missed, and why."`
}

func (v View) filled() View {
	v.Columns, v.Sources = list(v.Columns), list(v.Sources)
	return v
}

func (v Views) filled() Views { return Views{fillEach(v.Views), list(v.Unreachable)} }

func (v ViewRows) filled() ViewRows { return ViewRows{v.View.filled(), list(v.Rows), v.Next} }

// Errors returns those of the view's sources, each after the source's name.
func (v View) Errors() (errors []string) {
	for _, s := range v.Sources {
		if s.Error != "" {
			errors = append(errors, s.Name+": "+s.Error)
		}
	}
	return errors
}

// AllRows reads all pages of a view into one.
func AllRows(ctx context.Context, views ViewSpace, filter ViewFilter) (all ViewRows, _ error) {
	for {
		page, err := views.ViewRows(ctx, filter)
		if err != nil {
			return ViewRows{}, err
		}
		all.View, all.Rows = page.View, append(all.Rows, page.Rows...)
		if filter.After = page.Next; page.Next == "" {
			return all.filled(), nil
		}
	}
}

func (s *server) viewRoutes() []route {
	return []route{{
		line: "GET " + viewsRoute, id: "listViews", needs: viewer, handle: listing(s.backend.Views),
		summary: "List the cluster's views",
		answer:  Views{}, answers: "Those of the peers that answered.",
	}, {
		line: "GET " + viewsRoute + "/{name}", id: "getView", needs: viewer, handle: s.view,
		summary: "Get or watch the rows of a view",
		about: "With `watch`, the answer is a stream of server-sent events: the present rows, and then each change. " +
			"An event with no name has a `ViewChange`. One named `status` has a `View`, and comes after the present rows and when the state or an error changes. " +
			"After one named `gap`, with a `ViewGap`, the present rows come again. A watch that is given the last `id` of another goes on from there, on any peer.",
		params: []param{
			textParam("name", "The view."),
			countParam("limit", "Only so many rows, of the first page. A page ends at 2 MiB."),
			textParam("after", "The `next` of the page before. With `watch`, the `id` to go on from."),
			flagParam("watch", "Stream the changes.", false),
			flagParam("present", "With `watch`: if false, leave out the present rows.", true),
			headerParam(lastEventID, "With `watch`, it takes the place of `after`."),
		},
		answer: ViewRows{}, answers: "One page, or the stream.", events: []any{ViewChange{}, ViewGap{}, View{}},
		refusals: when{
			CodeDenied:     "The token lacks the role `viewer`, or the `allow` of one of the view's sources does not admit it.",
			CodeNotFound:   "There is no such view.",
			CodeConflict:   "The pages of this reading are no longer kept.",
			CodeOverloaded: "Too many readings of several pages are under way.",
		},
	}}
}

func (s *server) view(r *request) (any, error) {
	filter := ViewFilter{Name: r.PathValue("name"), After: r.text("after"), Limit: r.count("limit")}
	watch, present := r.flag("watch", false), r.flag("present", true)
	if filter.Limit > 0 && (watch || filter.After != "") || !watch && !present {
		r.fail(Errorf(CodeInvalid, "limit is for a first page, and present is for watch=true"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	if watch {
		return s.watchView(r, ViewWatch{Name: filter.Name, After: cmp.Or(r.Header.Get(lastEventID), filter.After), OnlyChanges: !present}), nil
	}
	return filled(s.backend.ViewRows(r.Context(), filter))
}

func (s *server) watchView(r *request, watch ViewWatch) eventStream {
	return func(w *eventWriter) error {
		return s.backend.WatchView(r.Context(), watch, func(events []ViewEvent) error {
			for _, e := range events {
				switch {
				case e.Change != nil:
					w.add(e.ID, "", e.Change)
				case e.Gap != nil:
					w.add(e.ID, eventGap, e.Gap)
				case e.Status != nil:
					w.add(e.ID, eventStatus, e.Status.filled())
				default:
					w.add(e.ID, "", nil)
				}
			}
			return w.flush()
		})
	}
}

// Views lists the cluster's views.
func (c *Client) Views(ctx context.Context) (Views, error) {
	return ask[Views](ctx, c, answerTime, http.MethodGet, viewsRoute, nil)
}

// ViewRows returns one page of a view.
func (c *Client) ViewRows(ctx context.Context, f ViewFilter) (ViewRows, error) {
	target := viewsRoute + "/" + segment(f.Name) + query("after", f.After, "limit", unlessZero(f.Limit))
	return ask[ViewRows](ctx, c, answerTime, http.MethodGet, target, nil)
}

// WatchView delivers one event at a time. If the stream breaks, the error is an *UnreachableError.
func (c *Client) WatchView(ctx context.Context, watch ViewWatch, deliver func([]ViewEvent) error) error {
	target := viewsRoute + "/" + segment(watch.Name) + query("after", watch.After, "watch", "true", "present", strconv.FormatBool(!watch.OnlyChanges))
	return c.stream(ctx, target, func(id, name string, data []byte) (err error) {
		e := ViewEvent{ID: id}
		switch {
		case name == eventGap:
			err = json.Unmarshal(data, &e.Gap)
		case name == eventStatus:
			err = json.Unmarshal(data, &e.Status)
		case name == "" && len(data) > 0:
			e.Change = &ViewChange{}
			err = value.Decode(data, e.Change)
		}
		if err != nil {
			return &UnreachableError{URL: c.endpoint.URL, Err: err}
		}
		return deliver([]ViewEvent{e})
	})
}
