package api

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"
)

// The changes of an item.
const (
	ItemPublished = "published"
	ItemUpdated   = "updated"
	ItemRevoked   = "revoked"
	// ItemsMissed stands in their place in a gap.
	ItemsMissed = "gap"
)

const itemsRoute = "/v1/items"

// ItemSpace is the part of a Backend that shares items.
type ItemSpace interface {
	// PutItem and RevokeItem return the version that they made, once it is durable at the owner.
	PutItem(ctx context.Context, write ItemWrite) (Item, error)
	RevokeItem(ctx context.Context, write ItemWrite) (Item, error)
	GetItem(ctx context.Context, key string) (Item, error)
	Items(ctx context.Context, filter ItemFilter) (Items, error)
	// WatchItems delivers events, never none, until that or the watch fails. It does not return nil.
	WatchItems(ctx context.Context, watch ItemWatch, deliver func([]ItemEvent) error) error
}

// Item is one version of an item.
type Item struct {
	Key     string          `json:"key" doc:"Its key."`
	Value   json.RawMessage `json:"value" doc:"Any JSON value; null in a revocation."`
	Version uint64          `json:"version" doc:"Counts from 1. A revocation takes a version too."`
	Owner   string          `json:"owner" doc:"The peer that orders its versions."`
	Updated time.Time       `json:"updated" doc:"When the owner made this version."`
	Expires time.Time       `json:"expires,omitzero" doc:"When it is revoked by itself, if it has a time to live. A revocation has it if that was the cause."`
	Stale   bool            `json:"stale" doc:"True if the owner is out of reach, and this is the asked peer's copy."`
}

// Items is one page of a listing.
type Items struct {
	Items       []Item   `json:"items" doc:"In the order of their keys' bytes."`
	Next        string   `json:"next" doc:"What to give as after for the next page; empty on the last."`
	Unreachable []string `json:"unreachable" doc:"Owners that did not answer. Of their items, only this peer's copies are listed."`
	Partial     bool     `json:"partial" doc:"True if the backbone did not answer, so that only the owners which this peer knows were asked."`
}

// ItemWrite is a put, or without Value and TTL a revocation.
type ItemWrite struct {
	Key            string
	Value          json.RawMessage
	TTL            time.Duration
	IfVersion      *uint64 // 0: if there is no such item
	IdempotencyKey string
}

// ItemFilter selects a page of items. The empty pattern matches all.
type ItemFilter struct {
	Pattern string
	After   string
	Limit   int
}

func (i Items) filled() Items {
	i.Items, i.Unreachable = list(i.Items), list(i.Unreachable)
	return i
}

func (s *server) itemRoutes() []route {
	const (
		path     = itemsRoute + "/{key}"
		noItem   = "There is no such item: it was never published, or has been revoked or has expired."
		mismatch = "The item is not at `if_version`. Nothing was changed."
	)
	key := textParam("key", "Up to 64 segments, parted by `/`, and 1,024 bytes. Its slashes may be escaped or not.")
	key.rest = true
	ifVersion := param{name: "if_version", about: "Only if the item is at this version. 0 stands for no item.", schema: object{"type": "integer", "minimum": 0}}
	once := textParam("idempotency_key", "A repeat with the same text changes nothing and gets the first one's answer, within the owner's retention.")
	return []route{{
		line: "PUT " + path, id: "putItem", needs: operator, handle: s.putItem,
		summary: "Publish or update an item",
		about:   "The body is its value. The peer that first publishes a key owns it, and the others pass their puts on. Only that first put needs the backbone.",
		params:  []param{key, durationParam("ttl", "Revoke it after this long, unless it is put again. The default is never."), ifVersion, once},
		body:    json.RawMessage{}, answer: Item{}, answers: "The new version, which is on the owner's disk.",
		refusals: when{CodeConflict: mismatch},
	}, {
		line: "GET " + path, id: "getItem", needs: viewer, handle: s.getItem,
		summary: "Get an item",
		about:   "This peer asks the owner, and keeps a copy, with which it answers while the owner is out of reach.",
		params:  []param{key},
		answer:  Item{}, answers: "Its last version.",
		refusals: when{CodeNotFound: noItem, CodeTooLarge: "The key is past a limit."},
	}, {
		line: "DELETE " + path, id: "revokeItem", needs: operator, handle: s.revokeItem,
		summary: "Revoke an item",
		params:  []param{key, ifVersion, once},
		answer:  Item{}, answers: "The revocation. The peers in reach have dropped their copies, and the others do when they come back.",
		refusals: when{CodeNotFound: noItem, CodeConflict: mismatch},
	}, {
		line: "GET " + itemsRoute, id: "listItems", needs: viewer, handle: s.items,
		summary: "List or watch items",
		about: "With `watch`, the answer is a stream of server-sent events: the present items, and then every version, in order for each key. " +
			"An event with no name has an `ItemChange`. One named `gap` has an `ItemGap`, and one named `status` a `WatchStatus`. " +
			"A watch that is given the last `id` of another goes on from there, on any peer.",
		params: []param{
			textParam("pattern", "A key in which `*` stands for one segment and `**` for any number. The default is `**`."),
			countParam("limit", "The size of a page: at most 100,000, which is the default. A page also ends at 32 MiB."),
			textParam("after", "The `next` of the page before. With `watch`, the `id` to go on from."),
			flagParam("watch", "Stream the changes.", false),
			flagParam("present", "With `watch`: if false, leave out the present items.", true),
			flagParam("status", "With `watch`: send a `status` event after the present items, and whenever that changes.", false),
			headerParam(lastEventID, "With `watch`, it takes the place of `after`."),
		},
		answer: Items{}, answers: "One page, or the stream.", events: []any{ItemChange{}, ItemGap{}, WatchStatus{}},
		refusals: when{CodeTooLarge: "The pattern is past a limit."},
	}}
}

func (r *request) itemWrite() ItemWrite {
	write := ItemWrite{Key: r.PathValue("key"), IdempotencyKey: r.text("idempotency_key")}
	if text := r.text("if_version"); text != "" {
		version, err := strconv.ParseUint(text, 10, 64)
		if write.IfVersion = &version; err != nil {
			r.fail(Errorf(CodeInvalid, "if_version must be a whole number from 0, not %q", text))
		}
	}
	return write
}

func (s *server) putItem(r *request) (any, error) {
	write := r.itemWrite()
	if write.TTL = r.duration("ttl", -1); write.TTL == 0 {
		r.fail(Errorf(CodeInvalid, "ttl must be above zero; leave it out for an item that does not expire"))
	}
	write.TTL, write.Value = max(0, write.TTL), r.value("the value", r.body())
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.PutItem(r.Context(), write)
}

func (s *server) revokeItem(r *request) (any, error) {
	write := r.itemWrite()
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.RevokeItem(r.Context(), write)
}

func (s *server) getItem(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.GetItem(r.Context(), r.PathValue("key"))
}

func (s *server) items(r *request) (any, error) {
	filter := ItemFilter{Pattern: r.text("pattern"), After: r.text("after"), Limit: r.count("limit")}
	watch, present, status := r.flag("watch", false), r.flag("present", true), r.flag("status", false)
	if watch && filter.Limit > 0 || !watch && (!present || status) {
		r.fail(Errorf(CodeInvalid, "limit is for a listing, and present and status are for watch=true"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	if watch {
		return s.watchItems(r, ItemWatch{Pattern: filter.Pattern, After: filter.After, OnlyChanges: !present}, status), nil
	}
	return filled(s.backend.Items(r.Context(), filter))
}

// itemTarget leaves it to the peer to refuse a key, but for the empty one, which would name another route.
func itemTarget(w ItemWrite) (string, error) {
	if w.Key == "" {
		return "", Errorf(CodeInvalid, "the key is empty; give one such as lift/7/floor")
	}
	ifVersion := ""
	if w.IfVersion != nil {
		ifVersion = strconv.FormatUint(*w.IfVersion, 10)
	}
	return itemsRoute + "/" + segment(w.Key) + query("ttl", unlessZero(w.TTL), "if_version", ifVersion, "idempotency_key", w.IdempotencyKey), nil
}

func (c *Client) askItem(ctx context.Context, method string, w ItemWrite, body any) (Item, error) {
	target, err := itemTarget(w)
	if err != nil {
		return Item{}, err
	}
	return ask[Item](ctx, c, answerTime, method, target, body)
}

// PutItem publishes or updates an item.
func (c *Client) PutItem(ctx context.Context, write ItemWrite) (Item, error) {
	return c.askItem(ctx, http.MethodPut, write, write.Value)
}

// RevokeItem removes an item.
func (c *Client) RevokeItem(ctx context.Context, write ItemWrite) (Item, error) {
	return c.askItem(ctx, http.MethodDelete, write, nil)
}

// GetItem returns an item.
func (c *Client) GetItem(ctx context.Context, key string) (Item, error) {
	return c.askItem(ctx, http.MethodGet, ItemWrite{Key: key}, nil)
}

// Items returns one page of a listing.
func (c *Client) Items(ctx context.Context, f ItemFilter) (Items, error) {
	return ask[Items](ctx, c, answerTime, http.MethodGet, itemsRoute+query("pattern", f.Pattern, "after", f.After, "limit", unlessZero(f.Limit)), nil)
}
