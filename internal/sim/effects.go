package sim

import (
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
)

func (p *peer) carryOut(effects seats.Effects) {
	for _, news := range effects.Hosted {
		p.noteHosted(news)
	}
	p.send(effects.Sends)
	for _, batch := range effects.Released {
		p.release(batch)
	}
	for _, run := range effects.Runs {
		p.run(run)
	}
	for _, id := range effects.Interrupts {
		p.interrupt(id)
	}
	for _, fetch := range effects.Fetches {
		p.world.fetch(fetch.Hash)
	}
	for _, report := range effects.Loads {
		p.publishLoad(report.Service, report.Load)
	}
	for _, suspect := range effects.Suspects {
		if suspect.Seat != 0 {
			p.peer(seating.Peer(suspect.Seat)).suspect(suspect.Service)
		}
	}
	for _, warning := range effects.Warnings {
		if p.logf("%s warns: %s", p.name, warning); !strings.HasPrefix(warning, "cannot run the service") {
			violated("%s warns: %s", p.name, warning)
		}
	}
	for _, other := range effects.Wants {
		p.dial(p.peer(other))
	}
	if effects.Consult {
		p.consult()
	}
	for _, change := range effects.Changes {
		p.propose(change)
	}
}

func (p *peer) noteHosted(news seats.Hosted) {
	l := p.life
	if old := l.hosted[news.Seat]; old != nil {
		old.stopped = true
	}
	if news.Volume == 0 {
		p.logf("%s no longer runs seat %d", p.name, news.Seat)
		return
	}
	p.logf("%s runs seat %d", p.name, news.Seat)
	l.hosted[news.Seat] = &hosted{seat: news.Seat, volume: news.Volume}
	if placement, _ := p.known.Placement(news.Seat); placement.Adopted {
		p.world.adopter = true
	} else if news.Seat.Mirrored() {
		l.mirror = news.Seat
	}
}

func (p *peer) release(batch seats.Released) {
	h := p.life.hosted[batch.Seat]
	for _, inst := range batch.Settled {
		p.checkEnding(batch.Seat, inst)
	}
	if batch.Locks != nil {
		p.tellBackbone(h, *batch.Locks)
	}
	for _, inst := range batch.Claims {
		p.claim(h, inst)
	}
}

func (p *peer) run(run engine.Run) {
	l := p.life
	if l.running[run.ID] != nil {
		violated("%s runs %d twice at once", p.name, run.ID)
	}
	a := &attempt{Request: run.Request, seat: p.id.Seat(), began: p.localTime()}
	if ident.Home(a.Instance).Mirrored() {
		a.seat = l.mirror
	}
	if a.ghost = p.placement(a.seat).Primary != p.id; a.ghost {
		p.checkLease(a)
	} else {
		p.checkCommitted(a)
	}
	p.services.begin(p, a)
	if l.running[run.ID] = a; a.ghost {
		p.loseCall(a)
	}
	p.later(a.takes, func() { p.finish(run.ID, a, nil) })
	p.provoke()
	p.aimAtLease(a)
	p.aimAtInquiry(a)
}

// finish ends a call, with another outcome than its own if one is given.
func (p *peer) finish(id uint64, a *attempt, instead *call.Outcome) {
	l := p.life
	p.post(func(h *seats.Host) {
		if l.running[id] != a || l.closed { // it is about to be lost with its peer
			return
		}
		if delete(l.running, id); !a.lost {
			if instead != nil {
				a.outcome = *instead
			}
			p.services.end(a)
		}
		h.Finished(id, a.outcome)
	})
}

// loseCall ends a call whose outcome no seat will record.
func (p *peer) loseCall(a *attempt) {
	if !a.lost {
		a.lost, p.seen["lost call"] = true, true
		p.services.end(a)
	}
}

// interrupt cuts a call short, unless it finishes first.
func (p *peer) interrupt(id uint64) {
	a := p.life.running[id]
	if a == nil || p.life.closed {
		return
	}
	if !a.lost {
		p.services.interrupt(a)
	}
	p.later(p.within(10*time.Millisecond), func() {
		if a.outcome.Kind != call.Unavailable {
			p.finish(id, a, &call.Outcome{Kind: call.Transient, Code: call.CodeCancelled, Unknown: true})
		}
	})
}
