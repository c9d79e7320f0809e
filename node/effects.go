package node

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func (p *peer) effects(effects seats.Effects) {
	for _, news := range effects.Congestions {
		p.noteCongestion(news)
	}
	for _, news := range effects.Hosted {
		p.noteHosted(news)
	}
	p.send(effects.Sends)
	for _, released := range effects.Released {
		p.release(released)
	}
	for _, run := range effects.Runs {
		p.run(run)
	}
	for _, id := range effects.Interrupts {
		if interrupt := p.runs[id]; interrupt != nil {
			interrupt()
		}
	}
	p.tellRepo(effects.Effects)
	for _, peer := range effects.Wants {
		if member, ok := p.repo.Member(peer); ok {
			p.links.Want(member.ID)
		}
	}
	if effects.Consult {
		p.errand("consult", p.consult)
	}
	for _, change := range effects.Changes {
		p.errand(string(wire.Encode(change)), func() error { return p.repo.Reseat(p.life, change) })
	}
}

func (p *peer) tellRepo(effects engine.Effects) {
	for _, fetch := range effects.Fetches {
		p.repo.Fetch(fetch.Hash, fetch.From)
	}
	for _, whole := range effects.Plans {
		p.errand(whole.Hash, func() error { return p.repo.Keep(p.life, whole) })
	}
	for _, report := range effects.Loads {
		p.repo.PublishLoad(report.Service, report.Load)
	}
	for _, suspect := range effects.Suspects {
		p.repo.Suspect(suspect.Service, suspect.Seat)
	}
	for _, warning := range effects.Warnings {
		p.log.Warn(warning)
	}
}

// errand does something in the background, unless the same is under way.
func (p *peer) errand(name string, do func() error) {
	if _, underWay := p.errands.LoadOrStore(name, true); !underWay {
		p.tasks.Go(func() {
			defer p.errands.Delete(name)
			if err := do(); err != nil {
				p.log.Debug("an errand for the seats has failed", "error", err)
			}
		})
	}
}

func (p *peer) consult() error {
	err := p.repo.Consult(p.life)
	if err == nil {
		p.driver.Post(func(h *seats.Host) {
			h.Reseat(p.repo.Chart())
			h.Consulted()
		})
	}
	return err
}

func (p *peer) send(sends []seats.Send) {
	if len(sends) == 0 {
		return
	}
	ordered := map[seating.Peer][][]byte{}
	for i := range sends {
		if send := &sends[i]; !send.Urgent() {
			ordered[send.To] = append(ordered[send.To], wire.Encode(&send.Envelope))
		} else if member, ok := p.repo.Member(send.To); ok {
			p.links.SendUrgent(member.ID, wire.Encode(&send.Envelope))
		}
	}
	for peer, envelopes := range ordered {
		if member, ok := p.repo.Member(peer); ok {
			p.links.Send(member.ID, envelopes)
		}
	}
}

func (p *peer) release(batch seats.Released) {
	p.telemetry.Observe(batch.Observations)
	for _, instance := range batch.Settled {
		p.watchers.notify(instance.ID, instance)
	}
	s := p.hosting.get(batch.Seat)
	if s == nil { // its next host repeats the rest
		return
	}
	if batch.Locks != nil {
		s.courier.Send(*batch.Locks)
	}
	for _, instance := range batch.Claims {
		p.tasks.Go(func() { p.claim(s, instance) })
	}
}

func (p *peer) run(run engine.Run) {
	id := run.ID
	p.tasks.Add(1)
	input := run.Input
	run.Traceparent = p.telemetry.ForService(&run.Request)
	done := func(outcome call.Outcome) {
		if outcome.Kind == call.Succeeded {
			p.volumes.Stage(input)
			p.volumes.Stage(outcome.Output)
		}
		p.driver.Post(func(h *seats.Host) {
			delete(p.runs, id)
			h.Finished(id, outcome)
		})
		p.tasks.Done()
	}
	if s := p.registry.service(run.Service); s != nil {
		p.runs[id] = s.Start(run.Request, done)
	} else {
		done(call.Outcome{Kind: call.Unavailable, Code: call.CodeNoProvider, Message: "the service was unregistered"})
	}
}
