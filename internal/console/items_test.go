package console_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

func TestItemsAreShownAsTheyChange(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil, nil)
	put := func(peer int, key, value string, ttl time.Duration) {
		_, err := c.peers[peer].PutItem(t.Context(), key, json.RawMessage(value), node.ItemOptions{TTL: ttl})
		testbed.Must(t, err)
	}
	b := c.open("/items")
	b.see(".empty", "There are no items")
	put(1, "lift/7/floor", "3", 0)
	put(1, "lift/7/door", `"<b>open</b>"`, time.Hour)
	put(0, "plant/settings", `{"shift": "late", "lines": [1, 2, 5], "budget": 9007199254740993}`, 0)
	b.see("tr", "lift/7/door", "<b>open</b>", "berlin")
	put(0, "lift/7/floor", "1234", 0)
	b.see("tr", "lift/7/floor", "1234")

	b.click(".row-link", "plant/settings")
	b.see(".json", "9007199254740993")
	b.screenshot("items")
	b.click(".detail button", "Update")
	b.fill("dialog [name=value]", `{"shift": "early"}`)
	b.click("dialog button", "Update")
	b.see(".json", "early")
	b.click(".detail button", "Revoke")
	b.click("dialog button", "Revoke")
	b.gone("tr", "plant/settings")
	b.click("button", "Publish")
	b.fill("dialog [name=key]", "plant/a b?")
	b.fill("dialog [name=value]", "1.10")
	b.click("dialog button", "Publish")
	b.see("tr", "plant/a b?", "1.10", "athens")

	for i := range 101 {
		put(0, fmt.Sprintf("sensor/%03d", i), "0", 0)
	}
	b.fill("[type=search]", "sensor/*")
	b.gone("tr", "lift/7")
	b.see("tr", "sensor/099")
	b.click("button", "Next")
	b.see("tr", "sensor/100")
	b.tolerate("status of 400")
	b.fill("[type=search]", "li*")
	b.see(".notice", "whole segment")
	b.fill("[type=search]", "lift/**")
	b.see("tr", "lift/7/floor")
	c.stop(1)
	b.see("tr", "lift/7/floor", "1234", "stale")
	b.see(".notice", "berlin")
	b.screenshot("items-stale")
}
