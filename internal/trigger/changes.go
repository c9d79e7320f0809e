package trigger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// ChangesKind is the Kind of a trigger on the rows of a table or a view.
	ChangesKind = "changes"

	tablePositionKey = "table"
	// gapRetryEvery is long, since a gap closes only if the source was pointed at the wrong server.
	gapRetryEvery = 30 * time.Second
)

// TableFeed is the Feed of a peer that has SQL sources.
type TableFeed interface {
	Feed
	// Log opens the trigger's log of a table.
	Log(source, table string) (capture.Log, error)
	// Placed says that the position is fixed, or why it could not be.
	Placed(error)
}

// TableChanges is the source of every committed change of a table's rows.
type TableChanges struct {
	Source string `cbor:"1,keyasint"`
	Table  string `cbor:"2,keyasint"`
}

type tablePosition struct {
	Of TableChanges     `cbor:"1,keyasint"`
	At capture.Position `cbor:"2,keyasint"`
}

func (d *decoder) changes(body *hclsyntax.Body) Source {
	if body.Attributes["view"] != nil {
		d.report(source.Schema{Required: []string{"view"}}.Check(body, "a changes block with a view"))
		return ViewChanges{View: d.name(body, "view")}
	}
	d.report(source.Schema{Required: []string{"source", "table"}, Optional: []string{"view"}}.Check(body, "a changes block"))
	s := TableChanges{Source: d.name(body, "source")}
	d.setting(body, "table", func(text string) error {
		s.Table = text
		return nil
	})
	return s
}

// Check is that of Source.
func (TableChanges) Check() (string, error) { return "", nil }

// Run is that of Source.
func (s TableChanges) Run(ctx context.Context, given Feed) error {
	feed := given.(TableFeed)
	log, stored, err := s.resume(ctx, feed)
	if feed.Placed(err); err != nil {
		return err
	}
	err = log.Follow(ctx, stored, func(batch capture.Batch) error {
		if !bytes.Equal(batch.Position, stored) {
			events := make([]json.RawMessage, len(batch.Changes))
			for i, change := range batch.Changes {
				events[i] = changeEvent(change)
			}
			if _, err := feed.Emit(events, []kv.Write{s.write(batch.Position)}); err != nil {
				return err
			}
			stored = batch.Position
			log.Confirm(stored)
		}
		feed.Report(nil)
		s.describe(feed, stored)
		return nil
	})
	if errors.Is(err, capture.ErrGap) {
		err = fmt.Errorf("%w. To go on from the present, unregister the trigger and register it again", err)
		feed.Report(err)
		pause(ctx, gapRetryEvery)
	}
	return err
}

func (s TableChanges) write(at capture.Position) kv.Write {
	return kv.Write{Key: tablePositionKey, Value: wire.Encode(&tablePosition{s, at})}
}

func (s TableChanges) describe(feed Feed, at capture.Position) {
	feed.Describe(fmt.Sprintf("%s.%s at %s", s.Source, s.Table, at))
}

// resume returns the stored position. If that is of another source or table, it stores the present one.
func (s TableChanges) resume(ctx context.Context, feed TableFeed) (capture.Log, capture.Position, error) {
	log, err := feed.Log(s.Source, s.Table)
	if err != nil {
		return nil, nil, err
	}
	var position tablePosition
	var writes []kv.Write
	var damage error
	err = feed.Position(func(key string, data []byte) {
		if key == tablePositionKey {
			damage = wire.Decode(data, &position)
		} else {
			writes = append(writes, kv.Write{Key: key})
		}
	})
	if err = errors.Join(err, damage); err != nil {
		return nil, nil, err
	}
	if position.Of != s {
		if position.At, err = log.Begin(ctx); err != nil {
			return nil, nil, err
		}
		if _, err := feed.Emit(nil, append(writes, s.write(position.At))); err != nil {
			return nil, nil, err
		}
	}
	s.describe(feed, position.At)
	return log, position.At, nil
}

func changeEvent(c capture.Change) json.RawMessage {
	return rowEvent(c.Table.Name, string(c.Op), rowObject(c.Table, c.Before), rowObject(c.Table, c.After))
}

// rowEvent leaves out the largest values of a change that is too large for an event.
func rowEvent(table, op string, before, after json.RawMessage) json.RawMessage {
	for {
		event := value.Object(
			value.Member{Key: "table", Value: value.String(table)},
			value.Member{Key: "op", Value: value.String(op)},
			value.Member{Key: "before", Value: before},
			value.Member{Key: "after", Value: after},
		)
		if value.CheckSize(len(event)) == nil {
			return event
		}
		restBefore, ofBefore := withoutLargest(before)
		if restAfter, ofAfter := withoutLargest(after); ofAfter > ofBefore {
			after = restAfter
		} else {
			before = restBefore
		}
	}
}

// withoutLargest returns a row without its largest value, and the size of that.
func withoutLargest(row json.RawMessage) (rest json.RawMessage, size int) {
	members, _ := value.Members(row)
	if len(members) == 0 {
		return row, 0
	}
	largest := slices.MaxFunc(members, func(a, b value.Member) int { return len(a.Value) - len(b.Value) })
	return value.Object(slices.DeleteFunc(members, func(m value.Member) bool { return m.Key == largest.Key })...), len(largest.Value)
}

// rowObject has no member for a value that the log left out.
func rowObject(table *capture.Table, row capture.Row) json.RawMessage {
	if row == nil {
		return value.Null
	}
	members := make([]value.Member, 0, len(row))
	for i, v := range row {
		if v != nil {
			members = append(members, value.Member{Key: table.Columns[i].Name, Value: v})
		}
	}
	return value.Object(members...)
}
