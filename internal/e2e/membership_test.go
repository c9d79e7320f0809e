//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

var offBackbone = []string{"--backbone=false"}

// launch runs a command against the peer in the background.
func (p *peer) launch(args ...string) *testbed.Process {
	return testbed.Start(p.t, "osiris "+strings.Join(args, " "), exec.Command(testbed.Binary(p.t), append(args, "--data", p.dir)...))
}

// exits checks a command's exit code, and that it printed some words.
func (p *peer) exits(code int, command string, words ...string) {
	p.t.Helper()
	run := p.launch(strings.Fields(command)...)
	equal(p.t, "exit code of "+command, run.Wait(), code)
	contains(p.t, run.Output(), words...)
}

func contains(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func awaitOutput(t *testing.T, run *testbed.Process, words string) {
	t.Helper()
	testbed.Eventually(t, "the command prints "+words, func() bool { return strings.Contains(run.Output(), words) })
}

// startKeyed always uses the same key.
func (p *peer) startKeyed(process string) string {
	p.t.Helper()
	return p.osiris("start", process, "--key", "key")
}

// sees returns the roster's entry for a peer, or the zero value.
func (p *peer) sees(name string) (entry api.Peer) {
	p.t.Helper()
	roster, err := p.client.Peers(p.t.Context())
	testbed.Must(p.t, err)
	if i := slices.IndexFunc(roster.Peers, func(m api.Peer) bool { return m.Name == name }); i >= 0 {
		entry = roster.Peers[i]
	}
	return entry
}

func (p *peer) namesInUse() int {
	p.t.Helper()
	locks, err := p.client.Locks(p.t.Context(), "")
	testbed.Must(p.t, err)
	return len(locks.Locks)
}

// both gives a process twice: as NAME.false without failover, and as NAME.true with it.
func both(name, body string) string {
	return fmt.Sprintf("process \"%s.false\" {\n%s\n}\nprocess \"%[1]s.true\" {\nfailover = true\n%[2]s\n}\n", name, body)
}

const waitThenWork = `
  step "before" { service = "work" }
  wait "go" { signal = "go" }
  step "after" { service = "work" }`

func TestAnAbsentPeerGetsNoCallsAndKeepsItsInstances(t *testing.T) {
	c := newCluster(t)
	a, b, gone := c.add("a", "work"), c.add("b"), c.add("gone", "work", "slow")
	c.awaitVoters(len(c.peers))
	a.load("deploy", both("listen", waitThenWork))
	parked := gone.start("listen.true", "{}")
	a.waitsAt(parked, "go", "signal")
	release := c.hold("slow")
	running := a.launch("call", "slow")
	c.await("slow", 1)

	gone.exits(0, "peer away --for 10m", "gone is away until", "only gone provides slow")
	release()
	equal(t, "exit code of the call that was running", running.Wait(), 0)
	callsOnGone := func() int { return len(c.where(func(e entry) bool { return e.peer == "gone" })) }
	before := callsOnGone()
	gone.osiris("call", "work")
	logged := len(a.Output())
	loggedOnB := len(b.Output())
	gone.stop()
	_, err := a.client.Inspect(t.Context(), parked, api.InspectOptions{})
	contains(t, fmt.Sprint(err), "gone", "away until")
	// A standby acts on 3 s of silence, so an instance that outsleeps that shows that none did.
	a.load("deploy", "process \"nap\" {\n sleep \"nap\" { duration = \"5s\" }\n step \"work\" { service = \"work\" }\n}")
	a.ends(a.start("nap", "{}"), api.Completed)
	gone.up()
	equal(t, "status after a restart", a.sees("gone").Status, "away")
	equal(t, "home", a.waitsAt(parked, "go", "signal").Home, "gone")
	gone.osiris("call", "work")
	equal(t, "calls while it was away", callsOnGone(), before)
	if logs := a.Output()[logged:] + b.Output()[loggedOnB:]; strings.Contains(logs, "[WARN]") || strings.Contains(logs, "[ERROR]") {
		t.Errorf("an alarm was logged:\n%s", logs)
	}

	a.exits(0, "peer back gone", "gone is back")
	a.exits(0, "peer back gone", "gone was not away")
	a.osiris("call", "slow")
	a.exits(0, "peer away gone --for 1s")
	a.osiris("call", "slow") // an absence also ends by itself
	equal(t, "status afterwards", a.sees("gone").Status, "up")
}

func TestALeavingPeerHandsOverEveryKindOfInstance(t *testing.T) {
	c := newCluster(t)
	gone := c.add("gone", "slow", "work") // the founder, which leads the backbone
	a, b, d := c.add("a", "work", "refuse"), c.add("b", "work"), c.add("d")
	c.awaitVoters(3)
	gone.load("deploy", both("listen", waitThenWork)+both("done", `step "work" { service = "work" }`+"\noutput = input")+
		both("nap", `sleep "nap" { duration = "30d" }`)+both("busy", `step "slow" { service = "slow" }`)+
		both("hold", "writes = [input]\n"+waitThenWork)+
		both("stuck", "step \"launch\" {\n service = \"work\"\n pivot = true\n}\n"+"step \"land\" {\n service = \"refuse\"\n retry { forever = true }\n}")+
		both("join", "parallel \"both\" {\n branch \"quick\" {\n step \"quick\" { service = \"work\" }\n}\n branch \"late\" {"+waitThenWork+"\n}\n}"))
	gone.load("register", "trigger \"hook\" {\n process = \"listen.true\"\n webhook { secret = \"sesame\" }\n}")
	postHook := func() (status int, answer struct {
		ID    string
		Error api.Error
	}) {
		endpoint, err := api.ReadEndpoint(gone.dir)
		testbed.Must(t, err)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, endpoint.URL+"/hooks/hook", strings.NewReader("{}"))
		testbed.Must(t, err)
		request.Header.Set("Authorization", "Bearer sesame")
		response, err := http.DefaultClient.Do(request)
		testbed.Must(t, err)
		defer response.Body.Close()
		testbed.Must(t, json.NewDecoder(response.Body).Decode(&answer))
		return response.StatusCode, answer
	}
	adHoc, err := gone.client.Start(t.Context(), api.StartRequest{File: &api.File{Name: "f.hcl", Text: "process \"once\" {" + waitThenWork + "\n}"}}, 0)
	testbed.Must(t, err)
	_, hooked := postHook()
	listening := []string{adHoc.ID, hooked.ID}
	kinds := []string{".false", ".true"}
	ids := map[string]string{}
	for _, kind := range kinds {
		for _, name := range []string{"done", "nap", "hold", "stuck", "join"} {
			ids[name+kind] = gone.start(name+kind, `"name`+kind+`"`)
		}
		ids["listen"+kind] = gone.startKeyed("listen" + kind)
		listening = append(listening, ids["listen"+kind], ids["hold"+kind], ids["join"+kind])
		gone.ends(ids["done"+kind], api.Completed)
		gone.ends(ids["stuck"+kind], api.Stuck)
	}
	for _, id := range listening {
		gone.waitsAt(id, "go", "signal")
	}
	release := c.hold("slow")
	busy := []string{gone.start("busy.false", "{}"), gone.start("busy.true", "{}")}
	c.await("slow", 2)

	leave := gone.launch("peer", "leave")
	awaitOutput(t, leave, "waiting for 2 running calls")
	contains(t, leave.Output(), "only gone provides slow;", "the triggers of gone stop, and do not move: hook")
	leave.Signal(syscall.SIGINT)
	equal(t, "exit code after Ctrl-C", leave.Wait(), 130)
	gone.exits(1, "start done.false", "gone is leaving")
	gone.exits(1, "peer away", "gone is leaving")
	_, err = gone.client.Register(t.Context(), []api.File{{Name: "s.hcl", Text: c.block("new", 1)}})
	contains(t, fmt.Sprint(err), "gone is leaving")
	status, refusal := postHook()
	equal(t, "status of a webhook", status, http.StatusServiceUnavailable)
	contains(t, refusal.Error.Message, "gone is leaving")
	testbed.Eventually(t, "its offers are withdrawn", func() bool { return !strings.Contains(a.osiris("services"), "gone") })
	leave = gone.launch("peer", "leave")
	awaitOutput(t, leave, "running calls")
	release()
	equal(t, "exit code of leave", leave.Wait(), 0)
	contains(t, leave.Output(), "gone has left")
	equal(t, "its entry on the roster", a.sees("gone").Name, "")
	equal(t, "exit code of the peer", gone.Wait(), 0)

	equal(t, "names in use", d.namesInUse(), len(kinds))
	for _, kind := range kinds {
		done := d.ends(ids["done"+kind], api.Completed)
		equal(t, "an old result", string(done.Output), `"name`+kind+`"`)
		equal(t, "its steps", len(done.Steps), 1)
		b.waitsAt(ids["nap"+kind], "nap", "sleeping")
		equal(t, "the instance of a key", a.startKeyed("listen"+kind), ids["listen"+kind])
		d.osiris("retry", ids["stuck"+kind], "--skip")
		a.ends(ids["stuck"+kind], api.Completed)
	}
	for i, id := range listening {
		c.peers[1+i%3].osiris("signal", id, "go")
		if steps := d.ends(id, api.Completed).Steps; !slices.ContainsFunc(steps, func(s api.Step) bool { return s.Name == "before" }) {
			t.Errorf("%s lacks its history: %+v", id, steps)
		}
	}
	for _, id := range busy {
		b.ends(id, api.Completed)
	}
	equal(t, "requests for the calls that were running", len(c.calls("slow")), len(busy))
	testbed.Eventually(t, "the names are free", func() bool { return d.namesInUse() == 0 })
	listing, err := b.client.Instances(t.Context(), api.Filter{})
	testbed.Must(t, err)
	equal(t, "instances listed", len(listing.Instances), len(ids)+len(busy)+2)
	equal(t, "peers that did not answer", len(listing.Unreachable), 0)
}

func TestLeavingNeedsAnotherPeerAndOutlastsARestart(t *testing.T) {
	c := newCluster(t)
	gone := c.add("gone", "slow")
	gone.exits(1, "peer leave", "last peer")
	heir := c.add("heir", "work")
	heir.stop()
	gone.exits(1, "peer leave", "nothing was changed", "in reach")
	heir.up()
	gone.load("deploy", both("listen", waitThenWork))
	id := gone.start("listen.false", "{}") // so it was not marked
	gone.waitsAt(id, "go", "signal")
	c.hold("slow")
	_, err := gone.client.Start(t.Context(), api.StartRequest{Service: "slow"}, 0)
	testbed.Must(t, err)
	c.await("slow", 1)

	leave := gone.launch("peer", "leave")
	awaitOutput(t, leave, "1 running call")
	gone.Kill()
	equal(t, "exit code of leave", leave.Wait(), 3)
	contains(t, leave.Output(), "goes on leaving when it is started again")
	equal(t, "exit code of the peer", gone.launch(append([]string{"up"}, gone.flags...)...).Wait(), 0)

	heir.osiris("signal", id, "go")
	equal(t, "home", heir.ends(id, api.Completed).Home, "heir")
	testbed.Eventually(t, "the heir is the backbone", func() bool { return heir.sees("heir").Leader && heir.sees("gone").Name == "" })
	heir.load("deploy", relay)
}

func TestARemovalEndsWhatThePeerHeldAndFreesTheRest(t *testing.T) {
	c := newCluster(t)
	a, b := c.add("a", "work", "book", "unbook"), c.add("b")
	gone := c.addWith(offBackbone, "gone", "slow")
	a.load("deploy", both("listen", waitThenWork)+both("hold", "writes = [\"room\"]\n"+waitThenWork)+`
process "trip" {
  writes = ["account"]
  parallel "both" {
    branch "near" {
      step "book" {
        service = "book"
        compensate { service = "unbook" }
      }
      wait "go" { signal = "go" }
    }
    branch "far" {
      step "slow" { service = "slow" }
    }
  }
}`)
	c.hold("slow")
	trip, homed := a.start("trip", "{}"), gone.startKeyed("hold.false")
	mirrored, apart := gone.start("listen.true", "{}"), b.start("listen.false", "{}")
	for _, id := range []string{trip, homed, mirrored, apart} {
		a.waitsAt(id, "go", "signal")
	}
	c.await("slow", 1)
	stakes := func() string {
		s, err := b.client.Stakes(t.Context(), []string{"gone"})
		testbed.Must(t, err)
		return fmt.Sprint(s.Up, s.Branches, s.Homed, s.Records, s.Undos, s.Services, s.Unreachable, s.Partial)
	}
	equal(t, "stakes while it is up", stakes(), fmt.Sprintf("[gone] {1 [%s]} {1 [%s]} {0 []} {0 []} [slow] [] false", trip, homed))
	b.exits(2, "peer remove gone", trip, homed, "gone is up", "osiris peer leave", "Would have no provider: slow", "--yes")
	watch := a.launch("wait", trip)

	gone.Kill()
	equal(t, "stakes once it is down", stakes(), fmt.Sprintf("[] {1 [%s]} {0 []} {1 [%s]} {0 []} [slow] [] false", trip, homed))
	equal(t, "names in use", a.namesInUse(), 2)
	b.exits(0, "peer remove gone --yes", trip, homed, "There may be more", "Removed gone", "once every remaining peer has answered")
	equal(t, "its entry on the roster", a.sees("gone").Name, "")

	equal(t, "exit code of wait", watch.Wait(), 1)
	contains(t, watch.Output(), "was lost", "the peer gone")
	equal(t, "the call that was undone", c.await("unbook", 1)[0].undoes, c.calls("book")[0].key)
	b.exits(0, "ps --status lost", trip, "the peer gone")
	b.exits(1, "wait "+homed, "was lost", "the peer gone")
	b.exits(0, "inspect "+homed, "lost", "before")
	b.exits(1, "signal "+homed+" go", "has ended as lost")
	testbed.Eventually(t, "the names are free", func() bool { return a.namesInUse() == 0 })
	again := b.startKeyed("hold.false")
	if again == homed {
		t.Errorf("the key still belongs to the lost instance")
	}
	for _, id := range []string{again, mirrored, apart} {
		a.waitsAt(id, "go", "signal")
		b.osiris("signal", id, "go")
		b.ends(id, api.Completed)
	}
	a.exits(1, "peer remove gone --yes", "already left, or was removed")
}

func TestARollingRestartUnderLoadFailsNoInstance(t *testing.T) {
	c := newCluster(t)
	c.slowDown(10 * time.Millisecond) // so that each stop finds calls under way
	c.add("a", "x", "y")
	c.add("b", "y", "z")
	c.add("c", "z", "x", "only")
	c.awaitVoters(3)
	var steps string
	for _, service := range []string{"x", "only", "y", "z"} {
		steps += fmt.Sprintf("step %q {\n service = %[1]q\n at_most_once = %t\n}\n", service, service != "y")
	}
	c.peers[0].load("deploy", both("chain", steps))

	var ids []string
	for _, restarted := range c.peers {
		others := slices.DeleteFunc(slices.Clone(c.peers), func(p *peer) bool { return p == restarted })
		stop, started := startSteadily(t, others[0].client, others[1].client, restarted.client)
		c.await("z", len(c.calls("z"))+20)
		restarted.stop()
		restarted.up()
		c.await("z", len(c.calls("z"))+20)
		stop()
		ids = append(ids, <-started...)
	}
	for _, id := range ids {
		c.peers[0].ends(id, api.Completed)
	}
	requests := map[[2]string]int{}
	for _, e := range c.where(func(entry) bool { return true }) {
		if requests[[2]string{e.instance, e.step}]++; requests[[2]string{e.instance, e.step}] > 1 {
			t.Errorf("the step %s of %s ran again", e.step, e.instance)
		}
	}
	t.Logf("%d instances", len(ids))
}

// startSteadily starts chains on the peers in turn until it is stopped, and then gives the ids of those that were taken.
func startSteadily(t *testing.T, clients ...*api.Client) (stop func(), started <-chan []string) {
	stopped, result := make(chan struct{}), make(chan []string, 1)
	go func() {
		var ids []string
		defer func() { result <- ids }()
		for n := 0; t.Context().Err() == nil; n++ {
			select {
			case <-stopped:
				return
			case <-time.After(15 * time.Millisecond):
			}
			instance, err := clients[n%len(clients)].Start(t.Context(), api.StartRequest{Process: fmt.Sprintf("chain.%t", n%2 == 0)}, 0)
			if refusal, refused := errors.AsType[*api.Error](err); err == nil {
				ids = append(ids, instance.ID)
			} else if refused && refusal.Code != api.CodeUnavailable && refusal.Code != api.CodeUnauthorized { // another peer may have its old port
				t.Errorf("a start was refused: %v", err)
			}
		}
	}()
	return func() { close(stopped) }, result
}

// The simulator hardly ever has a join on a seat that knows nothing else of its instance.
func TestARemovalEndsABranchWhoseJoinIsAwayFromTheOuterOne(t *testing.T) {
	c := newCluster(t)
	a := c.add("a", "work")
	c.add("b", "book")
	gone := c.addWith(offBackbone, "gone", "slow")
	a.load("deploy", `
process "nested" {
  parallel "outer" {
    branch "near" {
      step "work" { service = "work" }
    }
    branch "far" {
      step "book" { service = "book" }
      parallel "inner" {
        branch "quick" {
          step "again" { service = "book" }
        }
        branch "slow" {
          step "slow" { service = "slow" }
        }
      }
    }
  }
}`)
	c.hold("slow")
	id := a.start("nested", "{}")
	c.await("slow", 1)
	gone.Kill()
	a.osiris("peer", "remove", "gone", "--yes")
	a.ends(id, api.Lost)
}
