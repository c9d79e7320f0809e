package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// brood is how many instances one run of "fill" starts. One of them is of the process "rare".
const brood = 1000

// parking has %[1]t for failover. Half of its instances wait and half sleep, until the input's time.
const parking = `
process "waits" {
  failover = %[1]t
  wait "go" { signal = "go" }
}
process "rare" {
  failover = %[1]t
  wait "go" { signal = "go" }
}
process "sleeps" {
  failover = %[1]t
  sleep "nap" { until = input.until }
}
process "sticks" {
  step "pivot" {
    service = "echo"
    pivot   = true
  }
  let "bad" { value = step.pivot.absent }
}
process "fails" {
  fail "stop" { code = "no" }
}
process "fill" {
  failover = %[1]t
  each "waiters" {
    items = range(input.waiters)
    start "waiter" {
      process = "waits"
      input   = { order = each.value, until = input.until }
    }
  }
  each "sleepers" {
    items = range(input.sleepers)
    start "sleeper" {
      process = "sleeps"
      input   = { order = each.value, until = input.until }
    }
  }
  start "rare" {
    process = "rare"
    when    = input.waiters > 0
  }
  output = null
}`

var farOff = time.Now().AddDate(1, 0, 0)

// gauged is a peer whose memory is sampled.
type gauged struct {
	*peer
	b   *testing.B
	cmd *exec.Cmd
	pid atomic.Int64

	mu                  sync.Mutex
	anonymous, resident float64 // peaks in MiB
}

func newGauged(b *testing.B, name string, flags ...string) *gauged {
	g := &gauged{b: b, peer: &peer{t: b, name: name, dir: filepath.Join(b.TempDir(), name)}}
	g.flags = []string{"--listen", reserveAddress(b), "--http", "127.0.0.1:0", "--mdns=false"}
	g.command = func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(program, args...)
		if args[0] == "up" {
			g.cmd = cmd
		}
		return cmd
	}
	g.up(flags...)
	g.pid.Store(int64(g.cmd.Process.Pid))
	go func() {
		for ; b.Context().Err() == nil; time.Sleep(20 * time.Millisecond) {
			g.sample()
		}
	}()
	return g
}

func (g *gauged) sample() {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", g.pid.Load())) // none between two lives
	mebibytes := func(field string) float64 {
		_, rest, _ := strings.Cut(string(status), field+":")
		number, _, _ := strings.Cut(rest, "kB")
		kib, _ := strconv.ParseFloat(strings.TrimSpace(number), 64)
		return kib / 1024
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.anonymous, g.resident = max(g.anonymous, mebibytes("RssAnon")), max(g.resident, mebibytes("VmRSS"))
}

// report prints how long something took, and the peaks of memory since the last report.
func (g *gauged) report(what string, took time.Duration) {
	g.sample()
	g.mu.Lock()
	defer g.mu.Unlock()
	fmt.Printf("    %-36s %8.0f ms %6.0f MiB anonymous %6.0f MiB resident\n", what, took.Seconds()*1000, g.anonymous, g.resident)
	g.anonymous, g.resident = 0, 0
}

// restart is up, with the memory sampled from the first moment.
func (g *gauged) restart(what string) {
	began := time.Now()
	g.Process = testbed.Start(g.b, g.name, g.command(testbed.Binary(g.b), slices.Concat([]string{"up", "--data", g.dir}, g.flags)...))
	g.pid.Store(int64(g.cmd.Process.Pid))
	g.connect()
	g.report(what, time.Since(began))
}

// fill parks so many instances, of which a share sleep.
func (g *gauged) fill(count int, sleeping float64, until time.Time) time.Duration {
	began := time.Now()
	var group errgroup.Group
	group.SetLimit(4)
	for ; count > 0; count -= brood {
		size := min(count, brood)
		sleepers := int(sleeping * float64(size))
		input, _ := json.Marshal(map[string]any{"waiters": max(0, size-sleepers-1), "sleepers": sleepers, "until": until})
		group.Go(func() error {
			filler, err := g.client.Start(g.b.Context(), api.StartRequest{Process: "fill", Input: input}, testbed.Patience)
			if err == nil && filler.Status != api.Completed {
				err = fmt.Errorf("a filler is %s: %+v", filler.Status, filler.Error)
			}
			return err
		})
	}
	testbed.Must(g.b, group.Wait())
	return time.Since(began)
}

// query reports the slowest of three runs of a command, whose output must have some text.
func (g *gauged) query(want string, args ...string) {
	var slowest time.Duration
	for range 3 {
		began := time.Now()
		if output := g.osiris(args...); !strings.Contains(output, want) {
			g.b.Fatalf("osiris %v does not show %q:\n%.500s", args, want, output)
		}
		slowest = max(slowest, time.Since(began))
	}
	g.report(strings.Join(args, " "), slowest)
}

func (g *gauged) startKeyed(process, key string) string {
	instance, err := g.client.Start(g.b.Context(), api.StartRequest{Process: process, Key: key}, 0)
	testbed.Must(g.b, err)
	return instance.ID
}

// eachCrowd runs a benchmark once for each number of instances.
func eachCrowd(b *testing.B, run func(b *testing.B, count int)) {
	testbed.Binary(b)
	for _, count := range testbed.Sizes() {
		if !testing.Short() {
			count *= 10
		}
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			fmt.Printf("\n%s\n", b.Name())
			for b.Loop() {
				run(b, count)
			}
		})
	}
}

// BenchmarkParked looks for the oldest instances among many, where a scan would come to them last.
func BenchmarkParked(b *testing.B) {
	eachCrowd(b, func(b *testing.B, count int) {
		g := newGauged(b, "a", "--bootstrap")
		g.load("deploy", fmt.Sprintf(parking, false))
		g.load("register", `service "echo" {
  exec { command = ["echo", "{}"] }
}`)
		oldest, stuck, failed := g.startKeyed("waits", "needle"), g.start("sticks", "null"), g.start("fails", "null")
		g.ends(stuck, api.Stuck)
		g.report("fill", g.fill(count, 0.5, farOff))
		g.report("at rest", 0)
		g.stop()
		g.restart("ready after a stop")
		g.fill(brood/10, 0.5, farOff)
		g.Kill()
		g.restart("ready after kill -9")
		g.report("at rest", 0)
		g.query("sleeping until", "ps")
		g.query("fill", "ps", "--all")
		g.query(stuck, "ps", "--status", api.Stuck)
		g.query(failed, "ps", "--status", api.Failed)
		g.query("rare", "ps", "--process", "rare")
		g.query(oldest, "ps", "--key", "needle")
		g.query("", "ps", "--trigger", "none")
		g.query("waiting for the signal", "inspect", oldest)
		g.query("waiting for the signal", "inspect", oldest[:len(oldest)-1])
		_, err := g.client.Retry(b.Context(), stuck, true, nil) // or doctor would fail
		testbed.Must(b, err)
		g.query("none is stuck", "doctor")
		info, err := os.Stat(filepath.Join(g.dir, "store.db"))
		testbed.Must(b, err)
		b.ReportMetric(float64(info.Size()>>20), "MiB-on-disk")
	})
}

// BenchmarkDue has all instances wake at the same moment, and asks about another meanwhile.
func BenchmarkDue(b *testing.B) {
	eachCrowd(b, func(b *testing.B, count int) {
		g := newGauged(b, "a", "--bootstrap")
		g.load("deploy", fmt.Sprintf(parking, false))
		other := g.start("waits", "null")
		due := time.Now().Add(15 * g.fill(count/10, 0, farOff)) // a trial shows how long the filling takes
		if g.report("fill", g.fill(count, 1, due)); time.Now().After(due) {
			fmt.Println("    the filling outlasted the timers, so the figures below are too good")
		}
		time.Sleep(time.Until(due))
		var slowest time.Duration
		for ; len(g.sleepers()) > 0; time.Sleep(50 * time.Millisecond) {
			began := time.Now()
			g.osiris("inspect", other)
			slowest = max(slowest, time.Since(began))
		}
		g.report("until all have ended", time.Since(due))
		g.report("the slowest inspect meanwhile", slowest)
	})
}

func (g *gauged) sleepers() []api.Instance {
	page, err := g.client.Instances(g.b.Context(), api.Filter{Process: "sleeps", Active: true, Limit: 1})
	testbed.Must(g.b, err)
	return page.Instances
}

// BenchmarkTakeover kills the home of many instances with failover.
func BenchmarkTakeover(b *testing.B) {
	eachCrowd(b, func(b *testing.B, count int) {
		home := newGauged(b, "a", "--bootstrap")
		one, other := newGauged(b, "b", "--join", home.osiris("invite")), newGauged(b, "c", "--join", home.osiris("invite"))
		testbed.Eventually(b, "all peers vote", func() bool {
			roster, err := home.client.Peers(b.Context())
			return err == nil && !slices.ContainsFunc(roster.Peers, func(p api.Peer) bool { return !p.Backbone })
		})
		home.load("deploy", fmt.Sprintf(parking, true))
		oldest := home.start("waits", "null")
		home.report("fill", home.fill(count, 0.5, farOff))
		began := time.Now()
		home.Kill()
		testbed.Eventually(b, "another peer takes a signal", func() bool {
			_, err := one.client.Signal(b.Context(), oldest, "go", "once", nil)
			return err == nil
		})
		one.ends(oldest, api.Completed)
		took := time.Since(began)
		one.report("until one has ended elsewhere; on b", took)
		other.report("the same; on c", took)
	})
}
