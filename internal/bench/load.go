package bench

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// grace is how long a phase waits for the instances that are under way at its end.
const grace = time.Minute

// A tally is what some clients saw.
type tally struct {
	latencies    []time.Duration // of the successes
	failed       int
	firstFailure error
	elapsed      time.Duration
}

// load has each client call once, again and again, until the window ends. The time until the last
// answer counts as elapsed. Failures are counted, but a wrong result ends the run.
func load(parent context.Context, clients int, window time.Duration, once func(context.Context) error) (tally, error) {
	ctx, cancel := context.WithTimeout(parent, window+grace)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	tallies, began := make([]tally, clients), time.Now()
	for i := range tallies {
		group.Go(func() error { return tallies[i].repeat(ctx, began.Add(window), once) })
	}
	err := group.Wait()
	total := tally{elapsed: time.Since(began)}
	for _, t := range tallies {
		total.latencies = append(total.latencies, t.latencies...)
		total.failed += t.failed
		total.firstFailure = cmp.Or(total.firstFailure, t.firstFailure)
	}
	slices.Sort(total.latencies)
	return total, cmp.Or(parent.Err(), err)
}

func (t *tally) repeat(ctx context.Context, end time.Time, once func(context.Context) error) error {
	for {
		began := time.Now()
		switch err := once(ctx); {
		case err == nil:
			t.latencies = append(t.latencies, time.Since(began))
		case errors.Is(err, errWrongResult):
			return err
		default:
			t.failed++
			t.firstFailure = cmp.Or(t.firstFailure, err)
		}
		if ctx.Err() != nil || time.Now().After(end) {
			return nil
		}
	}
}

// percentile is by nearest rank, over latencies that are sorted.
func (t tally) percentile(p int) time.Duration {
	return t.latencies[(p*len(t.latencies)+99)/100-1]
}

func (t tally) rate() float64 { return float64(len(t.latencies)) / t.elapsed.Seconds() }
