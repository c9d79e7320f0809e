//go:build unix

package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const relay = `
process "relay" {
  step "first" {
    service = "first"
    input   = input
  }
  step "second" {
    service = "second"
    input   = step.first
  }
}`

// The Debian package's unit restarts a peer unless it has exited with 0 or 2.
func TestACrashDoesNotPassForWrongSettings(t *testing.T) {
	a := newCluster(t).add("a")
	a.Signal(syscall.SIGABRT) // the runtime takes it as it takes a fatal error
	const bySignal = -1
	equal(t, "the exit code", a.Wait(), bySignal)
	equal(t, "the log has the stacks", strings.Contains(a.Output(), "goroutine "), true)
}

func TestQueuedCallsResumeAfterKill(t *testing.T) {
	c := newCluster(t)
	home, provider := c.add("home", "first"), c.add("provider")
	provider.load("register", c.block("second", 1))
	home.load("deploy", relay)
	release := c.hold("second")
	ids := []string{home.start("relay", "0"), home.start("relay", "1"), home.start("relay", "2")}
	cutShort := c.await("second", 1)[0]
	c.await("first", len(ids))

	provider.Kill()
	release()
	provider.up()

	keys := map[string]bool{}
	for i, id := range ids {
		instance := home.ends(id, api.Completed)
		equal(t, "output", string(instance.Output), fmt.Sprint(i))
		equal(t, "recorded outcomes", len(slices.DeleteFunc(instance.Steps, func(s api.Step) bool { return s.Status != api.Completed })), 2)
	}
	for _, e := range c.calls("second") {
		equal(t, "attempt", e.attempt, "1")
		keys[e.key] = true
	}
	equal(t, "different keys", len(keys), len(ids))
	equal(t, "identical requests for the call that was cut short", len(c.where(func(e entry) bool { return e == cutShort })), 2)
	equal(t, "requests for the step before", len(c.calls("first")), len(ids))
}

func TestAtMostOnceIsNotRepeatedAfterKill(t *testing.T) {
	c := newCluster(t)
	home, provider := c.add("home"), c.add("provider", "pour", "mop", "launch")
	home.load("deploy", `
process "pour" {
  step "pour" {
    service      = "pour"
    at_most_once = true
    retry { attempts = 5 }
    compensate { service = "mop" }
  }
}
process "launch" {
  step "launch" {
    service      = "launch"
    at_most_once = true
    pivot        = true
  }
}`)
	c.hold("pour")
	c.hold("launch")
	pour, launch := home.start("pour", "{}"), home.start("launch", "{}")
	poured := c.await("pour", 1)[0]
	c.await("launch", 1)

	crash(provider)

	equal(t, "error", home.ends(pour, api.Failed).Error.Code, "unknown")
	equal(t, "the call that was undone", c.await("mop", 1)[0].undoes, poured.key)
	equal(t, "error of the pivot", home.ends(launch, api.Stuck).Error.Code, "unknown")
	home.osiris("retry", launch, "--skip", "--output", `"in orbit"`)
	equal(t, "output after the skip", home.osiris("wait", launch), `"in orbit"`)
	equal(t, "requests to pour", len(c.calls("pour")), 1)
	equal(t, "requests to launch", len(c.calls("launch")), 1)
}

func TestSignalsSurviveKills(t *testing.T) {
	c := newCluster(t)
	home := c.add("home")
	home.load("deploy", `
process "ballot" {
  wait "open" { signal = "open" }
  wait "one" { signal = "vote" }
  wait "two" { signal = "vote" }
  output = [step.one, step.two]
}`)
	id := home.start("ballot", "{}")
	for _, vote := range []string{"aye", "aye", "nay"} { // the second is a repeat, by its key
		home.osiris("signal", id, "vote", "--key", vote, "--input", `"`+vote+`"`)
		crash(home)
	}
	home.waitsAt(id, "open", "signal")
	home.osiris("signal", id, "open")
	crash(home)
	equal(t, "output", string(home.ends(id, api.Completed).Output), `["aye","nay"]`)
}

func TestTimersKeepTheirDeadlines(t *testing.T) {
	c := newCluster(t)
	home := c.add("home")
	home.load("deploy", `
process "nap" {
  sleep "nap" { duration = input }
}
process "listen" {
  wait "knock" {
    signal  = "knock"
    timeout = input
  }
}`)
	long := home.start("nap", `"30d"`)
	before := home.waitsAt(long, "nap", "until").Waiting[0]
	nap, listen := home.start("nap", `"2s"`), home.start("listen", `"2s"`)
	home.Kill()
	// The reason gives the deadline to the second, so one that was set anew would now read otherwise.
	time.Sleep(time.Second)
	home.up()

	napped := home.ends(nap, api.Completed)
	if took := napped.Finished.Sub(napped.Started); took < 2*time.Second {
		t.Errorf("the sleep ended early, after %v", took)
	}
	equal(t, "error", home.ends(listen, api.Failed).Error.Code, "timeout")
	equal(t, "the long sleep", home.waitsAt(long, "nap", "until").Waiting[0], before)
}

func TestSIGTERMLetsACallFinish(t *testing.T) {
	c := newCluster(t)
	home, provider := c.add("home", "second"), c.add("provider", "first")
	home.load("deploy", relay)
	release := c.hold("first")
	id := home.start("relay", `"parcel"`)
	c.await("first", 1)

	provider.Signal(syscall.SIGTERM)
	provider.awaitLog("Stopping once")
	release()
	equal(t, "exit code", provider.Wait(), 0)

	// The provider stays down, so it must have handed the instance on before it went.
	equal(t, "output", string(home.ends(id, api.Completed).Output), `"parcel"`)
	equal(t, "requests", len(c.calls("first")), 1)
}

func TestOldCopyOfADataFolderIsRefused(t *testing.T) {
	c := newCluster(t)
	home, provider := c.add("home", "first"), c.add("provider", "second")
	home.load("deploy", relay)
	home.ends(home.start("relay", "1"), api.Completed)
	old, latest := provider.dir+".old", provider.dir
	provider.stop()
	testbed.Must(t, os.CopyFS(old, os.DirFS(latest)))
	provider.up()
	home.ends(home.start("relay", "2"), api.Completed)
	provider.stop()

	provider.dir = old
	provider.up()
	id := home.start("relay", "3")
	home.awaitLog("old copy of a data folder")
	provider.awaitLog("old copy of a data folder")
	provider.Kill()
	equal(t, "requests so far", len(c.calls("second")), 2)

	provider.dir = latest
	provider.up()
	home.ends(id, api.Completed)
	var inputs []string
	for _, e := range c.calls("second") {
		inputs = append(inputs, e.input)
	}
	equal(t, "inputs", strings.Join(inputs, " "), "1 2 3")
}
