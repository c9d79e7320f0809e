package node

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
)

const (
	// firingKeys begins the key of a firing, and its occurrence ends it.
	firingKeys = "schedule/"
	// firingsAtOnce lets the firings of one moment share their commits.
	firingsAtOnce = 256
	firingRetry   = 250 * time.Millisecond
)

var errUnscheduled = errors.New("it has no schedule any more")

// fireForever starts the instances of schedules whenever this peer leads the backbone. A peer that
// is stopping leaves them to the next leader, since it would be their home.
func (p *peer) fireForever() {
	for {
		due, err := p.repo.AwaitDue(p.life)
		if p.life.Err() != nil || p.draining.Load() || p.leaving() {
			return
		}
		if err = cmp.Or(err, p.admit()); err == nil {
			err = p.fireAll(due)
		}
		if err != nil {
			p.log.Debug("a firing is left for later", "error", err)
			select {
			case <-p.life.Done():
			case <-time.After(firingRetry):
			}
		}
	}
}

func (p *peer) fireAll(due []cluster.Occurrence) error {
	var firings errgroup.Group
	firings.SetLimit(firingsAtOnce)
	for _, occurrence := range due {
		firings.Go(func() error {
			if err := p.fire(occurrence); err != nil {
				return fmt.Errorf("process %q: %w", occurrence.Process, err)
			}
			return nil
		})
	}
	return firings.Wait()
}

// fire is a keyed start whose claim carries the occurrence, so the backbone decides whether it runs.
func (p *peer) fire(occurrence cluster.Occurrence) error {
	version, err := p.repo.Resolve(p.life, occurrence.Process)
	if err != nil {
		return err
	}
	if version.Plan == nil || version.Plan.Schedule == nil {
		return errUnscheduled
	}
	rule := version.Plan.Schedule
	start := engine.Start{
		Plan: version.Plan, Version: version.Number, Input: rule.Input, Digest: value.Digest(rule.Input),
		Key: firingKeys + occurrence.At.Format(time.RFC3339Nano), Occurrence: occurrence.At.UnixNano(), Starter: version.By,
	}
	if rule.Overlap != plan.OverlapAllow {
		start.Writes = []string{plan.ScheduleName(occurrence.Process)}
	}
	holder, err := p.contend(p.life, start)
	if err == nil && holder.Instance == "" {
		p.log.Info("a schedule passes over an occurrence", "process", occurrence.Process, "occurrence", occurrence.At, "overlap", rule.Overlap)
	}
	return err
}
