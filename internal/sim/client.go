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
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/sim/model"
)

// client starts one instance, signals it, may cancel it, and remembers what it was told.
type client struct {
	*run
	id   string
	site model.Site
	// A cancel that was sent may take effect. One that was acknowledged as a change must.
	cancelSent, cancelled bool
	forceSent, forced     bool
}

func (r *run) addClient(number int, faulty time.Duration) {
	c := &client{run: r, site: model.Site(fmt.Sprint("~", number))}
	r.clients = append(r.clients, c)
	n := c.IntN(1000)
	input, _ := json.Marshal(model.Input{Site: c.site, N: n, Pad: model.Pad(n)})
	start := engine.Start{Plan: c.main(), Version: 1, Input: input}
	if c.chance(20) {
		start.Key = string(c.site)
	}
	c.launch(start, faulty/2, func(id string) {
		c.id = id
		c.logf("%s is %s", c.site, c.id)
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

// signal sends the signals of one name in order, each just once as far as it knows. So an instance
// never ends if one is lost, and ends wrongly if one counts twice.
func (c *client) signal(name string, n int) {
	c.insist(c.id, 2*time.Second/time.Duration(c.program.Signals[name]), func(e *engine.Engine) (api.Receipt, error) {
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
	c.insist(c.id, pick(c.clock, 100*time.Millisecond, time.Second, 5*time.Second), func(e *engine.Engine) (api.Receipt, error) {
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
	for _, inst := range r.openInstances() {
		if r.helped[inst.ID] {
			r.signalAgain(inst.ID)
		}
		if inst.Status != api.Stuck {
			continue
		}
		r.judgeStuck(inst)
		home := ident.Home(inst.ID)
		r.peer(r.placement(home).Primary).tell(home, func(e *engine.Engine) {
			holdings, _, _ := e.Holdings(inst.ID)
			if slices.ContainsFunc(holdings, func(h engine.Holding) bool { return h.Stuck && !strings.Contains(h.Reason, model.CodeRefused) }) {
				r.helped[inst.ID] = true
			}
			receipt, err := e.Retry(inst.ID, r.chance(50), json.RawMessage(`{"n":1}`))
			r.logf("retry of %s: %s %v", inst.ID, receipt.Message, err)
		})
	}
}

// signalAgain serves an instance that repeats a block after a retry, and has used up its signals.
func (r *run) signalAgain(id string) {
	home := ident.Home(id)
	if r.now.Sub(r.healed) < time.Minute {
		return
	}
	r.peer(r.placement(home).Primary).tell(home, func(e *engine.Engine) {
		holdings, _, _ := e.Holdings(id)
		for _, h := range holdings {
			if r.program.Signals[h.Step] > 0 {
				_, _ = e.Signal(id, h.Step, "", json.RawMessage(`{"n":0}`)) // it may just have ended
			}
		}
	})
}
