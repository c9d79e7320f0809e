package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const largeTables = "search Table t register t where t.rows > 10"

func tables(rows ...int) string {
	var text strings.Builder
	for i, n := range rows {
		fmt.Fprintf(&text, "<x:%d> a <x:Table> ; <x:rows> %d .\n", i, n)
	}
	return text.String()
}

func foundIDs(t *testing.T, n *Node, rule string) (ids []string) {
	for _, r := range must(n.Lookup(t.Context(), rule, false)) {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestAMatchTriggerTellsOfEachChangeOnce(t *testing.T) {
	t.Parallel()
	events := make(chan string, 100)
	hub := start(t, loopback(t, "hub", nil, Func("note", func(_ context.Context, event struct {
		Change   string
		Resource api.Resource
	}) (any, error) {
		events <- fmt.Sprintf("%s %s %s", event.Change, event.Resource.ID, event.Resource.Properties["rows"])
		return nil, nil
	})))
	deploy(t, hub, oneStep("p", "note", ""))
	config := loopback(t, "edge", hub)
	config.OffBackbone = true
	edge := start(t, config)
	add := func(rows ...int) { testbed.Must(t, hub.AddDocument(t.Context(), "tables.ttl", tables(rows...), false)) }
	expect := func(want ...string) {
		t.Helper()
		eventually(t, fmt.Sprint("there were the events ", want), func() bool { return len(events) >= len(want) })
		for _, w := range want {
			if got := <-events; got != w {
				t.Fatalf("got the event %q, want %q", got, w)
			}
		}
	}

	add(11, 1)
	register(t, edge, "", triggerBlock("t", `match { rule = "`+largeTables+`" }`, `order_by = "all"`))
	add(12, 2)
	add(3, 2)
	add(13, 14, 15)
	expect("entered x:0 11", "changed x:0 12", "left x:0 12", "entered x:0 13", "entered x:1 14", "entered x:2 15")

	stop(t, edge)
	add(99, 99, 99)
	add(13, 16)
	edge = start(t, config)
	expect("changed x:1 16", "left x:2 15")
	testbed.Must(t, edge.AddDocument(t.Context(), "own.ttl", "<x:own> a <x:Table> ; <x:rows> 17 .", true))
	expect("entered x:own 17")

	if warnings := must(edge.peer.Departure(t.Context())).Warnings; !strings.Contains(fmt.Sprint(warnings), "do not move: own.ttl") {
		t.Errorf("leaving warns only of %q", warnings)
	}
	refusal(t, edge.peer.Unsubscribe(t.Context(), "t"), api.CodeNotFound, "trigger")
	testbed.Must(t, edge.peer.Unregister(t.Context(), "t"))
	if held := foundIDs(t, edge, largeTables); !slices.Equal(held, []string{"x:own"}) {
		t.Errorf("without its trigger the edge holds %v", held)
	}

	testbed.Must(t, edge.Subscribe(t.Context(), "large", largeTables))
	for _, n := range []*Node{hub, edge} {
		restored, _ := revive(t, backUp(t, n))
		got, want := must(restored.peer.Contents(t.Context())), must(n.peer.Contents(t.Context()))
		if len(got.Documents) != len(want.Documents) || len(got.Subscriptions) != len(want.Subscriptions) ||
			!slices.Equal(foundIDs(t, restored.Node, largeTables), foundIDs(t, n, largeTables)) {
			t.Errorf("a backup of %s gives %+v, want %+v", n.Name(), got, want)
		}
	}
}

func TestAProcessLooksUpResources(t *testing.T) {
	t.Parallel()
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, oneStep("p", "osiris.catalog.lookup", ""))
	testbed.Must(t, n.AddDocument(t.Context(), "tables.ttl", tables(1, 11), false))
	const want = `{"resources":[{"id":"x:1","class":"Table","classes":["Table"],"properties":{"rows":11}}]}`
	if got := run(t, n, "p", map[string]any{"rule": largeTables}).Output; string(got) != want {
		t.Errorf("got %s", got)
	}
	for input, words := range map[string]string{`{"rule": "search"}`: "rule:1:7", `{"rules": 1}`: "must be such as"} {
		if failure := run(t, n, "p", json.RawMessage(input)).Error; failure.Code != codeBadInput || !strings.Contains(failure.Message, words) {
			t.Errorf("%s gives %+v", input, failure)
		}
	}
}

func TestAProgramCanReadTheCatalogsRefusals(t *testing.T) {
	t.Parallel()
	n, ctx := start(t, loopback(t, "a", nil)), t.Context()
	_, lookup := n.Lookup(ctx, "search", false)
	for code, refusals := range map[string][]error{
		api.CodeInvalid:  {lookup, n.Subscribe(ctx, "s", "search"), n.AddDocument(ctx, "cut.ttl", "<x:a>", true)},
		api.CodeNotFound: {n.Unsubscribe(ctx, "s"), n.RemoveDocument(ctx, "cut.ttl")},
	} {
		for _, err := range refusals {
			if refused, ok := errors.AsType[*Error](err); !ok || refused.Code != code {
				t.Errorf("got %#v, want an *Error with the code %s", err, code)
			}
		}
	}
}

// BenchmarkAddDocument waits each time until a subscriber on another peer has the change on its disk.
func BenchmarkAddDocument(b *testing.B) {
	for _, held := range append([]int{0}, testbed.Sizes()...) {
		b.Run(fmt.Sprint(held, "-matches"), func(b *testing.B) {
			hub := start(b, loopback(b, "hub", nil))
			config := loopback(b, "edge", hub)
			config.OffBackbone = true
			testbed.Must(b, hub.AddDocument(b.Context(), "many.ttl", tables(slices.Repeat([]int{11}, held)...), false))
			testbed.Must(b, start(b, config).Subscribe(b.Context(), "large", largeTables))
			for i := 0; b.Loop(); i++ {
				testbed.Must(b, hub.AddDocument(b.Context(), "one.ttl", fmt.Sprintf("<x:one> a <x:Table> ; <x:rows> %d .", 11+i), false))
			}
		})
	}
}
