package seats

import (
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

// Between them, these send tokens in every phase that travels. A service runs on the peer of its name.
const processes = `
process "tour" {
  timeout = "1h"
  step "first" {
    service = "b"
    compensate { service = "a" }
  }
  step "locked" {
    service = "b"
    writes  = ["name"]
  }
  step "child" { process = "hop" }
  parallel "both" {
    branch "left" {
      step "left" { service = "b" }
      wait "go" {
        signal  = "go"
        timeout = "1s"
      }
    }
    branch "right" {
      start "safe" { process = "safe" }
      sleep "nap" { duration = "1h" }
    }
  }
}
process "nap" {
  sleep "nap" { duration = "1m" }
}
process "hop" {
  step "there" { service = "b" }
}
process "safe" {
  failover = true
  step "here" { service = "a" }
  step "there" { service = "b" }
  sleep "nap" { duration = "1s" }
}
process "sponsor" {
  start "safe" { process = "safe" }
}
process "stash" {
  step "away" { service = "b" }
  each "many" {
    items = range(17)
    step "one" {
      service = "b"
      compensate { service = "b" }
    }
  }
  step "back" { service = "a" }
  fail "no" { code = "no" }
}
process "stuck" {
  step "pivot" {
    service = "b"
    pivot   = true
  }
  let "bad" { value = step.pivot.absent }
}
process "wander" {
  gather "all" { service = "b" }
  try "it" {
    option "one" {
      loop "twice" {
        while = loop.index < 2
        step "there" { service = "c" }
      }
      fail "no" { code = "no" }
    }
    option "two" {
      sleep "nap" { duration = "1h" }
    }
  }
}`

var plans = sync.OnceValue(func() map[string]*plan.Process {
	file, _ := source.Parse("rig.hcl", "", []byte(processes))
	compiled, diagnostics := process.Compile([]*source.File{file})
	if diagnostics.HasErrors() {
		panic(diagnostics)
	}
	all := map[string]*plan.Process{}
	for _, p := range compiled {
		all[p.Name], all[p.Hash] = p, p
	}
	return all
})

var peerNames = map[seating.Peer]string{1: "a", 2: "b", 3: "c"}

type world struct{}

func (world) Providers(service string) ([]call.Provider, bool) {
	for peer, name := range peerNames {
		if name == service {
			return []call.Provider{{Offer: call.Offer{Service: service, Concurrency: 100}, Peer: name, Seat: peer.Seat()}}, true
		}
	}
	return nil, true
}
func (world) Plan(hash string) *plan.Process                 { return plans()[hash] }
func (world) Current(name string) (*plan.Process, int, bool) { return plans()[name], 1, true }
func (world) Fresh(seating.Peer) bool                        { return true }

// post is an envelope on its way.
type post struct {
	from, to seating.Peer
	data     []byte
}

// rig is three peers in virtual time, which exchange envelopes in steps.
type rig struct {
	testing.TB
	now      time.Time
	chart    seating.Chart
	names    *locks.Table
	hosts    map[seating.Peer]*Host
	disks    map[seating.Peer]kv.MemoryDisk
	posts    []post
	started  []string
	warnings []string
	refusals []error

	unstorable func()         // a store would refuse a write
	written    func(kv.Write) // if not nil, it is shown each
}

// newRig starts each process on a, and has the peers connect.
func newRig(t testing.TB) *rig {
	r := &rig{
		TB: t, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC), names: locks.New(),
		hosts: map[seating.Peer]*Host{}, disks: map[seating.Peer]kv.MemoryDisk{},
		unstorable: func() { panic("a commit would fail") },
	}
	for _, name := range slices.Sorted(maps.Values(peerNames)) {
		r.chart, _ = r.chart.Admit(name)
	}
	for _, m := range r.chart.Members {
		r.disks[m.Peer] = kv.MemoryDisk{}
		if err := r.open(m.Peer); err != nil {
			t.Fatal(err)
		}
	}
	r.step()
	for _, name := range []string{"tour", "stash", "stuck", "wander"} {
		r.start(name)
	}
	return r
}

func (r *rig) start(process string) string {
	id := r.hosts[1].Engine(1).Start(engine.Start{Plan: plans()[process], Input: []byte("{}")}).ID
	r.started = append(r.started, id)
	return id
}

// open starts a peer, or starts it again as after a crash.
func (r *rig) open(self seating.Peer) error {
	h, err := New(Config{
		Self: self, Chart: r.chart, World: world{}, Disk: r.disks[self], Nonce: uint64(r.now.UnixNano()) + uint64(self)<<32,
		Services: []engine.Service{{Name: peerNames[self], Concurrency: 100}},
		Triggers: []engine.Trigger{{Name: "watch", Service: "a", Process: "hop"}},
	}, r.now)
	if err != nil {
		return err
	}
	r.hosts[self] = h
	r.posts = slices.DeleteFunc(r.posts, func(p post) bool { return p.from == self || p.to == self })
	for _, m := range r.chart.Members {
		if other := r.hosts[m.Peer]; other != nil && m.Peer != self {
			other.Disconnected(self)
			other.Connected(self)
			h.Connected(m.Peer)
		}
	}
	return nil
}

func (r *rig) run(steps int) {
	for range steps {
		r.step()
	}
}

// step delivers what is on its way, and lets each peer commit once.
func (r *rig) step() {
	r.now = r.now.Add(100 * time.Millisecond)
	posts := r.posts
	r.posts = nil
	for _, m := range r.chart.Members {
		h := r.hosts[m.Peer]
		h.Tick(r.now)
		for _, p := range posts {
			if p.to == m.Peer {
				r.deliver(p)
			}
		}
		if changes := h.Cut(); len(changes) > 0 {
			r.commit(m.Peer, changes)
			h.Committed()
		}
		r.carryOut(m.Peer, h.Effects())
	}
}

func (r *rig) deliver(p post) {
	var envelope Envelope
	err := wire.Decode(p.data, &envelope)
	if err == nil {
		err = r.hosts[p.to].Receive(p.from, envelope)
	}
	if err != nil {
		r.refusals = append(r.refusals, err)
	}
}

func (r *rig) commit(peer seating.Peer, changes []kv.Change) {
	for _, change := range changes {
		for _, w := range change.Writes {
			if w.Key == "" || len(w.Key) > bbolt.MaxKeySize || w.Value != nil && len(w.Value) == 0 {
				r.unstorable()
			}
			if r.written != nil {
				r.written(w)
			}
		}
	}
	r.disks[peer].Apply(changes)
}

func (r *rig) carryOut(peer seating.Peer, effects Effects) {
	h := r.hosts[peer]
	r.warnings = append(r.warnings, effects.Warnings...)
	for _, send := range effects.Sends {
		r.posts = append(r.posts, post{peer, send.To, wire.Encode(send.Envelope)})
	}
	for _, run := range effects.Runs {
		h.Finished(run.ID, call.Outcome{Kind: call.Succeeded, Output: []byte("{}")})
	}
	for _, released := range effects.Released {
		if slices.Contains(released.Settled, nil) || slices.Contains(released.Claims, nil) {
			panic("a batch has a nil instance")
		}
		if e := h.Engine(released.Seat); e != nil && released.Locks != nil {
			e.Arbitrated(r.names.Apply(*released.Locks))
		}
	}
	if effects.Consult {
		h.Consulted()
	}
	for _, change := range effects.Changes {
		r.reseat(change)
	}
}

func (r *rig) reseat(change seating.Change) {
	r.chart, _ = r.chart.Apply(change)
	for _, m := range r.chart.Members {
		r.hosts[m.Peer].Reseat(r.chart)
	}
}

// instance looks up one whose home is the plain seat of a.
func (r *rig) instance(id string) *engine.Instance {
	for _, volume := range r.disks[1].Volumes() {
		store := r.disks[1].Reader(volume)
		if label, _ := mirror.ReadLabel(store); label.Seat == 1 {
			return engine.Lookup(store, id)
		}
	}
	return nil
}

// meddle does to every instance what a user can.
func (r *rig) meddle() {
	for _, id := range r.started {
		for _, m := range r.chart.Members {
			for _, s := range r.hosts[m.Peer].seats {
				s.Holdings(id)
				_, _ = s.Signal(id, "go", "", nil) // most are refused, since the seat is not the home
				_, _ = s.Retry(id, true, nil)
				_, _ = s.Cancel(id, false)
			}
		}
	}
}
