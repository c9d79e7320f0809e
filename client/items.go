package client

import (
	"context"
	"encoding/json"
	"iter"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// Item is one version of an item: a JSON value under a key such as "lift/7/floor".
type Item struct {
	Key     string
	Value   json.RawMessage // null in a revocation
	Version uint64          // from 1; a revocation takes one too
	Owner   string          // the peer that orders its versions
	Updated time.Time
	Expires time.Time // zero if it has no time to live
	Stale   bool      // the owner is out of reach, and this is the peer's copy
}

// ItemOptions change what PutItem and RevokeItem do.
type ItemOptions struct {
	TTL            time.Duration // of a put: revoke the item after this long, unless it is put again
	IfVersion      *uint64       // fail with the code "conflict" unless it is at this version; 0 stands for no item
	IdempotencyKey string        // a repeat with the same one changes nothing, and gets the first one's answer
}

// ItemList is the items that match a pattern, by key.
type ItemList struct {
	Items []Item
	// Incomplete says that an owner or the backbone is out of reach, so that items may be stale or missing.
	Incomplete bool
}

// ItemEvent is what a watch yields.
type ItemEvent struct {
	Item
	// Change is "published", "updated" or "revoked". It is "gap", with a Message and no Item, where changes
	// may have been missed.
	Change  string
	Message string
	Present bool   // it was the item's last version when the watch began
	ID      string // from which another watch of the pattern goes on, on any peer
}

func (o ItemOptions) write(key string, value json.RawMessage) api.ItemWrite {
	return api.ItemWrite{Key: key, Value: value, TTL: o.TTL, IfVersion: o.IfVersion, IdempotencyKey: o.IdempotencyKey}
}

// itemEvent reports whether an event is one to yield.
func itemEvent(e api.ItemEvent) (ItemEvent, bool) {
	switch {
	case e.Change != nil:
		return ItemEvent{Item: Item(e.Change.Item), Change: e.Change.Change, Present: e.Change.Present, ID: e.ID}, true
	case e.Gap != nil:
		return ItemEvent{Change: e.Gap.Change, Message: e.Gap.Message, ID: e.ID}, true
	}
	return ItemEvent{}, false
}

// PutItem publishes or updates an item, and returns the new version once that is on its owner's disk.
func (c *Client) PutItem(ctx context.Context, key string, value any, options ItemOptions) (Item, error) {
	encoded, err := api.Encode(value)
	if err != nil {
		return Item{}, invalidf("the value cannot be encoded: %v", err)
	}
	return itemOf(persist(ctx, c, patienceFor(options.IdempotencyKey), func(peer *api.Client) (api.Item, error) {
		return peer.PutItem(ctx, options.write(key, encoded))
	}))
}

// GetItem returns the last version of an item, or the peer's copy while its owner is out of reach.
func (c *Client) GetItem(ctx context.Context, key string) (Item, error) {
	return itemOf(once(c, func(peer *api.Client) (api.Item, error) { return peer.GetItem(ctx, key) }))
}

// RevokeItem removes an item and its copies, and returns the revocation.
func (c *Client) RevokeItem(ctx context.Context, key string, options ItemOptions) (Item, error) {
	options.TTL = 0
	return itemOf(persist(ctx, c, patienceFor(options.IdempotencyKey), func(peer *api.Client) (api.Item, error) {
		return peer.RevokeItem(ctx, options.write(key, nil))
	}))
}

// ListItems returns all items that match a pattern, in which * stands for one segment and ** for any number.
func (c *Client) ListItems(ctx context.Context, pattern string) (list ItemList, _ error) {
	for filter := (api.ItemFilter{Pattern: pattern}); ; {
		page, err := once(c, func(peer *api.Client) (api.Items, error) { return peer.Items(ctx, filter) })
		if err != nil {
			return ItemList{}, err
		}
		for _, item := range page.Items {
			list.Items = append(list.Items, Item(item))
		}
		list.Incomplete = list.Incomplete || page.Partial || len(page.Unreachable) > 0
		if filter.After = page.Next; page.Next == "" {
			return list, nil
		}
	}
}

// WatchItems yields the present items that match a pattern, and then every version, in order for each key.
// If after is the ID of an event, it goes on from there instead. It also does so by itself when the connection
// breaks. It ends with an error: the context's, a refusal, or that of a peer which has been silent for 30 seconds.
func (c *Client) WatchItems(ctx context.Context, pattern, after string) iter.Seq2[ItemEvent, error] {
	return func(yield func(ItemEvent, error) bool) {
		watch := api.ItemWatch{Pattern: pattern, After: after}
		err := c.keepWatching(ctx, func(peer *api.Client, heard func()) error {
			return peer.WatchItems(ctx, watch, func(events []api.ItemEvent) error {
				for _, e := range events {
					heard()
					watch.After = e.ID
					if event, shown := itemEvent(e); shown && !yield(event, nil) {
						return errEnough
					}
				}
				return nil
			})
		})
		if err != nil {
			yield(ItemEvent{}, err)
		}
	}
}

func itemOf(item api.Item, err error) (Item, error) { return Item(item), err }
