package node

import (
	"context"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// A sweep runs ten times in each period of retention, within these bounds.
	quickestSweep = 200 * time.Millisecond
	slowestSweep  = time.Minute
	// sweepBatch is how many instances one commit of a sweep takes.
	sweepBatch = 512
	// planGrace is the least time that a superseded plan is kept for tokens that are on their way here.
	planGrace = time.Hour
)

func (p *peer) sweepForever() {
	ticker := time.NewTicker(min(max(p.config.Retain/10, quickestSweep), slowestSweep))
	defer ticker.Stop()
	plansSwept := time.Now()
	for {
		select {
		case <-p.life.Done():
			return
		case now := <-ticker.C:
			cutoff := now.Add(-p.config.Retain)
			err := errors.Join(p.sweepInstances(cutoff), p.sweepJournals(cutoff))
			if now.Sub(plansSwept) >= planGrace {
				plansSwept = now
				err = errors.Join(err, p.repo.DropPlans(p.life, now.Add(-max(planGrace, p.config.Retain)), p.plansInUse))
			}
			if err != nil && p.life.Err() == nil {
				p.log.Debug("the sweep is left for later", "error", err)
			}
		}
	}
}

// sweepInstances removes the instances of this home that ended before the cutoff. Keys are released
// first, so an instance with a key stays while the backbone is out of reach.
func (p *peer) sweepInstances(cutoff time.Time) (unreleased error) {
	for after, more := "", true; more; {
		var plain, keyed []string
		var claims []cluster.Claim
		more = false
		err := p.seat.View(func(store kv.Reader) {
			for instance := range engine.Ended(store, after, ident.Floor(cutoff)) {
				switch after = instance.ID; {
				case instance.Finished > cutoff.UnixNano():
				case instance.Key == "":
					plain = append(plain, instance.ID)
				default:
					keyed, claims = append(keyed, instance.ID), append(claims, claimOf(instance))
				}
				if more = len(plain)+len(keyed) == sweepBatch; more {
					return
				}
			}
		})
		if len(claims) > 0 && unreleased == nil {
			if unreleased = p.repo.Release(p.life, claims); unreleased == nil {
				plain = append(plain, keyed...)
			}
		}
		if err == nil && len(plain) > 0 {
			err = p.do(p.life, func(e *engine.Engine) { e.Expire(plain) })
		}
		if err != nil {
			return err
		}
	}
	return unreleased
}

// sweepJournals removes what this seat did for instances that their homes no longer keep. Only a
// home knows when an instance ended, so it is asked about those that are old enough.
func (p *peer) sweepJournals(cutoff time.Time) error {
	silent := map[wire.Seat]bool{}
	for after, count := "", sweepBatch; count == sweepBatch; {
		byHome := map[wire.Seat][]string{}
		count = 0
		err := p.seat.View(func(store kv.Reader) {
			for id := range engine.Journaled(store, after, ident.Floor(cutoff)) {
				after, byHome[ident.Home(id)] = id, append(byHome[ident.Home(id)], id)
				if count++; count == sweepBatch {
					return
				}
			}
		})
		for seat, ids := range byHome {
			if home, ok := p.repo.Host(seat); ok && !silent[seat] && err == nil {
				gone, unanswered := transport.Ask[[]string](p.life, p.host, home.ID, queryGone, ids)
				silent[seat], err = unanswered != nil, p.forgetJournals(gone)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *peer) forgetJournals(ids []string) error {
	for len(ids) > 0 {
		var left []string
		if err := p.do(p.life, func(e *engine.Engine) { left = e.ForgetJournals(ids) }); err != nil {
			return err
		}
		ids = left
	}
	return nil
}

func (p *peer) serveGone(_ context.Context, _ transport.PeerID, ids []string) (gone []string, err error) {
	err = p.seat.View(func(store kv.Reader) {
		for _, id := range ids {
			if !engine.Exists(store, id) {
				gone = append(gone, id)
			}
		}
	})
	return gone, err
}

func (p *peer) plansInUse() (inUse map[string]bool, err error) {
	err = p.seat.View(func(store kv.Reader) { inUse = engine.PlansInUse(store) })
	return inUse, err
}
