package sim

import (
	"io"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// Options vary a run without changing what its seed chooses.
type Options struct {
	WholePlans bool      // peers hold whole definitions in place of fragments
	NoNames    bool      // the bank's processes name nothing, which its checks must notice
	Trace      io.Writer // is told the processes and what happens
}

// Report describes a run that kept all promises.
type Report struct {
	Digest uint64          // of every commit and its time
	Seen   map[string]bool // the faults, blocks and endings that it reached
}

// run is one seed's cluster, workload and observers.
type run struct {
	*cluster
	program *model.Program
	ledger  *ledger
	clients []*client
	helped  map[string]bool // instances that an operator took past a failure going forward
}

// Run simulates one seed. An error names the promise that was broken, or the engine's panic.
func Run(seed uint64, options Options) (report Report, err error) {
	defer catch(seed, &err)
	r := &run{program: model.Generate(seed), helped: map[string]bool{}}
	r.cluster = newSeededCluster(seed, r.program.HCL(), options)
	r.ledger = newLedger(r)
	r.services = r.ledger
	faulty := time.Second + r.within(30*time.Second)
	r.layOut(faulty, options.WholePlans)
	r.unleash(faulty)
	for n := range 1 + r.IntN(7) {
		r.addClient(n, faulty)
	}
	return r.play(r.operate, r.judge), nil
}

// layOut chooses the peers, what they provide and what they hold.
func (r *run) layOut(faulty time.Duration, wholePlans bool) {
	for range pick(r.clock, 1, 2, 3, 3, 3, 4, 4, 5, 7) {
		r.addPeer()
	}
	r.homes = slices.Clone(r.peers[:min(len(r.peers), pick(r.clock, 1, 1, 2))])
	for _, service := range slices.Concat(model.Steps, []string{model.Undo, model.Census}) {
		for i, n := range r.Perm(len(r.peers))[:min(len(r.peers), pick(r.clock, 1, 1, 2, 3))] {
			r.peers[n].offers = append(r.peers[n].offers, r.chooseOffer(service, i == 0, faulty))
		}
	}
	for _, p := range r.peers {
		switch p.world.lagging = r.chance(4); {
		case slices.Contains(r.homes, p), wholePlans && !p.world.lagging:
			p.world.holdWholePlans()
		case !p.world.lagging:
			p.world.holdFragments()
		}
	}
}

func (r *run) chooseOffer(service string, first bool, faulty time.Duration) offer {
	o := offer{Offer: call.Offer{Service: service, Cost: float64(r.IntN(3)), Concurrency: pick(r.clock, 1, 2, 4, 64)}}
	if service == model.Census { // who answers a gather in time is for the script alone to say
		o.Concurrency = 10_000
		return o
	}
	if first || r.chance(30) {
		o.Labels = map[string]string{"tier": "gold"}
	}
	if r.chance(15) {
		o.interval = r.within(100 * time.Millisecond)
	}
	if r.chance(25) {
		stale := r.within(faulty)
		o.withdrawn, o.listedAt = !first && r.chance(50), r.now.Add(stale)
		r.after(stale, func() { r.gossip(service) })
	}
	return o
}
