package node

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// window is how long a benchmark keeps a load up. With -short it is only long enough to show that it runs.
func window(full time.Duration) time.Duration {
	if testing.Short() {
		return full / 50
	}
	return full
}

// chainOf is a process with a step on each of the peers, which are letters. In input, LAST stands for the last result.
func chainOf(name, peers, input string) string {
	steps, previous := "", "input"
	for i, peer := range peers {
		steps += fmt.Sprintf("step \"s%d\" {\n service = \"on.%c\"\n input = %s\n}\n", i, peer, strings.ReplaceAll(input, "LAST", previous))
		previous = fmt.Sprintf("step.s%d", i)
	}
	return fmt.Sprintf("process %q {\n%s}\n", name, steps)
}

// closedLoop has clients that each do one thing after another until stop, which waits for them.
func closedLoop(clients int, do func()) (done *atomic.Int64, stop func()) {
	done = new(atomic.Int64)
	var stopped atomic.Bool
	var running sync.WaitGroup
	for range clients {
		running.Go(func() {
			for more := true; more; more = !stopped.Load() {
				do()
				done.Add(1)
			}
		})
	}
	return done, func() {
		stopped.Store(true)
		running.Wait()
	}
}

// latencies are in order.
type latencies []time.Duration

func (l latencies) ms(percentile int) float64 { return l[len(l)*percentile/100].Seconds() * 1000 }

// openLoop does things at random times that are the same in every run, whether or not earlier ones
// have ended. So a stall counts for all that it holds up.
func openLoop(perSecond float64, span time.Duration, do func(i int)) latencies {
	random := rand.New(rand.NewPCG(1, 2))
	took := make(latencies, 1+int(perSecond*span.Seconds()))
	var running sync.WaitGroup
	due := time.Now()
	for i := range took {
		due = due.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
		time.Sleep(time.Until(due))
		began := time.Now()
		running.Go(func() {
			do(i)
			took[i] = time.Since(began)
		})
	}
	running.Wait()
	slices.Sort(took)
	return took
}

// tally sums up runs of a closed loop.
type tally struct {
	done      int64
	wall, cpu time.Duration
}

func (t *tally) add(clients int, span time.Duration, do func()) {
	began, cpu := time.Now(), cpuTime()
	done, stop := closedLoop(clients, do)
	time.Sleep(span)
	stop()
	t.done, t.wall, t.cpu = t.done+done.Load(), t.wall+time.Since(began), t.cpu+cpuTime()-cpu
}

// wallEach and cpuEach are in microseconds.
func (t *tally) wallEach() float64 { return t.wall.Seconds() * 1e6 / float64(t.done) }
func (t *tally) cpuEach() float64  { return t.cpu.Seconds() * 1e6 / float64(t.done) }

func completeAs[Text string | []byte](b *testing.B, home *Node, process string, input Text) {
	instance, err := home.peer.Start(b.Context(), api.StartRequest{Process: process, Input: []byte(input)}, time.Hour)
	if err != nil || instance.Status != api.Completed {
		b.Errorf("%s: %v, %v", instance.Status, instance.Error, err)
	}
}
