package node

import (
	"encoding/json"
	"fmt"
	"net"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
)

// holder keeps the names of its input until it gets a signal.
const holder = `
process "holder" {
  reads   = try(input.reads, [])
  writes  = try(input.writes, [])
  timeout = try(input.timeout, "1h")
  wait "go" { signal = "go" }
}`

type names map[string]any

func reads(all ...string) names  { return names{"reads": all} }
func writes(all ...string) names { return names{"writes": all} }

// at drives the instances of one home.
type at struct {
	*testing.T
	*Node
}

func (a at) begin(process string, input any) string {
	return must(a.Start(a.Context(), process, "", input))
}

// waits returns an instance once it has the words in a reason.
func (a at) waits(id, words string) (instance api.Instance) {
	a.Helper()
	eventually(a.T, fmt.Sprintf("%s waits with %q", id, words), func() bool {
		instance = must(a.peer.Inspect(a.Context(), id, api.InspectOptions{}))
		if api.Final(instance.Status) {
			a.Fatalf("%s is %s (%+v), and should wait with %q", id, instance.Status, instance.Error, words)
		}
		return slices.ContainsFunc(instance.Waiting, func(w api.Waiting) bool { return strings.Contains(w.Reason, words) })
	})
	return instance
}

func (a at) holds(id string) api.Instance {
	a.Helper()
	return a.waits(id, "the signal")
}

func (a at) holding(input names) string {
	a.Helper()
	return a.holds(a.begin("holder", input)).ID
}

func (a at) queued(input names) string {
	a.Helper()
	return a.waits(a.begin("holder", input), "; ").ID
}

func (a at) proceed(id string) {
	must(a.peer.Signal(a.Context(), id, "go", "", json.RawMessage(`"`+id+`"`)))
}

func (a at) cancel(id string, force bool) { must(a.peer.Cancel(a.Context(), id, force)) }

func (a at) ends(id, status string) api.Instance {
	a.Helper()
	instance := finish(a.T, a.Node, id)
	if instance.Status != status {
		a.Fatalf("%s is %s (%+v, waiting for %+v), want %s", id, instance.Status, instance.Error, instance.Waiting, status)
	}
	return instance
}

func (a at) release(ids ...string) {
	a.Helper()
	for _, id := range ids {
		a.proceed(id)
		a.ends(id, api.Completed)
	}
}

// table waits until the names in use are these, each as "name mode holders... | waiters...".
func (a at) table(want ...string) {
	a.Helper()
	var got []string
	defer func() {
		if !slices.Equal(got, want) {
			a.Logf("the table is %q", got)
		}
	}()
	eventually(a.T, fmt.Sprintf("the table is %q", want), func() bool {
		got = nil
		for _, lock := range must(a.peer.Locks(a.Context(), "")).Locks {
			words := slices.Concat([]string{lock.Name, lock.Mode}, lock.Holders, []string{"|"})
			for _, waiter := range lock.Waiters {
				words = append(words, waiter.Instance)
			}
			got = append(got, strings.Join(words, " "))
		}
		return slices.Equal(got, want)
	})
}

func row(words ...string) string { return strings.Join(words, " ") }

// twoHomes returns the only voter, and a peer that reaches it over the network and provides the services.
func twoHomes(t *testing.T, processes string, services ...Service) (a, b at) {
	t.Parallel()
	a = at{t, start(t, loopback(t, "a", nil))}
	b = at{t, start(t, loopback(t, "b", a.Node, append(services, echo("do"))...))}
	deploy(t, a.Node, holder+"\n"+processes)
	return a, b
}

func TestReadersShareAndEveryoneIsServedInOrder(t *testing.T) {
	a, b := twoHomes(t, "")
	first, second := a.holding(reads("x")), b.holding(reads("x"))
	writer := b.queued(writes("x"))
	reader := a.queued(reads("x"))
	last := b.queued(writes("x"))
	a.release(a.holding(writes("other")))
	b.table(row("x read", min(first, second), max(first, second), "|", writer, reader, last))

	wait := a.waits(last, "ahead in its queue: "+writer+", "+reader).Waiting[0]
	ahead := []api.Waiter{{Instance: writer, Mode: "write"}, {Instance: reader, Mode: "read"}}
	if !strings.Contains(wait.Reason, first) || len(wait.Lock.Holders) != 2 || !reflect.DeepEqual(wait.Lock.Waiters, ahead) {
		t.Errorf("the last one waits with %q and %+v", wait.Reason, wait.Lock)
	}
	page := must(a.peer.Instances(t.Context(), api.Filter{Prefix: last, Waiting: true}))
	if got := page.Instances[0].Waiting[0].Reason; got != `waiting for its turn to write "x"` {
		t.Errorf("the listing says %q", got)
	}

	a.release(first, second)
	if got := a.holds(writer).Holds; !slices.Equal(got, []api.Hold{{Name: "x", Mode: "write"}}) {
		t.Errorf("the writer holds %v", got)
	}
	a.table(row("x write", writer, "|", reader, last))
	a.release(writer)
	a.table(row("x read", reader, "|", last))
	a.release(reader, last)
	a.table()
}

func TestAProcessTakesItsNamesAllAtOnce(t *testing.T) {
	a, b := twoHomes(t, "")
	first := a.holding(writes("y"))
	both := b.queued(writes("x", "y"))
	behind := a.queued(reads("x"))
	a.table(row("x free |", both, behind), row("y write", first, "|", both))
	a.release(first)
	a.table(row("x write", both, "|", behind), row("y write", both, "|"))
	a.release(both, behind)
}

func TestChildrenAndItemsShareTheNamesOfTheirInstance(t *testing.T) {
	a, b := twoHomes(t, `
process "parent" {
  each "all" {
    items = range(20)
    step "child" {
      process = "child"
      reads   = ["x"]
    }
  }
  wait "go" { signal = "go" }
}
process "child" {
  writes = ["x"]
  step "work" {
    service = "do"
    writes  = ["x", "y"]
  }
}`)
	first := b.holding(writes("x"))
	parent := a.waits(a.begin("parent", nil), "held to write by "+first).ID
	rival := b.queued(writes("x"))
	b.release(first)
	if got := a.holds(parent).Restarts; got != 0 {
		t.Errorf("%d restarts", got)
	}
	a.table(row("x write", parent, "|", rival), row("y write", parent, "|"))
	a.release(parent, rival)
	a.table()
}

func TestAnInstanceThatIsStoppedLeavesTheQueue(t *testing.T) {
	a, b := twoHomes(t, "")
	first := a.holding(reads("x"))
	cancelled := b.queued(writes("x"))
	reader := a.queued(reads("x"))
	b.cancel(cancelled, false)
	b.ends(cancelled, api.Cancelled)
	a.holds(reader)

	late := b.begin("holder", names{"writes": []string{"x"}, "timeout": "200ms"})
	if got := b.ends(late, api.Failed).Error.Code; got != "timeout" {
		t.Errorf("it failed with %s", got)
	}
	a.table(row("x read", first, reader, "|"))
}

func TestAStuckInstanceKeepsItsNamesUntilItIsForced(t *testing.T) {
	a, b := twoHomes(t, `
process "sticks" {
  step "charge" {
    service = "do"
    writes  = ["x"]
    pivot   = true
  }
  let "broken" { value = input.missing }
}`)
	stuck := b.ends(b.begin("sticks", names{}), api.Stuck)
	waiter := a.queued(reads("x"))
	a.table(row("x write", stuck.ID, "|", waiter))
	if len(stuck.Holds) != 1 {
		t.Errorf("it holds %v", stuck.Holds)
	}
	b.cancel(stuck.ID, true)
	a.release(waiter)
	a.table()
}

func TestNamesThatAreNoListOfStringsFailTheInstance(t *testing.T) {
	a, _ := twoHomes(t, oneStep("step", "do", "writes = input.writes"))
	for want, bad := range map[string]any{"not a string": "x", "not a number": []int{1}, "limit of 1000": make([]string, 1001)} {
		for _, process := range []string{"holder", "step"} {
			failure := a.ends(a.begin(process, names{"writes": bad}), api.Failed).Error
			if failure.Code != "expression" || !strings.Contains(failure.Message, want) {
				t.Errorf("%s: got %+v, want %q", process, failure, want)
			}
		}
	}
}

func TestOnlyInstancesThatNameSomethingNeedTheBackbone(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil)
	config.Listen = freeAddress(t)
	voter := start(t, config)
	b := at{t, start(t, loopback(t, "b", voter))}
	deploy(t, voter, holder)
	b.release(b.holding(names{}))
	stop(t, voter)

	free := b.holds(b.begin("holder", names{}))
	b.release(free.ID)
	if free.Partial || b.peer.hosting.get(b.peer.plainSeat()).courier.Stalled() || !b.peer.hosting.get(b.peer.plainSeat()).courier.Flushed() {
		t.Error("an instance with no names turned to the backbone")
	}
	named := b.waits(b.begin("holder", writes("x")), "the backbone, which grants names, does not answer")
	if !named.Partial {
		t.Error("inspect does not say that the names are missing")
	}
	start(t, config)
	b.release(named.ID)
	b.table()
}

// freeAddress is for a peer that must come back where it was.
func freeAddress(t *testing.T) string {
	t.Helper()
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().String()
}
