// Package courier carries a seat's requests about names to the backbone, and the verdicts back.
//
// It keeps nothing that must outlive it: an engine that resumes repeats what the backbone may lack.
// One exchange is under way at a time, and the next carries all that came up meanwhile. While a
// request waits in the table, a poll waits at the leader. Otherwise the courier is idle.
package courier

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// maxBytes ends an exchange, after the request that passes it.
	maxBytes = 256 << 10
	// receiptBatch is how many heard verdicts are worth an entry of the log. Fewer stay in the table
	// until a request takes the receipt along.
	receiptBatch = 1024

	firstPause = 5 * time.Millisecond
	longPause  = 250 * time.Millisecond
)

// Courier serves one seat.
type Courier struct {
	seat    wire.Seat
	arbiter cluster.Arbiter
	deliver func(locks.Reply)
	log     hclog.Logger

	unsent  chan struct{} // there may be something to exchange
	awaited chan struct{} // there may be verdicts to poll for

	mu        sync.Mutex
	resumed   bool
	requests  []locks.Request // that the table is not known to have
	mark      uint64          // the last that it is known to have
	delivered uint64          // the last verdict given to the seat
	heard     uint64          // the last that is durable there
	receipted uint64          // the last that the table knows to be
	era       uint64          // the table's
	restated  uint64          // the last era for which the seat was asked to restate
	stalled   bool
}

// New returns a courier that gives replies to deliver, which must not block.
func New(seat wire.Seat, arbiter cluster.Arbiter, deliver func(locks.Reply), log hclog.Logger) *Courier {
	return &Courier{
		seat: seat, arbiter: arbiter, deliver: deliver, log: log,
		unsent: make(chan struct{}, 1), awaited: make(chan struct{}, 1),
	}
}

// Send takes the Locks of a batch that has been committed. It does not block.
func (c *Courier) Send(x locks.Exchange) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.resumed { // requests from before a restart may still wait in the table
		c.resumed, c.delivered, c.receipted = true, x.Heard, x.Heard
		poke(c.awaited)
	}
	c.requests, c.heard = append(c.requests, x.Requests...), x.Heard
	poke(c.unsent)
}

// Flushed reports whether the table has every request.
func (c *Courier) Flushed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.requests) == 0
}

// Stalled reports whether the last attempt to reach the backbone failed.
func (c *Courier) Stalled() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.stalled
}

// Run works until the context ends.
func (c *Courier) Run(ctx context.Context) {
	var polls sync.WaitGroup
	recovered := c.arbiter.Recovered()
	polls.Go(func() { c.lookIn(ctx, recovered) })
	polls.Go(func() { c.repeat(ctx, c.awaited, c.poll) })
	c.repeat(ctx, c.unsent, c.exchange)
	polls.Wait()
}

// lookIn polls after each recovery, since the table may have lost a release.
func (c *Courier) lookIn(ctx context.Context, recovered <-chan struct{}) {
	for {
		select {
		case <-recovered:
			recovered = c.arbiter.Recovered()
			c.mu.Lock()
			if c.resumed {
				poke(c.awaited)
			}
			c.mu.Unlock()
		case <-ctx.Done():
			return
		}
	}
}

// repeat makes a trip whenever one is due, and again after a pause if it fails.
func (c *Courier) repeat(ctx context.Context, due chan struct{}, trip func(context.Context) error) {
	for pause := firstPause; ctx.Err() == nil; {
		select {
		case <-due:
		case <-ctx.Done():
			return
		}
		err := trip(ctx)
		if err == nil {
			pause = firstPause
			continue
		}
		c.stall(err)
		poke(due)
		select {
		case <-time.After(pause):
			pause = min(2*pause, longPause)
		case <-ctx.Done():
		}
	}
}

func (c *Courier) stall(cause error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stalled {
		c.log.Debug("requests for names wait for the backbone", "error", cause)
	}
	c.stalled = true
}

func (c *Courier) exchange(ctx context.Context) error {
	x, due := c.next()
	if !due {
		return nil
	}
	reply, err := c.arbiter.Exchange(ctx, x)
	if err == nil {
		c.take(reply, x.Heard)
		poke(c.unsent)
	}
	return err
}

func (c *Courier) next() (x locks.Exchange, due bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	count := 0
	for size := 0; count < len(c.requests) && size < maxBytes; count++ {
		size += c.requests[count].Size()
	}
	x = locks.Exchange{Seat: c.seat, Requests: slices.Clone(c.requests[:count]), Heard: c.heard}
	return x, count > 0 || c.heard-c.receipted >= receiptBatch
}

func (c *Courier) poll(ctx context.Context) error {
	c.mu.Lock()
	after := c.delivered
	c.mu.Unlock()
	reply, err := c.arbiter.Verdicts(ctx, c.seat, after)
	if err == nil {
		c.take(reply, 0)
	}
	return err
}

// take passes on what is new in a reply. Replies of the two kinds of trip overtake each other, but
// each begins no later than the first verdict that the seat lacks.
func (c *Courier) take(reply locks.Reply, receipted uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if reply.Era < c.era {
		poke(c.awaited)
		return
	}
	c.era, c.stalled, c.receipted = reply.Era, false, max(c.receipted, receipted)
	if reply.More || reply.Mark < c.mark && !reply.Restate { // an old reply cannot tell that nothing waits
		poke(c.awaited)
	}
	for len(c.requests) > 0 && c.requests[0].Number <= reply.Mark {
		c.requests[0], c.requests = locks.Request{}, c.requests[1:]
	}
	reply.Verdicts = slices.DeleteFunc(reply.Verdicts, func(v locks.Verdict) bool { return v.Number <= c.delivered })
	if reply.Restate = reply.Restate && c.restated < c.era; reply.Restate {
		c.restated = c.era
	}
	if len(reply.Verdicts) > 0 || reply.Mark > c.mark || reply.Restate {
		c.mark, c.delivered = max(c.mark, reply.Mark), c.delivered+uint64(len(reply.Verdicts))
		c.deliver(reply)
	}
}

func poke(due chan<- struct{}) {
	select {
	case due <- struct{}{}:
	default:
	}
}
