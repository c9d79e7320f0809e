package node

import (
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/seats"
)

// changed passes a change of the replica on to the seats. Load needs no event: it is read when a
// call is routed.
func (p *peer) changed(change cluster.Change) {
	if change.LoadOnly {
		return
	}
	p.driver.Post(func(h *seats.Host) {
		if change == (cluster.Change{}) {
			h.Reseat(p.repo.Chart())
			p.withdrawIfLeaving()
		}
		if change.Service != "" {
			h.ServiceChanged(change.Service)
		}
		if change.Process != "" {
			h.ProcessChanged(change.Process)
		}
		if change.Plan != "" {
			h.PlanChanged(change.Plan)
		}
	})
}

// world shows the seats the replica.
type world struct{ p *peer }

func (w world) Providers(service string) ([]call.Provider, bool) { return w.p.repo.Providers(service) }

func (w world) Plan(hash string) *plan.Process { return w.p.repo.Plan(hash) }

func (w world) Current(process string) (*plan.Process, int, bool) {
	version, known := w.p.repo.Current(process)
	return version.Plan, version.Number, known
}

func (w world) Fresh(peer seating.Peer) bool {
	member, ok := w.p.repo.Member(peer)
	return ok && w.p.links.Fresh(member.ID)
}
