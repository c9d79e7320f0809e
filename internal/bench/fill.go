package bench

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	fillClients = 512
	fillParts   = 10
)

// fill runs the instances that the peers are to retain, and reports the rate of each part.
func fill(ctx context.Context, config Config, once func(context.Context) error) error {
	for part, done := 1, 0; done < config.Retained; part++ {
		count, began := config.Retained*part/fillParts-done, time.Now()
		if err := repeatTimes(ctx, count, once); err != nil {
			return fmt.Errorf("run the instances to retain: %w", err)
		}
		if done += count; count > 0 {
			config.Notef("%d of %d to retain have completed, the last %d at %.0f/s", done, config.Retained, count, float64(count)/time.Since(began).Seconds())
		}
	}
	return nil
}

func repeatTimes(ctx context.Context, count int, once func(context.Context) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var begun atomic.Int64
	for range fillClients {
		group.Go(func() (err error) {
			for err == nil && begun.Add(1) <= int64(count) {
				err = once(ctx)
			}
			return err
		})
	}
	return group.Wait()
}
