package node

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/driver"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/recovery"
)

// startSeat runs the peer's engine, and connects it to the network, the services and the replica.
func (p *peer) startSeat() {
	var end context.CancelFunc
	p.life, end = context.WithCancel(context.Background())
	seat := p.repo.Self().Seat
	p.seat = recovery.OpenSeat(p.db, seat)
	p.seat.Update = p.update
	p.links = p.host.Links(&sessions{p: p})
	p.startCourier()
	p.serveQueries()
	provide := p.registry.provideEvent()
	go func() {
		p.failure = p.driver.Run(driver.Config{Seat: seat, Store: p.seat, World: world{p}, Effects: p.effects, Release: p.release}, provide)
		if p.failure != nil {
			p.log.Error("stopping, so as to acknowledge nothing that is not stored", "error", p.failure)
		}
		end()
		close(p.stopped)
	}()
	p.onClose(func() error {
		p.driver.Stop()
		<-p.stopped
		p.links.Close()
		p.tasks.Wait()
		return p.failure
	})
}

func (p *peer) effects(effects engine.Effects) {
	for _, run := range effects.Runs {
		p.run(run)
	}
	for _, id := range effects.Interrupts {
		if interrupt := p.runs[id]; interrupt != nil {
			interrupt()
		}
	}
	for _, seat := range effects.Probes {
		if member, ok := p.repo.Host(seat); ok {
			p.links.Want(member.ID)
		} else {
			p.driver.Post(func(e *engine.Engine) { e.Unreachable(seat) })
		}
	}
	for _, fetch := range effects.Fetches {
		p.repo.Fetch(fetch.Hash, fetch.From)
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

func (p *peer) run(run engine.Run) {
	ctx, interrupt := context.WithCancel(p.life)
	p.runs[run.ID] = interrupt
	p.tasks.Go(func() {
		defer interrupt()
		outcome := call.Outcome{Kind: call.Unavailable, Code: call.CodeNoProvider, Message: "the service was unregistered"}
		if s := p.registry.services.get(run.Service); s != nil {
			outcome = s.Run(ctx, run.Request)
		}
		p.driver.Post(func(e *engine.Engine) {
			delete(p.runs, run.ID)
			e.Finished(run.ID, outcome)
		})
	})
}

func (p *peer) release(batch engine.Batch) {
	for frames := batch.Frames; len(frames) > 0; {
		to, ordered := frames[0].To, [][]byte(nil)
		member, known := p.repo.Host(to)
		for ; len(frames) > 0 && frames[0].To == to; frames = frames[1:] {
			if frame := &frames[0]; frame.Stop == nil {
				ordered = append(ordered, wire.Encode(frame))
			} else if known {
				p.links.SendUrgent(member.ID, wire.Encode(frame))
			}
		}
		if known && len(ordered) > 0 {
			p.links.Send(member.ID, ordered)
		}
	}
	if batch.Locks != nil {
		p.courier.Send(*batch.Locks)
	}
	for _, instance := range batch.Settled {
		p.watchers.notify(instance.ID, instance)
	}
	for _, instance := range batch.Claims {
		p.tasks.Go(func() { p.claim(instance) })
	}
}

// changed passes a change of the replica on to the engine. Load needs no event: it is read when a
// call is routed.
func (p *peer) changed(change cluster.Change) {
	if change.LoadOnly {
		return
	}
	p.driver.Post(func(e *engine.Engine) {
		if change.Service != "" {
			e.ServiceChanged(change.Service)
		}
		if change.Process != "" {
			e.ProcessChanged(change.Process)
		}
		if change.Plan != "" {
			e.PlanChanged(change.Plan)
		}
	})
}

// world shows the engine the replica.
type world struct{ p *peer }

func (w world) Providers(service string) ([]call.Provider, bool) { return w.p.repo.Providers(service) }

func (w world) Plan(hash string) *plan.Process { return w.p.repo.Plan(hash) }

func (w world) Current(process string) (*plan.Process, int, bool) {
	version, known := w.p.repo.Current(process)
	return version.Plan, version.Number, known
}

func (w world) Seats() (seats []wire.Seat) {
	for _, member := range w.p.repo.Members() {
		seats = append(seats, member.Seat)
	}
	return seats
}

func (w world) PeerName(seat wire.Seat) string {
	member, _ := w.p.repo.Host(seat)
	return member.Name
}

func (w world) Fresh(seat wire.Seat) bool {
	member, ok := w.p.repo.Host(seat)
	return ok && w.p.links.Fresh(member.ID)
}
