package node

import (
	"github.com/osiris-hdb/osiris/internal/courier"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/locks"
)

func (p *peer) startCourier() {
	deliver := func(reply locks.Reply) { p.driver.Post(func(e *engine.Engine) { e.Arbitrated(reply) }) }
	p.courier = courier.New(p.repo.Self().Seat, p.repo.Arbiter(), deliver, p.log.Named("locks"))
	p.tasks.Go(func() { p.courier.Run(p.life) })
}
