package bench

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	waiterName = "waiter"
	// waiters is how many instances are in flight on the peer that is killed.
	waiters        = 1000
	waitersAtOnce  = 64
	takeoverResend = 20 * time.Millisecond
)

var waiter = api.File{Name: waiterName + ".hcl", Text: `process "waiter" {
  failover = true
  wait "go" { signal = "go" }
}
`}

// takeover kills the founder, which also leads the backbone, while instances wait there for a signal. It
// returns how long it took until another peer had finished one. Then all the others must finish too.
func (c *cluster) takeover(ctx context.Context) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	if _, err := c.entry.Deploy(ctx, []api.File{waiter}); err != nil {
		return 0, err
	}
	ids := make([]string, waiters)
	err := inParallel(0, func(i int) error {
		instance, err := c.entry.Start(ctx, api.StartRequest{Process: waiterName}, 0)
		ids[i] = instance.ID
		return err
	})
	if err != nil {
		return 0, err
	}
	survivor := api.NewClient(c.endpoints[1])
	defer survivor.Close()
	began := time.Now()
	if err := c.processes[0].Process.Kill(); err != nil {
		return 0, err
	}
	if err := release(ctx, survivor, ids[0], 0); err != nil {
		return 0, err
	}
	took := time.Since(began)
	return took, inParallel(1, func(i int) error { return release(ctx, survivor, ids[i], i) })
}

func inParallel(first int, do func(int) error) error {
	var group errgroup.Group
	group.SetLimit(waitersAtOnce)
	for i := first; i < waiters; i++ {
		group.Go(func() error { return do(i) })
	}
	return group.Wait()
}

// release signals an instance until that is taken, and checks that it ends with the payload.
func release(ctx context.Context, peer api.Backend, id string, payload int) error {
	want := strconv.Itoa(payload)
	for {
		_, refusal := peer.Signal(ctx, id, "go", "once", []byte(want))
		instance, err := peer.Inspect(ctx, id, api.InspectOptions{Wait: time.Second, Last: 1})
		switch {
		case err == nil && instance.Status == api.Completed && string(instance.Output) == want:
			return nil
		case err == nil && api.Final(instance.Status):
			return fmt.Errorf("%w: %s is %s with %s", errWrongResult, id, instance.Status, instance.Output)
		case ctx.Err() != nil:
			return fmt.Errorf("instance %s did not outlive its peer: %w", id, cmp.Or(refusal, err, ctx.Err()))
		}
		time.Sleep(takeoverResend)
	}
}
