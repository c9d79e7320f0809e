package node

import (
	"context"
	"errors"
	"maps"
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
	slowestSweep  = 10 * time.Second
	// sweepBatch is how many instances one commit of a sweep takes.
	sweepBatch = 512
	// sweepPace is the time that passes for each record that a sweep reads and leaves: one that is old,
	// of an instance that has not ended or did so lately. The next sweep goes on from there.
	sweepPace = time.Millisecond
	// planGrace is the least time that a superseded plan is kept for tokens that are on their way here.
	planGrace = time.Hour
)

// walk is a sweep's way through a table, round and round.
type walk struct {
	after  string
	until  string // where this round ends
	budget int    // of records to read and leave
}

// bounds returns the ids between which the walk goes on. A round keeps the end that it began with. If
// records aged faster than it may read them, it would otherwise never come back for those that it left.
func (w *walk) bounds(cutoff time.Time) (after, before string) {
	if w.after == "" {
		w.until = ident.Floor(cutoff)
	}
	return w.after, min(w.until, ident.Floor(cutoff))
}

// spend notes that records were left, and reports whether the sweep goes on. Unless it has come to the
// end of those that are old enough, the next one does.
func (w *walk) spend(left int, more bool) bool {
	if w.budget -= left; !more {
		w.after = ""
	}
	return more && w.budget > 0
}

func (p *peer) sweepForever() {
	period := min(max(p.config.Retain/10, quickestSweep), slowestSweep)
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	plansSwept := time.Now()
	for {
		select {
		case <-p.life.Done():
			return
		case now := <-ticker.C:
			cutoff := now.Add(-p.config.Retain)
			var err error
			for _, s := range p.hosting.all() {
				s.endedWalk.budget, s.journalWalk.budget = int(period/sweepPace), int(period/sweepPace)
				err = errors.Join(err, p.sweepInstances(s, &s.endedWalk, cutoff), p.sweepJournals(s, &s.journalWalk, cutoff))
				p.driver.Tell(s.seat, (*engine.Engine).TidyCatalog)
				p.driver.Tell(s.seat, (*engine.Engine).Retire)
			}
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

// tidy is do for a sweep, in which a seat that has lost its standby must not hold up the others.
func (p *peer) tidy(s *hosted, event func(*engine.Engine)) error {
	ctx, cancel := context.WithTimeout(s.life, movePatience)
	defer cancel()
	return p.do(ctx, s.seat, event)
}

// sweepInstances removes the instances of this home that ended before the cutoff. Keys are released
// first, so an instance with a key stays while the backbone is out of reach.
func (p *peer) sweepInstances(s *hosted, w *walk, cutoff time.Time) (unreleased error) {
	for more := true; more; {
		var plain, keyed []string
		var claims []cluster.Claim
		count := 0
		err := p.peek(s.seat, func(store kv.Reader) {
			after, before := w.bounds(cutoff)
			for instance := range engine.Ended(store, after, before) {
				switch w.after = instance.ID; {
				case instance.Finished > cutoff.UnixNano():
				case instance.Key == "":
					plain = append(plain, instance.ID)
				default:
					keyed, claims = append(keyed, instance.ID), append(claims, claimOf(instance))
				}
				if count++; count == sweepBatch {
					return
				}
			}
		})
		if err == nil && len(claims) > 0 { // a superseded copy must release nothing
			err = p.view(s.life, s.seat, func(kv.Reader) {})
		}
		if err == nil && len(claims) > 0 && unreleased == nil {
			if unreleased = p.repo.Release(p.life, claims); unreleased == nil {
				plain = append(plain, keyed...)
			}
		}
		if err == nil && len(plain) > 0 {
			err = p.tidy(s, func(e *engine.Engine) { e.Expire(plain) })
		}
		if err != nil {
			return err
		}
		more = w.spend(count-len(plain), count == sweepBatch)
	}
	return unreleased
}

// sweepJournals removes what this seat did for instances that their homes no longer keep. Only a
// home knows when an instance ended, so it is asked about those that are old enough.
func (p *peer) sweepJournals(s *hosted, w *walk, cutoff time.Time) error {
	silent := map[wire.Seat]bool{}
	for more := true; more; {
		byHome := map[wire.Seat][]string{}
		count, forgotten := 0, 0
		err := p.peek(s.seat, func(store kv.Reader) {
			after, before := w.bounds(cutoff)
			for id := range engine.Journaled(store, after, before) {
				w.after, byHome[ident.Home(id)] = id, append(byHome[ident.Home(id)], id)
				if count++; count == sweepBatch {
					return
				}
			}
		})
		for seat, ids := range byHome {
			if !silent[seat] && err == nil {
				gone, unanswered := p.askGone(seat, ids)
				silent[seat], err = unanswered != nil, p.forgetJournals(s, gone)
				forgotten += len(gone)
			}
		}
		if err != nil {
			return err
		}
		more = w.spend(count-forgotten, count == sweepBatch)
	}
	return nil
}

type goneRequest struct {
	Seat wire.Seat `cbor:"1,keyasint"`
	IDs  []string  `cbor:"2,keyasint"`
}

// askGone returns those of a home's instances that it no longer keeps. Those of a lost home count
// as having ended when this peer first saw that, since other seats still need their journals to undo them.
func (p *peer) askGone(home wire.Seat, ids []string) ([]string, error) {
	if _, lost := p.repo.Chart().Loss(home); lost {
		if seen, _ := p.lossesSeen.LoadOrStore(home, time.Now()); time.Since(seen.(time.Time)) < p.config.Retain {
			return nil, nil
		}
	}
	if p.repo.Chart().Gone(home) {
		return ids, nil
	}
	host, ok := p.repo.Host(home)
	if !ok {
		return nil, errAbsent
	}
	return transport.Ask[[]string](p.life, p.host, host.ID, queryGone, goneRequest{home, ids})
}

func (p *peer) forgetJournals(s *hosted, ids []string) error {
	for len(ids) > 0 {
		var left []string
		if err := p.tidy(s, func(e *engine.Engine) { left = e.ForgetJournals(ids) }); err != nil {
			return err
		}
		ids = left
	}
	return nil
}

func (p *peer) serveGone(ctx context.Context, _ transport.PeerID, request goneRequest) (gone []string, err error) {
	err = p.view(ctx, request.Seat, func(store kv.Reader) {
		for _, id := range request.IDs {
			if !engine.Exists(store, id) {
				gone = append(gone, id)
			}
		}
	})
	return gone, err
}

// plansInUse also has each seat drop the plans that it stores and no longer needs.
func (p *peer) plansInUse() (map[string]bool, error) {
	all := map[string]bool{}
	for _, s := range p.hosting.all() {
		var inUse map[string]bool
		if err := p.peek(s.seat, func(store kv.Reader) { inUse = engine.PlansInUse(store) }); err != nil {
			return nil, err
		}
		p.driver.Tell(s.seat, func(e *engine.Engine) { e.Unpin(inUse) })
		maps.Copy(all, inUse)
	}
	return all, nil
}
