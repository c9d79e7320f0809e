package node

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// edge configures a peer off the backbone, which can stop without costing it the quorum.
func edge(t testing.TB, name string, member *Node, services ...Service) Config {
	config := loopback(t, name, member, services...)
	config.OffBackbone = true
	return config
}

func put(t testing.TB, n *Node, key string, value any) Item {
	t.Helper()
	item, err := n.PutItem(t.Context(), key, value, ItemOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return item
}

func hasCode(err error, code string) bool {
	refused, ok := errors.AsType[*Error](err)
	return ok && refused.Code == code
}

func itemRefusal(t *testing.T, code, word string) func(Item, error) {
	return func(item Item, err error) {
		t.Helper()
		if !hasCode(err, code) || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %+v and %v, want %s with a word about %s", item, err, code, word)
		}
	}
}

func copyOn(n *Node, key string) (held items.Entry) {
	_ = n.peer.peek(n.peer.plainSeat(), func(r kv.Reader) { held, _ = items.Copy(r, key) })
	return held
}

// watcher reads a watch one event at a time.
type watcher struct {
	t    *testing.T
	next func() (ItemEvent, error, bool)
	last ItemEvent
}

func watchOn(t *testing.T, n *Node, pattern, after string) *watcher {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	next, end := iter.Pull2(n.WatchItems(ctx, pattern, after))
	t.Cleanup(func() { cancel(); end() })
	return &watcher{t: t, next: next}
}

// gets takes events such as "updated lift/7 2", or "gap".
func (w *watcher) gets(wanted ...string) {
	w.t.Helper()
	for _, want := range wanted {
		var err error
		w.last, err, _ = w.next()
		if got := strings.TrimSuffix(fmt.Sprint(w.last.Change, " ", w.last.Key, " ", w.last.Version), "  0"); got != want || err != nil {
			w.t.Fatalf("got %s %s (%v), want %s", got, w.last.Message, err, want)
		}
	}
}

// notes is the service "note", and a trigger that gives it the events of a pattern.
type notes struct {
	mu     sync.Mutex
	events []string
}

func (n *notes) service() Service {
	return Func("note", func(_ context.Context, event json.RawMessage) (any, error) {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.events = append(n.events, string(event))
		return nil, nil
	})
}

func (n *notes) register(t *testing.T, on *Node, pattern string) {
	deploy(t, on, oneStep("note", "note", ""))
	text := fmt.Sprintf("trigger \"t\" {\n process = \"note\"\n item { pattern = %q }\n order_by = event.key\n}", pattern)
	must(on.peer.Register(t.Context(), []api.File{{Name: "t.hcl", Text: text}}))
}

func (n *notes) await(t *testing.T, count int) []string {
	t.Helper()
	var events []string
	eventually(t, fmt.Sprint(count, " events are noted"), func() bool {
		n.mu.Lock()
		defer n.mu.Unlock()
		events = slices.Clone(n.events)
		return len(events) >= count
	})
	return events
}

func TestItemsBetweenPeers(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b, c := start(t, edge(t, "b", a, echo("echo"))), start(t, edge(t, "c", a))
	ctx := t.Context()

	t.Run("racing writers get one owner and one order", func(t *testing.T) {
		w := watchOn(t, c, "count/*", "")
		var writers sync.WaitGroup
		for _, n := range []*Node{a, b, c, a, b, c} {
			writers.Go(func() {
				for added := 0; added < 10; {
					last, _ := n.GetItem(ctx, "count/x")
					if _, err := n.PutItem(ctx, "count/x", last.Version+1, ItemOptions{IfVersion: &last.Version}); err == nil {
						added++
					} else if !hasCode(err, api.CodeConflict) {
						t.Error(err)
						return
					}
				}
			})
		}
		first, _, _ := w.next()
		for version := first.Version + 1; version <= 60; version++ {
			if w.gets(fmt.Sprint("updated count/x ", version)); w.last.Owner != first.Owner || string(w.last.Value) != fmt.Sprint(version) {
				t.Fatalf("%+v after %+v", w.last, first)
			}
		}
		writers.Wait()
	})

	t.Run("writes are conditional, repeatable and checked", func(t *testing.T) {
		first := must(b.PutItem(ctx, "once", json.RawMessage(`1.10`), ItemOptions{IdempotencyKey: "k"}))
		put(t, c, "once", 2)
		if again := must(c.PutItem(ctx, "once", 3, ItemOptions{IdempotencyKey: "k"})); again.Version != 1 || string(again.Value) != "1.10" || again.Updated != first.Updated {
			t.Errorf("a repeat of %+v gave %+v", first, again)
		}
		itemRefusal(t, api.CodeConflict, "version 2, not 1")(a.RevokeItem(ctx, "once", ItemOptions{IfVersion: new(uint64(1))}))
		itemRefusal(t, api.CodeConflict, "no item")(a.PutItem(ctx, "never", 1, ItemOptions{IfVersion: new(uint64(1))}))
		itemRefusal(t, api.CodeNotFound, "never")(a.RevokeItem(ctx, "never", ItemOptions{}))
		itemRefusal(t, api.CodeInvalid, "pattern")(a.PutItem(ctx, "a/*", 1, ItemOptions{}))
		itemRefusal(t, api.CodeTooLarge, "16 MiB")(a.PutItem(ctx, "huge", strings.Repeat("x", 16<<20), ItemOptions{}))
		large := strings.Repeat("0123456789", 60_000)
		if put(t, c, "once", large); string(must(a.GetItem(ctx, "once")).Value) != `"`+large+`"` {
			t.Error("a large value has changed")
		}
	})

	t.Run("an item expires unless it is put again", func(t *testing.T) {
		put(t, b, "lease/kept", 0)
		w := watchOn(t, c, "lease/**", "")
		w.gets("published lease/kept 1")
		must(b.PutItem(ctx, "lease/kept", 1, ItemOptions{TTL: time.Hour}))
		must(a.PutItem(ctx, "lease/kept", 2, ItemOptions{TTL: 30 * time.Millisecond}))
		w.gets("updated lease/kept 2", "updated lease/kept 3", "revoked lease/kept 4")
		itemRefusal(t, api.CodeNotFound, "expired")(c.GetItem(ctx, "lease/kept"))
		if again := put(t, a, "lease/kept", 3); !again.Expires.IsZero() || w.last.Expires.IsZero() {
			t.Errorf("%+v, and then %+v", w.last, again)
		}
		w.gets("published lease/kept 5")
	})

	t.Run("a listing merges the owners' pages, and copies go where they are wanted", func(t *testing.T) {
		const count = 2200 // more than a page for each of two owners
		var writers sync.WaitGroup
		for i := range count {
			writers.Go(func() { must([]*Node{a, b}[i%2].PutItem(ctx, fmt.Sprintf("many/%04d", i), i, ItemOptions{})) })
		}
		writers.Wait()
		if copyOn(c, "many/0000").Version != 0 {
			t.Error("a peer has a copy that it never asked for")
		}
		page := must(c.peer.Items(ctx, api.ItemFilter{Pattern: "many/*", After: "many/0001", Limit: 3}))
		all := must(c.ListItems(ctx, "many/*"))
		if page.Next != "many/0004" || len(page.Items) != 3 || len(all.Items) != count || all.Incomplete {
			t.Fatalf("a page is %+v, and all are %d", page, len(all.Items))
		}
		seen, w := map[string]bool{}, watchOn(t, b, "many/**", "")
		for i, item := range all.Items {
			if w.last, _, _ = w.next(); string(item.Value) != fmt.Sprint(i) || seen[w.last.Key] || !w.last.Present {
				t.Fatalf("item %d is %+v, and that of a watch %+v", i, item, w.last)
			}
			if seen[w.last.Key] = true; i == count/3 {
				w = watchOn(t, a, "many/**", w.last.ID)
			}
		}
		put(t, a, "many/2000", "new")
		eventually(t, "the copy follows", func() bool { return copyOn(c, "many/2000").Version == 2 })
	})

	t.Run("a stream goes on from its last event's id", func(t *testing.T) {
		put(t, a, "door", "shut")
		w := watchOn(t, b, "door", "")
		w.gets("published door 1")
		put(t, a, "door", "open")
		request := newContract(t, c).request("GET /v1/items?watch=true&pattern=door", "")
		request.Header.Set("Last-Event-ID", w.last.ID)
		response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // must hides it
		defer response.Body.Close()
		var text []byte
		for buffer := make([]byte, 512); !bytes.Contains(text, []byte("}\n\n")); {
			text = append(text, buffer[:must(response.Body.Read(buffer))]...)
		}
		if _, data, _ := bytes.Cut(text, []byte("\ndata: ")); !bytes.HasPrefix(data, []byte(`{"key":"door","value":"open","version":2,`)) || response.Header.Get("Content-Type") != "text/event-stream" {
			t.Errorf("the stream is %s", text)
		}
		if _, err, _ := watchOn(t, c, "window", w.last.ID).next(); !hasCode(err, api.CodeInvalid) {
			t.Errorf("the id of another pattern gave %v", err)
		}
	})

	t.Run("processes call the built-in services where they are", func(t *testing.T) { builtinItemServices(t, a, b, c) })
}

const itemProcesses = `
process "tally" {
  failover = true
  step "first" { service = "echo" }
  step "put" {
    service = "osiris.item.put"
    input   = { key = "tally", value = input, if_version = 0, ttl = null }
  }
  step "far" {
    service = "osiris.item.get"
    input   = { key = step.put.key }
    where   = provider.name == "c"
  }
}
process "undone" {
  step "put" {
    service = "osiris.item.put"
    input   = { key = "undone", value = 1, ttl = "1h" }
    compensate { service = "osiris.item.revoke" }
  }
  fail "stop" { code = "no" }
}`

func builtinItemServices(t *testing.T, a, b, c *Node) {
	ctx := t.Context()
	files := []api.File{{Name: "p.hcl", Text: itemProcesses}}
	if warnings := must(a.peer.Deploy(ctx, files)).Warnings; len(warnings) > 0 {
		t.Errorf("warnings: %q", warnings)
	}
	ended := run(t, a, "tally", 7)
	var places []string
	for _, step := range ended.Steps {
		places = append(places, step.Peer)
	}
	if got := decoded[api.Item](ended.Output); string(got.Value) != "7" || got.Owner != "b" || !slices.Equal(places, []string{"b", "b", "c"}) {
		t.Errorf("it ran on %v, and gave %s", places, ended.Output)
	}
	if again := run(t, a, "tally", 8); again.Error == nil || again.Error.Code != api.CodeConflict {
		t.Errorf("a second run ended with %+v", again.Error)
	}
	if undone := run(t, c, "undone", nil); undone.Status != api.Failed || len(undone.Steps) != 2 {
		t.Errorf("undone: %+v", undone)
	}
	itemRefusal(t, api.CodeNotFound, "undone")(a.GetItem(ctx, "undone"))
	for input, want := range map[string]string{`{"key": "k"}`: "needs a value", `{"key": "k", "val": 1}`: "its fields are", `{"ttl": 5}`: "duration", `7`: "an object"} {
		failed := must(c.peer.Start(ctx, api.StartRequest{Service: "osiris.item.put", Input: must(api.ParseValue("", []byte(input)))}, patience))
		if failed.Error == nil || failed.Error.Code != codeBadInput || !strings.Contains(failed.Error.Message, want) {
			t.Errorf("%s gave %+v", input, failed.Error)
		}
	}
	for _, n := range []*Node{a, b, c} {
		if held := fmt.Sprint(n.peer.repo.Replica(), must(n.peer.Services(ctx))); strings.Contains(held, "osiris.") {
			t.Errorf("%s holds %s", n.Name(), held)
		}
	}
	for text, want := range map[string]string{
		oneStep("p", "osiris.item.pot", ""):                                   `Did you mean "osiris.item.put"?`,
		oneStep("p", "osiris.item.get", "where = provider.labels.gpu == 1"):   "provider.name",
		"process \"p\" {\n gather \"g\" { service = \"osiris.item.get\" }\n}": "Call it in a step",
		"service \"osiris.mine\" {\n exec { command = [\"true\"] }\n}":        "built-in",
	} {
		if v := must(a.peer.Validate(ctx, api.File{Name: "f.hcl", Text: text})); v.Valid || !strings.Contains(v.Problems[0].Detail, want) {
			t.Errorf("%s gave %+v", text, v.Problems)
		}
	}
	_, err := echo("osiris.mine").build()
	refusal(t, err, api.CodeInvalid, "built-in")
}

func TestItemsThroughAbsences(t *testing.T) {
	t.Parallel()
	var noted notes
	a := start(t, loopback(t, "a", nil, noted.service()))
	ownerConfig, readerConfig := edge(t, "owner", a), edge(t, "reader", a)
	owner, reader := start(t, ownerConfig), start(t, readerConfig)
	ctx := t.Context()
	for _, key := range []string{"lift/7", "kept", "dropped", "missed", "unread"} {
		put(t, owner, key, 0)
	}
	noted.register(t, reader, "lift/*")
	for _, key := range []string{"kept", "dropped", "missed"} {
		must(reader.GetItem(ctx, key))
	}
	put(t, owner, "kept", 1)
	eventually(t, "the copy follows", func() bool { return copyOn(reader, "kept").Version == 2 })
	must(a.RevokeItem(ctx, "dropped", ItemOptions{}))
	eventually(t, "the copy is gone", func() bool { return copyOn(reader, "dropped").Value == nil })

	stop(t, reader)
	put(t, a, "lift/7", 1)
	must(owner.RevokeItem(ctx, "lift/7", ItemOptions{}))
	must(owner.RevokeItem(ctx, "missed", ItemOptions{}))
	stop(t, owner)
	put(t, a, "lift/8", "of an owner that the reader has not met")
	reader = start(t, readerConfig)
	noted.await(t, 1)
	if stale := must(reader.GetItem(ctx, "kept")); !stale.Stale || stale.Version != 2 || stale.Owner != "owner" {
		t.Errorf("the copy is %+v", stale)
	}
	if listed := must(reader.ListItems(ctx, "*")); !listed.Incomplete || len(listed.Items) != 2 || !listed.Items[0].Stale {
		t.Errorf("the listing is %+v", listed)
	}
	itemRefusal(t, api.CodeNotFound, "revoked")(reader.GetItem(ctx, "dropped"))
	itemRefusal(t, api.CodeUnavailable, "no copy")(reader.GetItem(ctx, "unread"))
	itemRefusal(t, api.CodeUnavailable, "nothing was changed")(reader.PutItem(ctx, "kept", 2, ItemOptions{}))
	waiting := must(reader.peer.Start(ctx, api.StartRequest{Service: "osiris.item.put", Input: json.RawMessage(`{"key":"lift/7","value":2}`)}, 0))

	owner = start(t, ownerConfig)
	if events := noted.await(t, 4)[1:]; !slices.Equal(events, []string{
		`{"key":"lift/7","value":1,"version":2,"change":"updated"}`, `{"key":"lift/7","value":null,"version":3,"change":"revoked"}`,
		`{"key":"lift/7","value":2,"version":4,"change":"published"}`,
	}) || finish(t, reader, waiting.ID).Status != api.Completed {
		t.Errorf("events: %q", events)
	}
	eventually(t, "the copy of what was revoked meanwhile is gone", func() bool { return copyOn(reader, "missed").Value == nil })

	stop(t, a)
	if got := put(t, reader, "kept", 2); got.Version != 3 || must(owner.GetItem(ctx, "kept")).Stale {
		t.Errorf("with no backbone, a put gave %+v", got)
	}
}

func TestItemsPastTheRetention(t *testing.T) {
	t.Parallel()
	var noted notes
	config := loopback(t, "a", nil, noted.service())
	config.Retain = 500 * time.Millisecond
	a := start(t, config)
	readerConfig := edge(t, "reader", a)
	reader, ctx := start(t, readerConfig), t.Context()
	put(t, a, "gone", 0)
	noted.register(t, reader, "**")
	w := watchOn(t, reader, "**", "")
	w.gets("published gone 1")
	must(reader.GetItem(ctx, "gone"))
	stop(t, reader)
	put(t, a, "busy", 1)
	put(t, a, "busy", 2)
	must(a.RevokeItem(ctx, "gone", ItemOptions{}))
	eventually(t, "the revoked key is free", func() bool {
		return must(a.peer.repo.ItemDirectory().Counts(ctx))[a.peer.plainSeat()] == 1
	})

	reader = start(t, readerConfig)
	w = watchOn(t, reader, "**", w.last.ID)
	w.gets("gap", "updated busy 2")
	if events := noted.await(t, 1); !strings.Contains(events[0], `"version":2`) {
		t.Errorf("events: %q", events)
	}
	eventually(t, "the trigger tells of its gap, and the copy is gone", func() bool {
		return strings.Contains(must(reader.peer.Triggers(ctx)).Triggers[0].SourceError, "may have been missed") && copyOn(reader, "gone").Version == 0
	})
	if again := put(t, reader, "gone", 1); again.Version != 1 || again.Owner != "reader" {
		t.Errorf("a forgotten key came back as %+v", again)
	}
	w.gets("published gone 1")
}

func TestItemsWhenOwnersGo(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	leaver, lost := start(t, edge(t, "leaver", a)), start(t, edge(t, "lost", a))
	ctx := t.Context()
	put(t, lost, "doomed", 0)
	w := watchOn(t, a, "*", "")
	w.gets("published doomed 1")
	must(a.GetItem(ctx, "doomed"))
	stop(t, lost)
	if stakes := must(a.peer.Stakes(ctx, []string{"lost"})); stakes.Items != 1 {
		t.Errorf("stakes: %+v", stakes)
	}
	must(a.peer.Remove(ctx, []string{"lost"}))
	w.gets("gap")
	itemRefusal(t, api.CodeNotFound, "doomed")(a.GetItem(ctx, "doomed"))
	put(t, leaver, "doomed", 1)
	w.gets("published doomed 1")

	left := make(chan api.Departure)
	go func() { left <- must(leaver.peer.Leave(ctx, patience)) }()
	version := 2
	for ; !leaver.peer.offRoster(); version++ {
		options := ItemOptions{IdempotencyKey: fmt.Sprint(version)}
		eventually(t, "a put is answered", func() bool { _, err := a.PutItem(ctx, "doomed", version, options); return err == nil })
		w.gets(fmt.Sprint("updated doomed ", version))
	}
	if <-left; put(t, a, "doomed", 0).Owner != "a" {
		t.Error("the heir does not own the item")
	}
	w.gets(fmt.Sprint("updated doomed ", version))

	join := start(t, edge(t, "other", a))
	put(t, join, "elsewhere", 0)
	backup := must(a.peer.Backup(ctx))
	defer backup.Close()
	config := loopback(t, "a", nil)
	config.DataDir = filepath.Join(t.TempDir(), "restored")
	must(Restore(ctx, config.DataDir, backup, "backup", false))
	restored := start(t, config)
	newcomer := start(t, edge(t, "newcomer", restored))
	eventually(t, "the restored peer has claimed its keys", func() bool { return len(must(newcomer.ListItems(ctx, "")).Items) == 1 })
	if got := put(t, newcomer, "doomed", 0); got.Version != uint64(version+1) || got.Owner != "a" {
		t.Errorf("after a restore, a put gave %+v", got)
	}
}
