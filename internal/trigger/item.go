package trigger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// ItemKind is the Kind of a trigger on items.
	ItemKind = "item"

	itemPositionKey = "item"
	// gapShown is how long a gap is reported as a hindrance. The trigger's position names the last one for good.
	gapShown = 24 * time.Hour
)

// ItemFeed is the Feed of a peer that shares items.
type ItemFeed interface {
	Feed
	// NewCursor returns one for the changes from now on.
	NewCursor(pattern items.Pattern) items.Cursor
	// FollowItems delivers the changes after a cursor, each time with the cursor after them, until that fails.
	FollowItems(ctx context.Context, pattern items.Pattern, from items.Cursor, deliver func([]api.ItemEvent, items.Cursor) error) error
}

// itemChanges is the source of every version of the items that match a pattern.
type itemChanges struct{ pattern items.Pattern }

type itemPosition struct {
	Cursor  items.Cursor `cbor:"1,keyasint"`
	Gap     string       `cbor:"2,keyasint,omitempty"` // the last
	GapTime int64        `cbor:"3,keyasint,omitempty"`
}

func (d *decoder) item(body *hclsyntax.Body) Source {
	d.report(source.Schema{Required: []string{"pattern"}}.Check(body, "an item block"))
	var s itemChanges
	d.setting(body, "pattern", func(text string) (err error) {
		s.pattern, err = items.ParsePattern(text)
		return err
	})
	return s
}

func (itemChanges) Check() (string, error) { return "", nil }

func (s itemChanges) Run(ctx context.Context, given Feed) error {
	feed := given.(ItemFeed)
	position, err := s.resume(feed)
	if err != nil {
		return err
	}
	var status api.WatchStatus
	s.show(feed, position, status)
	stored := position.Cursor.ID()
	return feed.FollowItems(ctx, s.pattern, position.Cursor, func(delivered []api.ItemEvent, cursor items.Cursor) error {
		var events []json.RawMessage
		for _, e := range delivered {
			switch {
			case e.Change != nil:
				events = append(events, itemEvent(e.Change))
			case e.Gap != nil:
				position.Gap, position.GapTime, stored = e.Gap.Message, time.Now().UnixNano(), ""
			case e.Status != nil:
				status = *e.Status
			}
		}
		if id := cursor.ID(); id != stored {
			position.Cursor, stored = cursor, id
			if _, err := feed.Emit(events, []kv.Write{position.write()}); err != nil {
				return err
			}
		}
		s.show(feed, position, status)
		return nil
	})
}

func (p itemPosition) write() kv.Write { return kv.Write{Key: itemPositionKey, Value: wire.Encode(&p)} }

// resume returns the stored position. If that is of another source or pattern, it stores one that begins now.
func (s itemChanges) resume(feed ItemFeed) (position itemPosition, err error) {
	var writes []kv.Write
	resumed := false
	err = feed.Position(func(key string, data []byte) {
		if key != itemPositionKey {
			writes = append(writes, kv.Write{Key: key})
		} else if wire.Decode(data, &position) == nil {
			resumed = position.Cursor.IsFor(s.pattern)
		}
	})
	if err != nil || resumed {
		return position, err
	}
	position = itemPosition{Cursor: feed.NewCursor(s.pattern)}
	_, err = feed.Emit(nil, append(writes, position.write()))
	return position, err
}

func (s itemChanges) show(feed Feed, position itemPosition, status api.WatchStatus) {
	var hindrances []string
	described := "items " + s.pattern.String()
	if at := time.Unix(0, position.GapTime).UTC(); position.Gap != "" {
		if described += ", with a gap at " + at.Format(time.RFC3339); time.Since(at) < gapShown {
			hindrances = append(hindrances, fmt.Sprintf("there was a gap at %s: %s", at.Format(time.RFC3339), position.Gap))
		}
	}
	if len(status.Unreachable) > 0 {
		hindrances = append(hindrances, "changes wait at "+strings.Join(status.Unreachable, ", ")+", out of reach")
	}
	if status.Partial {
		hindrances = append(hindrances, "the changes of new owners wait for the backbone")
	}
	if feed.Describe(described); hindrances == nil {
		feed.Report(nil)
	} else {
		feed.Report(errors.New(strings.Join(hindrances, "; ")))
	}
}

func itemEvent(c *api.ItemChange) json.RawMessage {
	return value.Object(
		value.Member{Key: "key", Value: value.String(c.Key)},
		value.Member{Key: "value", Value: c.Value},
		value.Member{Key: "version", Value: strconv.AppendUint(nil, c.Version, 10)},
		value.Member{Key: "change", Value: value.String(c.Change)},
	)
}
