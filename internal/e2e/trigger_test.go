//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const noteProcess = `
process "note" {
  step "note" {
    service = "note"
    input   = input
  }
}`

func noteTrigger(lines ...string) string {
	return "trigger \"t\" {\nprocess = \"note\"\n" + strings.Join(lines, "\n") + "\n}\n"
}

func (p *peer) trigger() api.Trigger {
	p.t.Helper()
	listing, err := p.client.Triggers(p.t.Context())
	testbed.Must(p.t, err)
	return listing.Triggers[0]
}

// notedOnce waits for all instances to end, and checks that n inputs were noted, each by one instance.
func (c *cluster) notedOnce(p *peer, n int) (instances map[string]string) {
	c.t.Helper()
	testbed.Eventually(c.t, "every event has been noted", func() bool {
		instances = map[string]string{}
		for _, e := range c.calls("note") {
			if first, seen := instances[e.input]; seen && first != e.instance {
				c.t.Fatalf("%s was noted by %s and by %s", e.input, first, e.instance)
			}
			instances[e.input] = e.instance
		}
		return len(instances) >= n
	})
	var ids []string
	for after, more := "", true; more; more = after != "" {
		page, err := p.client.Instances(c.t.Context(), api.Filter{Process: "note", Limit: api.MaxPage, After: after})
		testbed.Must(c.t, err)
		for _, instance := range page.Instances {
			ids = append(ids, instance.ID)
		}
		after = page.Next
	}
	equal(c.t, "instances", len(ids), n)
	equal(c.t, "backlog", p.trigger().Backlog, 0)
	return instances
}

// deliver posts a body until it is accepted, as a sender of webhooks does.
func deliver(t *testing.T, address, body string) (id string) {
	testbed.Eventually(t, body+" is accepted", func() bool {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+address+"/hooks/t", strings.NewReader(body))
		request.Header.Set("Authorization", "Bearer sesame")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return t.Context().Err() != nil
		}
		defer response.Body.Close()
		var answer struct{ ID string }
		err = json.NewDecoder(response.Body).Decode(&answer)
		id = answer.ID
		return err == nil && response.StatusCode == http.StatusAccepted
	})
	return id
}

func TestEachFileGetsOneInstanceThroughKills(t *testing.T) {
	const rounds, perRound = 3, 600
	c, dir := newCluster(t), t.TempDir()
	a := c.add("a", "note")
	a.load("deploy", noteProcess)
	a.load("register", noteTrigger(fmt.Sprintf("files {\ndir = %q\nsettle = \"20ms\"\n}", dir)))
	for round := range rounds {
		a.Kill()
		for i := range perRound {
			testbed.Must(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(round, "-", i)), nil, 0o600))
		}
		a.up()
		// Eventually pauses for so long that the burst could end before the kill.
		for began := time.Now(); a.trigger().Events <= uint64(round*perRound); {
			if time.Since(began) > testbed.Patience {
				t.Fatal("no file is reported")
			}
		}
	}
	crash(a)
	c.notedOnce(a, rounds*perRound)
	equal(t, "events", a.trigger().Events, rounds*perRound)
}

func TestWebhooksGetOneInstanceEachInOrderThroughKills(t *testing.T) {
	const lanes, perLane = 6, 40
	c, hooks := newCluster(t), reserveAddress(t)
	a := c.addWith([]string{"--hooks", hooks}, "a")
	c.add("b", "note")
	a.load("deploy", noteProcess)
	a.load("register", noteTrigger("webhook {\nsecret = \"sesame\"\nid = event.body\n}", "input = event.body", "order_by = event.body[0]"))
	body := func(lane, i int) string { return fmt.Sprintf("[%d,%d]", lane, i) }
	var ids [lanes][perLane]string
	var senders sync.WaitGroup
	t.Cleanup(senders.Wait)
	for lane := range lanes {
		senders.Go(func() {
			for i := range perLane {
				ids[lane][i] = deliver(t, hooks, body(lane, i))
			}
		})
	}
	for _, progress := range []int{1, lanes * perLane / 4, lanes * perLane / 2} {
		c.await("note", progress)
		crash(a)
	}
	senders.Wait()
	instances := c.notedOnce(a, lanes*perLane)
	for lane := range lanes {
		var order []string
		for _, e := range c.where(func(e entry) bool { return strings.HasPrefix(e.input, fmt.Sprintf("[%d,", lane)) }) {
			order = append(order, e.instance)
		}
		if !slices.Equal(order, ids[lane][:]) {
			t.Errorf("lane %d ran as %v, and was accepted as %v", lane, order, ids[lane])
		}
	}
	equal(t, "the instance of a repeat", deliver(t, hooks, body(0, 0)), instances[body(0, 0)])
}

func TestEachCallGetsOneInstanceThroughKills(t *testing.T) {
	const calls = 300
	c := newCluster(t)
	a, b := c.add("a", "note"), c.add("b")
	a.load("deploy", noteProcess+`
process "burst" {
  each "all" {
    items = range(input)
    step "store" {
      service = "store"
      input   = each.value
    }
  }
}`)
	b.load("register", c.block("store", 2)+noteTrigger(`call { service = "store" }`, "input = event.output"))
	id := a.start("burst", fmt.Sprint(calls))
	for _, progress := range []int{1, calls / 4, calls / 2} {
		c.await("store", progress)
		crash(b)
	}
	a.ends(id, api.Completed)
	c.notedOnce(b, calls)
}

func TestFailedEventsOutlastAKillAndKeepTheirOrder(t *testing.T) {
	const events = 100
	c, hooks := newCluster(t), reserveAddress(t)
	a := c.addWith([]string{"--hooks", hooks}, "a", "note")
	trigger := func(input string) string {
		return noteTrigger(`webhook { secret = "sesame" }`, `order_by = "all"`, "input = "+input)
	}
	a.load("register", trigger("event.body.typo"))
	var ids []string
	for i := range events {
		ids = append(ids, deliver(t, hooks, fmt.Sprintf(`{"n":%d}`, i)))
	}
	crash(a)
	equal(t, "failed events", a.trigger().Failed, events)
	a.load("register", trigger("event.body.n"))
	a.waitsAt(ids[0], "", "not deployed")
	crash(a)
	a.load("deploy", noteProcess)
	c.notedOnce(a, events)
	for i, e := range c.calls("note") {
		equal(t, "the instance in turn", e.instance+" "+e.input, fmt.Sprint(ids[i], " ", i))
	}
}
