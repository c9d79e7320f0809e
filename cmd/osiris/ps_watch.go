package main

import (
	"context"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

// listingPause is the least time between two looks at a listing.
const listingPause = time.Second

// A listingView shows a listing as it changes.
type listingView interface {
	// refresh looks once.
	refresh(ctx context.Context, client *api.Client) error
	// interrupted says that the peer does not answer.
	interrupted(cause error) error
}

// watchListing goes on until Ctrl-C, however long its peer is gone.
func (a *app) watchListing(ctx context.Context, client *api.Client, filter api.Filter, limit int) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	var view listingView = newChangeLog(a, filter, limit)
	if !a.json && takesControls(os.Stdout) {
		view = &listingScreen{app: a, filter: filter, limit: limit}
	}
	for answered := false; ; {
		began := time.Now()
		err := view.refresh(ctx, client)
		pause := max(listingPause, min(4*time.Since(began), 10*listingPause)) // a slow listing must not keep the cluster busy
		switch {
		case ctx.Err() != nil:
			return nil
		case unreachable(err) || refused(err, api.CodeUnavailable) || answered && refused(err, api.CodeUnauthorized):
			err, client, pause = view.interrupted(err), a.reconnect(ctx, client), quickPoll
		case err == nil:
			answered = true
		}
		if err != nil {
			return err
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// listingScreen redraws the newest instances that fit a terminal's window.
type listingScreen struct {
	*app
	filter api.Filter
	limit  int

	listing api.Instances
	taken   time.Time
}

func (s *listingScreen) screen() render.Screen {
	width, height, err := term.GetSize(int(os.Stdout.Fd()))
	if err != nil || width == 0 || height == 0 { // as on a serial line
		width, height = 80, 24
	}
	return render.Screen{Printer: s.out, Width: width, Height: height}
}

func (s *listingScreen) refresh(ctx context.Context, client *api.Client) error {
	limit := s.screen().Room()
	if s.limit > 0 {
		limit = min(limit, s.limit)
	}
	listing, err := s.list(ctx, client, s.filter, limit)
	if err != nil {
		return err
	}
	s.listing, s.taken = listing, time.Now()
	switch {
	case len(listing.Unreachable) > 0:
		return s.draw(render.Cell{Text: missingFrom(listing.Unreachable), Colour: render.Yellow})
	case listing.Next != "":
		return s.draw(render.Cell{Text: "There are older ones.", Colour: render.Faint})
	case len(listing.Instances) == 0:
		return s.draw(render.Cell{Text: noInstances(listing, s.filter.Active)})
	}
	return s.draw(render.Cell{})
}

func (s *listingScreen) interrupted(cause error) error {
	return s.draw(render.Cell{Text: "Still trying: " + cause.Error(), Colour: render.Red})
}

func (s *listingScreen) draw(note render.Cell) error {
	title := "Ctrl-C ends the watch."
	if !s.taken.IsZero() {
		title = "As of " + s.taken.Format(time.TimeOnly) + ". " + title
	}
	return s.screen().Draw(render.Cell{Text: title, Colour: render.Faint}, instanceHeader, instanceRows(s.listing.Instances), note)
}

func missingFrom(peers []string) string {
	return "no answer from " + strings.Join(peers, ", ") + ": instances may be missing"
}
