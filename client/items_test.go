package client_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/client"
)

func ExampleClient_WatchItems() {
	dir, stop := runPeer()
	defer stop()
	c, ctx := must(client.New(client.Config{DataDir: dir})), context.Background()
	must(c.PutItem(ctx, "lift/7/floor", 3, client.ItemOptions{}))

	for event, err := range c.WatchItems(ctx, "lift/*/floor", "") {
		if err != nil {
			panic(err)
		}
		fmt.Println(event.Change, event.Key, string(event.Value))
		if event.Version == 2 {
			break
		}
		must(c.PutItem(ctx, event.Key, 4, client.ItemOptions{IfVersion: &event.Version}))
	}
	// Output:
	// published lift/7/floor 3
	// updated lift/7/floor 4
}

func TestAWatchOfItemsOutlastsARestart(t *testing.T) {
	dir := t.TempDir()
	peer := startPeer(dir)
	defer func() { must(0, peer.Close()) }()
	c := must(client.New(client.Config{DataDir: dir}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	must(c.PutItem(ctx, "k", nil, client.ItemOptions{}))
	var changes []string
	for event, err := range c.WatchItems(ctx, "k", "") {
		if changes = append(changes, must(event, err).Change+" "+string(event.Value)); len(changes) == 3 {
			break
		}
		if len(changes) == 1 {
			must(0, peer.Close())
			peer = startPeer(dir)
			must(c.PutItem(ctx, "k", 1, client.ItemOptions{IdempotencyKey: "1"}))
			must(c.RevokeItem(ctx, "k", client.ItemOptions{}))
		}
	}
	_, err := c.GetItem(ctx, "k")
	refusal, _ := errors.AsType[*client.Error](err)
	if !slices.Equal(changes, []string{"published null", "updated 1", "revoked null"}) || refusal == nil || refusal.Code != client.CodeNotFound {
		t.Errorf("the changes are %q, and a get gives %v", changes, err)
	}
	if listed := must(c.ListItems(ctx, "")); len(listed.Items) != 0 || listed.Incomplete {
		t.Errorf("the listing is %+v", listed)
	}
}
