package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const viewPositionKey = "view"

// ViewFeed is the Feed of a peer that can read views.
type ViewFeed interface {
	Feed
	WatchView(ctx context.Context, watch api.ViewWatch, deliver func([]api.ViewEvent) error) error
	// Placed says that the position is fixed, or why it could not be.
	Placed(error)
}

// ViewChanges is the source of every change of a view's rows.
type ViewChanges struct{ View string }

type viewPosition struct {
	View    string `cbor:"1,keyasint"`
	After   string `cbor:"2,keyasint"`
	Gap     string `cbor:"3,keyasint,omitempty"` // the last
	GapTime int64  `cbor:"4,keyasint,omitempty"`
}

// Check is that of Source.
func (ViewChanges) Check() (string, error) { return "", nil }

// Run is that of Source.
func (s ViewChanges) Run(ctx context.Context, given Feed) (err error) {
	feed := given.(ViewFeed)
	defer func() { feed.Placed(err) }()
	var position viewPosition
	var foreign []kv.Write // of another source that had the trigger's name
	err = feed.Position(func(key string, data []byte) {
		if key != viewPositionKey {
			foreign = append(foreign, kv.Write{Key: key})
		} else if wire.Decode(data, &position) != nil || position.View != s.View {
			position = viewPosition{}
		}
	})
	if err != nil {
		return err
	}
	position.View = s.View
	var status api.View
	return feed.WatchView(ctx, api.ViewWatch{Name: s.View, After: position.After, OnlyChanges: true}, func(delivered []api.ViewEvent) error {
		var events []json.RawMessage
		stored := position
		for _, e := range delivered {
			switch position.After = e.ID; {
			case e.Change != nil:
				events = append(events, s.event(e.Change))
			case e.Gap != nil:
				position.Gap, position.GapTime = e.Gap.Message, time.Now().UnixNano()
			case e.Status != nil:
				status = *e.Status
			}
		}
		if position != stored {
			if _, err := feed.Emit(events, append(foreign, kv.Write{Key: viewPositionKey, Value: wire.Encode(&position)})); err != nil {
				return err
			}
			foreign = nil
		}
		feed.Placed(nil)
		position.show(feed, status)
		return nil
	})
}

func (p viewPosition) show(feed Feed, status api.View) {
	described, hindrances := "view "+p.View, status.Errors()
	if at := time.Unix(0, p.GapTime).UTC(); p.Gap != "" {
		if described += ", with a gap at " + at.Format(time.RFC3339); time.Since(at) < gapShown {
			hindrances = append(hindrances, fmt.Sprintf("there was a gap at %s: %s", at.Format(time.RFC3339), p.Gap))
		}
	}
	if feed.Describe(described); hindrances == nil {
		feed.Report(nil)
	} else {
		feed.Report(errors.New(strings.Join(hindrances, "; ")))
	}
}

func (s ViewChanges) event(c *api.ViewChange) json.RawMessage {
	return rowEvent(s.View, c.Op, c.Before, c.After)
}
