package node

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const waitForGo = `wait "go" { signal = "go" }`

func scheduled(process, cron, attributes, body string) string {
	return fmt.Sprintf("process %q {\n schedule {\n cron = %q\n%s\n }\n%s\n}\n", process, cron, attributes, body)
}

func occurrenceOf(instance api.Instance) time.Time {
	return must(time.Parse(time.RFC3339, strings.TrimPrefix(instance.Key, firingKeys)))
}

// firings returns a process's firings in the order of their occurrences.
func firings(t *testing.T, n *Node, process string) []api.Instance {
	all := must(n.peer.Instances(t.Context(), api.Filter{Process: process, Limit: 1000})).Instances
	all = slices.DeleteFunc(all, func(instance api.Instance) bool { return instance.Key == "" })
	slices.SortFunc(all, func(a, b api.Instance) int { return occurrenceOf(a).Compare(occurrenceOf(b)) })
	return all
}

// awaitFirings waits for a number of firings whose occurrences are later than a time, and returns all such.
func awaitFirings(t *testing.T, n *Node, process string, after time.Time, count int) (later []api.Instance) {
	t.Helper()
	eventually(t, process+" fires", func() bool {
		later = slices.DeleteFunc(firings(t, n, process), func(instance api.Instance) bool { return !occurrenceOf(instance).After(after) })
		return len(later) >= count
	})
	return later
}

func nextFiring(t *testing.T, n *Node, process string) (next time.Time) {
	eventually(t, "the backbone tells of the next firing", func() bool {
		for _, p := range must(n.peer.Processes(t.Context())).Processes {
			if p.Name == process {
				next = p.Schedule.Next
			}
		}
		return !next.IsZero()
	})
	return next
}

func TestEachOccurrenceFiresOnceThroughTheLossOfTheLeader(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil)
	a := start(t, config)
	b := start(t, loopback(t, "b", a))
	start(t, loopback(t, "c", a))
	eventually(t, "there are three voters", func() bool {
		return !slices.ContainsFunc(must(b.peer.Peers(t.Context())).Peers, func(p api.Peer) bool { return !p.Backbone })
	})
	deploy(t, b, scheduled("p", "@every 1s", "overlap = \"allow\"\ninput = { n = 7 }", "output = input"))
	origin := occurrenceOf(awaitFirings(t, b, "p", time.Time{}, 2)[0])
	stop(t, a)
	awaitFirings(t, b, "p", time.Now(), 2)
	a = start(t, config)
	awaitFirings(t, a, "p", time.Now(), 2)

	seen, homes := map[string]bool{}, map[string]bool{}
	for _, instance := range firings(t, a, "p") {
		if seen[instance.Key] || occurrenceOf(instance).Sub(origin)%time.Second != 0 {
			t.Errorf("%s is a repeat, or out of step with %s", instance.Key, origin)
		}
		seen[instance.Key], homes[instance.Home] = true, true
		if ended := finish(t, a, instance.ID); string(ended.Output) != `{"n":7}` {
			t.Errorf("%s is %s, with the output %s", ended.Key, ended.Status, ended.Output)
		}
	}
	if len(homes) < 2 {
		t.Errorf("the firings' homes: %v", homes)
	}
}

func TestOnlyTheNewestMissedOccurrenceIsCaughtUp(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil)
	n := start(t, config)
	const interval = 3 * time.Second
	cron := "@every " + interval.String()
	deploy(t, n, scheduled("eager", cron, `overlap = "allow"`, "")+scheduled("punctual", cron, `catch_up = "0s"`, ""))
	stop(t, n)
	stopped := time.Now()
	time.Sleep(2 * interval) // the outage, with two occurrences in it
	restarted := time.Now()
	n = start(t, config)
	ready := time.Now()

	// Both have the same occurrences, and the first that is punctual shows when the leader was back.
	back := occurrenceOf(awaitFirings(t, n, "punctual", stopped, 1)[0])
	if back.Before(restarted) {
		t.Errorf("%s was caught up in spite of catch_up", back)
	}
	first := occurrenceOf(awaitFirings(t, n, "eager", stopped, 1)[0])
	if overtaken := first.Equal(back) && back.Before(ready); !overtaken && !first.Equal(back.Add(-interval)) {
		t.Errorf("%s is not the last occurrence missed before %s", first, back)
	}
}

func TestOverlap(t *testing.T) {
	t.Parallel()
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, scheduled("skip", "@every 1s", "", waitForGo)+
		scheduled("queue", "@every 1s", `overlap = "queue"`, waitForGo)+
		scheduled("allow", "@every 1s", `overlap = "allow"`, waitForGo))
	release := func(id string) {
		if _, err := n.peer.Signal(t.Context(), id, "go", "", []byte("null")); err != nil {
			t.Fatal(err)
		}
	}
	complete := func(id string) api.Instance {
		release(id)
		ended := finish(t, n, id)
		if ended.Status != api.Completed {
			t.Fatalf("%s %s is %s", ended.Process, ended.Key, ended.Status)
		}
		return ended
	}

	complete(awaitFirings(t, n, "allow", time.Time{}, 3)[2].ID) // while two earlier ones wait
	running := awaitFirings(t, n, "skip", time.Time{}, 1)
	complete(must(n.Start(t.Context(), "skip", "", nil))) // by hand
	passed := occurrenceOf(awaitFirings(t, n, "allow", occurrenceOf(running[0]), 2)[0])
	if running = firings(t, n, "skip"); len(running) != 1 {
		t.Fatalf("%d firings of skip at once", len(running))
	}
	complete(running[0].ID)
	if next := awaitFirings(t, n, "skip", time.Time{}, 2)[1]; !occurrenceOf(next).After(passed) {
		t.Errorf("%s was not passed over", next.Key)
	}

	queued := awaitFirings(t, n, "queue", time.Time{}, 3)
	release(queued[2].ID)
	release(queued[1].ID)
	first, second, third := complete(queued[0].ID), finish(t, n, queued[1].ID), finish(t, n, queued[2].ID)
	if second.Finished.Before(first.Finished) || third.Finished.Before(second.Finished) {
		t.Errorf("the queue ended at %s, %s and %s", first.Finished, second.Finished, third.Finished)
	}
}

func TestRedeployingAndUndeployingASchedule(t *testing.T) {
	t.Parallel()
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, scheduled("clock", "@every 1s", `overlap = "allow"`, "")+scheduled("p", "@every 1d", "", "output = 1"))
	tomorrow := nextFiring(t, n, "p")
	deploy(t, n, scheduled("p", "@every 1d", `overlap = "queue"`, "output = 2"))
	if next := nextFiring(t, n, "p"); !next.Equal(tomorrow) {
		t.Errorf("a new version moved the next firing from %s to %s", tomorrow, next)
	}

	for i, end := range []func(){
		func() { deploy(t, n, `process "p" {}`) },
		func() { _ = must(0, n.peer.Undeploy(t.Context(), "p")) },
	} {
		begun := time.Now()
		deploy(t, n, scheduled("p", "@every 1s", "", ""))
		if fired := awaitFirings(t, n, "p", begun, 1)[0]; fired.Version != 3+2*i {
			t.Errorf("%s runs version %d", fired.Key, fired.Version)
		}
		end()
		ended := time.Now()
		awaitFirings(t, n, "clock", ended, 2)
		if late := awaitFirings(t, n, "p", ended, 0); len(late) > 0 {
			t.Errorf("%s fired after the schedule had ended", late[0].Key)
		}
	}
}
