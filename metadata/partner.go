package metadata

import (
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata/internal/pump"
)

// partner is the background work with one other peer. A slow peer holds up only its own.
type partner struct{ reconciler, courier, flusher *pump.Pump }

func (r *replica) partner(id transport.PeerID) partner {
	r.mu.Lock()
	defer r.mu.Unlock()
	p, known := r.partners[id]
	if !known {
		p.reconciler = r.tasks.New(func() error {
			_, err := r.core.Reconcile(link{r, r.ctx}, id, nil, false)
			return err
		})
		p.courier = r.tasks.New(func() error { return r.core.Deliver(link{r, r.ctx}, id) })
		p.flusher = r.tasks.New(func() error {
			r.visit(r.ctx, id, []string{r.config.Common}, true)
			return nil
		})
		r.partners[id] = p
	}
	return p
}

// driver does in the background what the core asks for.
type driver struct{ *replica }

func (d driver) Save()                           { d.saver.Kick() }
func (d driver) Notify()                         { d.notifier.Kick() }
func (d driver) Announce()                       { d.announcer.Kick() }
func (d driver) Reconcile(peer transport.PeerID) { d.partner(peer).reconciler.Kick() }
func (d driver) Deliver(peer transport.PeerID)   { d.partner(peer).courier.Kick() }
