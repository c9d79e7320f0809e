package sim

import (
	"fmt"
	"strings"
	"sync"

	"github.com/osiris-hdb/osiris/internal/engine"
)

// audit checks on the disks alone that someone can say what each open instance waits for: a seat
// holds one of its tokens, or has handed one on and awaits the receipt.
func (c *cluster) audit() {
	var engines []func() *engine.Engine // most audits need few of them
	for _, s := range c.seats {
		engines = append(engines, sync.OnceValue(func() *engine.Engine { return s.open() }))
	}
	for _, home := range c.homes {
		for inst := range engine.Newest(&home.store, "", "", true, false) {
			if !c.accountedFor(inst.ID, engines) {
				violated("no seat has a token of the open instance %s", inst.ID)
			}
		}
	}
}

func (c *cluster) accountedFor(id string, engines []func() *engine.Engine) bool {
	var newest uint64
	inFlight := false
	for i, s := range c.seats {
		if holdings, _, _ := engines[i]().Holdings(id); len(holdings) > 0 {
			return true
		}
		for entry := range engine.Journal(&s.store, id) {
			if entry.Branch != "" {
				continue
			}
			if entry.Hop > newest {
				newest, inFlight = entry.Hop, entry.Handoff != nil && !engines[i]().Flushed()
			}
			break
		}
	}
	return inFlight
}

// leftovers describes what keeps a run from ending.
func (c *cluster) leftovers() string {
	var text strings.Builder
	for _, s := range c.seats {
		for key := range engine.Live(&s.store) {
			fmt.Fprintf(&text, "%s stores %q\n", s.name, key)
		}
		for _, inst := range c.instances() {
			holdings, _, _ := s.open().Holdings(inst.ID)
			for _, h := range holdings {
				fmt.Fprintf(&text, "%s holds %s/%s at %s: %s\n", s.name, inst.ID, h.Branch, h.Step, h.Reason)
			}
		}
	}
	return text.String()
}
