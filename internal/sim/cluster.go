package sim

import (
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

// cluster is the seats and all that lies between them. It knows nothing of what the processes do.
type cluster struct {
	*clock
	seats      []*seat // seat n is at n-1
	chart      seating.Chart
	homes      []*seat // those at which instances start
	backbone   *backbone
	undeployed map[string]bool // the plans that are not current yet
	pending    int             // requests that clients have yet to get through
	plans      []*plan.Process
	services   services
	faults     faults
	crashed    bool // a seat has stopped without notice
	written    int  // bytes, in all commits

	seen   map[string]bool // the situations that the run has reached
	digest hash.Hash64     // of all that was committed, and when
	trace  io.Writer
}

// services is what answers the calls of all seats.
type services interface {
	begin(on *seat, request call.Request) *attempt
	// interrupt is told before the attempt's outcome is replaced.
	interrupt(*attempt)
	// end is told when the attempt has ended, or was lost with its seat.
	end(*attempt)
}

// attempt is one run of a service.
type attempt struct {
	call.Request
	outcome call.Outcome
	takes   time.Duration
	began   time.Time
	lost    bool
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
	c := &cluster{clock: newClock(seed), plans: plans, undeployed: map[string]bool{}, seen: map[string]bool{}, digest: fnv.New64a()}
	c.backbone = &backbone{cluster: c, table: locks.New()}
	return c
}

func (c *cluster) addSeat() *seat {
	id := wire.Seat(len(c.seats) + 1)
	s := &seat{cluster: c, id: id, name: fmt.Sprint("peer", id), sessions: map[wire.Seat]*session{}}
	s.world = newWorld(s)
	c.chart, _ = c.chart.Admit(s.name)
	c.seats = append(c.seats, s)
	return s
}

func (s *seat) open() *engine.Engine {
	return engine.NewGroup(seating.Peer(s.id), s.chart, s.world, s.now).Open(s.id, &s.store)
}

func (c *cluster) seat(id wire.Seat) *seat { return c.seats[id-1] }

func (c *cluster) main() *plan.Process { return c.plans[len(c.plans)-1] }

func (c *cluster) process(name string) *plan.Process {
	return c.plans[slices.IndexFunc(c.plans, func(p *plan.Process) bool { return p.Name == name })]
}

// deploy makes an undeployed process current.
func (c *cluster) deploy(name string) {
	delete(c.undeployed, name)
	for _, s := range c.seats {
		c.after(c.gossipTime(), func() { s.post(func(e *engine.Engine) { e.ProcessChanged(name) }) })
	}
}

// settled reports whether every seat is up, and has no live state and no call running.
func (c *cluster) settled() bool {
	for _, s := range c.seats {
		if s.life == nil || s.life.committing != nil || s.life.engine.Dirty() || len(s.life.running) > 0 {
			return false
		}
		for range engine.Live(&s.store) {
			return false
		}
	}
	return true
}

func (c *cluster) logf(format string, args ...any) {
	if c.trace != nil {
		fmt.Fprintf(c.trace, "%10.4f %s\n", c.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}
