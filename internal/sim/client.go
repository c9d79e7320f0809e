package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// client starts one instance, signals it, may cancel it, and remembers what it was told.
type client struct {
	*run
	home         *seat
	id           string
	site         model.Site
	acknowledged bool // its start
	// A cancel that was sent may take effect. One that was acknowledged as a change must.
	cancelSent, cancelled bool
	forceSent, forced     bool
}

func (r *run) addClient(faulty time.Duration) {
	r.pending++
	r.after(r.within(faulty/3), func() {
		c := &client{run: r, home: pick(r.clock, r.homes...), site: model.Site(fmt.Sprint("~", len(r.clients)))}
		r.clients = append(r.clients, c)
		r.pending--
		c.start()
	})
}

func (c *client) start() {
	n := c.IntN(1000)
	input, _ := json.Marshal(model.Input{Site: c.site, N: n, Pad: model.Pad(n)})
	start := engine.Start{Plan: c.main(), Version: 1, Input: input}
	if c.chance(20) {
		start.Key = string(c.site)
	}
	c.pending++
	c.home.request(func(e *engine.Engine) { c.id = e.Start(start).ID }, func(durable bool) {
		c.pending--
		if c.acknowledged = durable; !engine.Exists(&c.home.store, c.id) && !durable {
			c.addClient(time.Second)
			return
		}
		c.logf("%s is %s on %s", c.site, c.id, c.home.name)
		for _, name := range slices.Sorted(maps.Keys(c.program.Signals)) {
			c.signal(name, 0)
		}
		if c.chance(25) {
			c.cancel(false)
		}
		if c.chance(8) {
			c.cancel(true)
		}
	})
}

// insist repeats a request until it is answered, and the instance shows.
func (s *seat) insist(id string, within time.Duration, ask func(*engine.Engine) (api.Receipt, error), answered func(api.Receipt, error)) {
	s.pending++
	s.after(s.within(within), func() {
		var receipt api.Receipt
		var err error
		shows := engine.Lookup(&s.store, id) != nil
		s.request(func(e *engine.Engine) { receipt, err = ask(e) }, func(durable bool) {
			if s.pending--; durable && (shows || err == nil) {
				answered(receipt, err)
			} else {
				s.insist(id, 500*time.Millisecond, ask, answered)
			}
		})
	})
}

// signal sends the signals of one name in order, each just once as far as it knows. So an instance
// never ends if one is lost, and ends wrongly if one counts twice.
func (c *client) signal(name string, n int) {
	c.home.insist(c.id, 2*time.Second/time.Duration(c.program.Signals[name]), func(e *engine.Engine) (api.Receipt, error) {
		return e.Signal(c.id, name, fmt.Sprint(n), fmt.Appendf(nil, `{"n":%d}`, n))
	}, func(_ api.Receipt, err error) {
		if err == nil && n+1 < c.program.Signals[name] {
			c.signal(name, n+1)
		}
	})
}

func (c *client) cancel(force bool) {
	sent, promised := &c.cancelSent, &c.cancelled
	if force {
		sent, promised = &c.forceSent, &c.forced
	}
	c.home.insist(c.id, pick(c.clock, 100*time.Millisecond, time.Second, 5*time.Second), func(e *engine.Engine) (api.Receipt, error) {
		*sent = true
		return e.Cancel(c.id, force)
	}, func(receipt api.Receipt, _ error) {
		c.logf("cancel of %s, force %t: %s", c.site, force, receipt.Message)
		*promised = receipt.Changed
	})
}

// client returns the one that started the instance under which a site lies, or nil for a start block.
func (r *run) client(site model.Site) *client {
	if i := slices.IndexFunc(r.clients, func(c *client) bool { return c.site == site.Root() }); i >= 0 {
		return r.clients[i]
	}
	return nil
}

// operate is the person who frees stuck instances, by a retry or by skipping.
func (r *run) operate() {
	for _, home := range r.homes {
		for _, inst := range slices.Collect(engine.Newest(&home.store, "", "", true, false)) {
			if inst.Status != api.Stuck {
				continue
			}
			r.judgeStuck(inst)
			home.post(func(e *engine.Engine) {
				holdings, _, _ := e.Holdings(inst.ID)
				if slices.ContainsFunc(holdings, func(h engine.Holding) bool { return h.Stuck && !strings.Contains(h.Reason, model.CodeRefused) }) {
					r.helped[inst.ID] = true
				}
				receipt, err := e.Retry(inst.ID, r.chance(50), json.RawMessage(`{"n":1}`))
				r.logf("retry of %s: %s %v", inst.ID, receipt.Message, err)
			})
		}
	}
}
