package sim

import (
	"bytes"
	"errors"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const retryPause = 500 * time.Millisecond

var errStopped = errors.New("the peer has stopped")

// request is an event for a seat that somebody waits on.
type request struct {
	peer   *peer
	answer func(error)
}

// request runs an event in a seat, and answers once it has landed. After an error it still may have.
func (p *peer) request(seat wire.Seat, event func(*engine.Engine), answer func(error)) {
	l, r := p.life, &request{p, answer}
	if l == nil {
		r.end(errStopped)
		return
	}
	l.requests = append(l.requests, r)
	p.post(func(h *seats.Host) {
		h.Request(seat, event, func(err error) {
			l.requests = slices.DeleteFunc(l.requests, func(other *request) bool { return other == r })
			r.end(err)
		})
	})
}

// end answers after the turn, and before anything else reaches a disk.
func (r *request) end(err error) {
	r.peer.pending++
	r.peer.after(0, func() {
		r.peer.pending--
		r.answer(err)
	})
}

// askHome repeats an event until it has landed in a seat, or that has gone. It finds the seat by the
// chart of any peer, which may be out of date.
func (c *cluster) askHome(seat wire.Seat, within time.Duration, event func(*engine.Engine), done func(landed bool)) {
	c.soon(c.lull(within), func() {
		chart := pick(c.clock, c.staying()...).known
		at, placed := chart.Placement(seat)
		if chart.Gone(seat) {
			done(false)
			return
		}
		if !placed {
			c.askHome(seat, retryPause, event, done)
			return
		}
		c.peer(at.Primary).request(seat, event, func(err error) {
			if err == nil {
				done(true)
			} else {
				c.askHome(seat, retryPause, event, done)
			}
		})
	})
}

// insist repeats a request about an instance until it is answered, unless the instance has gone.
func (c *cluster) insist(id string, within time.Duration, ask func(*engine.Engine) (api.Receipt, error), answered func(api.Receipt, error)) {
	var receipt api.Receipt
	var err error
	home := ident.Home(id)
	c.askHome(home, within, func(e *engine.Engine) { receipt, err = ask(e) }, func(landed bool) {
		refusal, refused := errors.AsType[*api.Error](err)
		switch {
		case !landed:
		case !refused || refusal.Code != api.CodeNotFound:
			answered(receipt, err)
		case engine.Exists(&c.record(home).past, id):
		case engine.Exists(c.store(home), id): // it awaits its key
			c.insist(id, retryPause, ask, answered)
		default:
			violated("the acknowledged start of %s is lost", id)
		}
	})
}

// entrance returns a peer at which to start an instance.
func (c *cluster) entrance() *peer {
	p := pick(c.clock, c.homes...)
	if !p.stays() {
		p = pick(c.clock, c.staying()...)
		p.world.holdWholePlans()
	}
	return p
}

// launch starts an instance, again if that turns out not to have counted, and then tells its id. With a
// key it does not find out, but repeats the start anywhere, and tells the id that gets the key.
func (c *cluster) launch(start engine.Start, within time.Duration, started func(id string)) {
	c.soon(within, func() {
		p, id := c.entrance(), ""
		seat := p.id.Seat()
		if start.Plan.Failover != (c.mixed && c.chance(35)) {
			seat = p.known.Mirror(p.id)
		}
		if start.Key != "" && c.backbone.keys[start.Key] == "" {
			c.backbone.granted[start.Key] = started
		}
		p.request(seat, func(e *engine.Engine) {
			id = e.Start(start).ID
			c.starts[id] = &start
		}, func(err error) {
			if err == nil && p.life != nil {
				p.checkLanded(seat, "the answer to a start", func(store kv.Reader) bool { return engine.Exists(store, id) || lacksHistory(store) })
			}
			switch {
			case id == "", start.Key != "" && (err != nil || c.chance(30)):
				c.launch(start, c.lull(retryPause), started)
			case start.Key != "":
			case err == nil:
				started(id)
			default:
				c.seen["start of unknown outcome"] = true
				c.askHome(seat, retryPause, func(*engine.Engine) {}, func(bool) {
					// An id that never landed may have been given out again.
					if inst := c.lookup(id); inst != nil && c.starts[id] == &start && bytes.Equal(inst.Input, start.Input) {
						started(id)
					} else {
						c.launch(start, retryPause, started)
					}
				})
			}
		})
	})
}
