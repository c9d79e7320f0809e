package sim

import (
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

// cluster is the peers and all that lies between them. It knows nothing of what the processes do.
type cluster struct {
	*clock
	peers      []*peer // peer n is at n-1
	homes      []*peer // those at which instances start
	backbone   *backbone
	plans      []*plan.Process
	undeployed map[string]bool // the plans that are not current yet
	services   services
	pending    int // requests that clients have yet to get through

	chunk  int           // how many bytes of a seat are copied at a time
	retain time.Duration // how long instances are kept while the faults last
	mixed  bool          // clients start a process in seats of both kinds
	faults faults
	healed time.Time

	observer
	trace io.Writer
}

// observer is what the checks remember of a run.
type observer struct {
	records     []*seatRecord
	starts      map[string]*engine.Start // the last that was given each id
	told        map[string]string        // the final statuses that have left their seats
	wreck       wreck
	checksCalls bool // at a cost that grows with an instance

	crashed     bool // a seat has stopped without notice
	skewed      bool // a clock has been wrong
	overwhelmed bool // more has gone wrong than failover promises to survive

	written int // bytes, in all commits
	wroteAt time.Time
	digest  hash.Hash64     // of all that was committed, and when
	seen    map[string]bool // the situations that the run has reached
}

// services is what answers the calls of all peers.
type services interface {
	// begin gives an attempt its outcome, and the time that it takes.
	begin(on *peer, a *attempt)
	// interrupt is told before the attempt's outcome is replaced.
	interrupt(*attempt)
	// end is told when the attempt has ended, or was lost with its seat.
	end(*attempt)
}

// attempt is one run of a service.
type attempt struct {
	call.Request
	seat    wire.Seat
	outcome call.Outcome
	takes   time.Duration
	began   time.Time // by its peer's clock
	lost    bool
	ghost   bool // it began after its seat was taken over
	// When it began and ended, counted in the ledger's entries; to is 0 while it runs.
	from, to int
}

// violation is the panic that ends a run which has broken a promise.
type violation string

func violated(format string, args ...any) { panic(violation(fmt.Sprintf(format, args...))) }

func newCluster(seed uint64, text string) *cluster {
	file, diags := source.Parse("sim.hcl", "", []byte(text))
	files := []*source.File{file}
	plans, more := process.Compile(files)
	if err := source.AsError(append(diags, more...), files); err != nil {
		violated("the processes do not compile: %v", err)
	}
	c := &cluster{clock: newClock(seed), plans: plans, undeployed: map[string]bool{}, observer: observer{
		starts: map[string]*engine.Start{}, told: map[string]string{}, wreck: wreck{unseen: map[string]bool{}},
		digest: fnv.New64a(), seen: map[string]bool{},
	}}
	c.backbone = newBackbone(c)
	return c
}

var processHead = regexp.MustCompile(`(?m)^process ".*" \{$`)

// newSeededCluster gives none, some or all of the processes failover.
func newSeededCluster(seed uint64, text string, options Options) *cluster {
	dice := rand.New(rand.NewPCG(seed, 4))
	percent := []int{0, 50, 50, 100, 100}[dice.IntN(5)]
	text = processHead.ReplaceAllStringFunc(text, func(head string) string {
		if dice.IntN(100) < percent {
			return head + "\n  failover = true"
		}
		return head
	})
	if options.Trace != nil {
		fmt.Fprintln(options.Trace, text)
	}
	c := newCluster(seed, text)
	c.trace, c.mixed = options.Trace, percent == 50
	return c
}

func (c *cluster) addPeer() *peer {
	p := &peer{
		cluster: c, name: fmt.Sprint("peer", len(c.peers)+1), disk: kv.MemoryDisk{}, sessions: map[*peer]*session{}, mutedUntil: map[*peer]time.Time{},
		appended: map[wire.Seat]straggler{},
	}
	var chart seating.Chart
	chart, p.id = c.chart().Admit(p.name)
	p.world, c.peers = newWorld(p), append(c.peers, p)
	c.backbone.publish(chart)
	return p
}

func (c *cluster) peer(id seating.Peer) *peer { return c.peers[id-1] }

func (c *cluster) main() *plan.Process { return c.plans[len(c.plans)-1] }

func (c *cluster) process(name string) *plan.Process {
	return c.plans[slices.IndexFunc(c.plans, func(p *plan.Process) bool { return p.Name == name })]
}

// deploy makes an undeployed process current.
func (c *cluster) deploy(name string) {
	delete(c.undeployed, name)
	for _, p := range c.peers {
		c.after(c.gossipTime(), func() { p.post(func(h *seats.Host) { h.ProcessChanged(name) }) })
	}
}

func (c *cluster) logf(format string, args ...any) {
	if c.trace != nil {
		fmt.Fprintf(c.trace, "%10.4f %s\n", c.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}
