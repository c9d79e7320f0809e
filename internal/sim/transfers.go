package sim

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
)

// transfers is a run in which customers move money between a few accounts, and audit them.
type transfers struct {
	*bank
	accounts  []string
	customers []*customer
}

// ticket is the input of a transfer or an audit.
type ticket struct {
	Legs  []leg  `json:"legs"`
	Other string `json:"other"`
	Fail  bool   `json:"fail"`
}

type leg struct {
	Account string `json:"account"`
	Amount  int    `json:"amount"`
}

type customer struct {
	*bankProcess
	ticket
	*cluster
	id                    string
	cancelSent, cancelled bool
	force                 bool
}

// RunTransfers simulates one seed of concurrent transfers, which only their names keep apart.
func RunTransfers(seed uint64, options Options) (report Report, err error) {
	defer catch(seed, &err)
	processes, text := writeBank(seed, !options.NoNames)
	r := &transfers{bank: &bank{cluster: newSeededCluster(seed, text, options), balances: map[string]int{}, byKey: map[string]*txnRecord{}}}
	r.services, r.mishaps = r.bank, pick(r.clock, 0, 4, 15)
	for n := range pick(r.clock, 3, 4, 6, 9) {
		account := fmt.Sprint("account", n)
		r.accounts, r.balances[account] = append(r.accounts, account), openingBalance
	}
	r.spread(bankOpen, bankRead, bankWrite, bankUndo)
	faulty := time.Second + r.within(15*time.Second)
	r.unleash(faulty)
	rush := r.within(faulty / 3)
	for range 2 + r.IntN(7) {
		r.addCustomer(pick(r.clock, processes...), rush)
	}
	return r.play(func() {}, r.judge), nil
}

func (r *transfers) addCustomer(p *bankProcess, within time.Duration) {
	c := &customer{bankProcess: p, cluster: r.cluster, ticket: ticket{Other: pick(r.clock, r.accounts...), Fail: r.chance(10)}}
	for _, n := range r.Perm(len(r.accounts)) {
		c.Legs = append(c.Legs, leg{Account: r.accounts[n]})
	}
	if !p.audit {
		c.Legs = c.Legs[:3]
		c.Legs[0].Amount, c.Legs[1].Amount = -1-r.IntN(100), 1+r.IntN(100)
		c.Legs[2].Amount = -c.Legs[0].Amount - c.Legs[1].Amount
	}
	input, _ := json.Marshal(c.ticket)
	c.launch(engine.Start{Plan: r.process(p.name), Version: 1, Input: input}, within, func(id string) {
		r.logf("%s is %s, with %s", id, p.name, input)
		c.id, r.customers = id, append(r.customers, c)
		c.signal(0)
		if r.chance(20) {
			c.force = p.audit && r.chance(50) // a transfer would be left half done
			c.cancel()
		}
	})
}

// signal sends each signal once, so an instance never ends if a restart does not give them back.
func (c *customer) signal(n int) {
	if n < c.signals {
		c.insist(c.id, 200*time.Millisecond, func(e *engine.Engine) (api.Receipt, error) {
			return e.Signal(c.id, "go", fmt.Sprint(n), fmt.Append(nil, n))
		}, func(api.Receipt, error) { c.signal(n + 1) })
	}
}

func (c *customer) cancel() {
	c.insist(c.id, pick(c.clock, 300*time.Millisecond, 3*time.Second), func(e *engine.Engine) (api.Receipt, error) {
		c.cancelSent = true
		return e.Cancel(c.id, c.force)
	}, func(receipt api.Receipt, _ error) {
		c.logf("cancel of %s, force %t: %s", c.id, c.force, receipt.Message)
		c.cancelled = receipt.Changed
	})
}

// judge reports all that is wrong with the money, so that a test can see each check fail.
func (r *transfers) judge() {
	var findings []string
	total, want := openingBalance*len(r.accounts), map[string]int{}
	for _, account := range r.accounts {
		want[account] = openingBalance
	}
	for _, c := range r.customers {
		inst := r.lookup(c.id)
		if r.isLost(c.id, inst) || r.hasLostChild(c.id) {
			continue
		}
		r.judgeEnding(c, inst)
		if inst.Status == api.Terminated { // its last read may come after its names were freed
			r.history = slices.DeleteFunc(r.history, func(a access) bool { return r.openers[a.txn] == c.id })
		}
		if inst.Status != api.Completed {
			continue
		}
		for _, l := range c.Legs {
			want[l.Account] += l.Amount
		}
		if seen := decode[struct{ Total int }](inst.Output).Total; c.audit && seen != total {
			findings = append(findings, fmt.Sprintf("the audit %s saw %d in place of %d", c.id, seen, total))
		}
	}
	for _, balance := range r.balances {
		total -= balance
	}
	if total != 0 {
		findings = append(findings, fmt.Sprintf("the total is off by %d", -total))
	}
	if !maps.Equal(r.balances, want) {
		findings = append(findings, fmt.Sprintf("the balances are %v, but the completed transfers give %v", r.balances, want))
	}
	if ring := cycle(r.history); ring != nil {
		findings = append(findings, fmt.Sprintf("the history is not serializable: the transactions %v precede each other", ring))
	}
	if findings != nil && !r.seen["lost home"] && !r.seen["lost part"] { // a lost transfer is left half done
		violated("%s", strings.Join(findings, "\n"))
	}
}

func (r *transfers) hasLostChild(id string) bool {
	return len(r.chart().Lost) > 0 && slices.ContainsFunc(r.instances(), func(child *engine.Instance) bool {
		return child.Lineage.Root == id && r.isLost(child.ID, child)
	})
}

func (r *transfers) judgeEnding(c *customer, inst *engine.Instance) {
	r.seen[inst.Status] = true
	if inst.Restarts > 0 {
		r.seen["restarted and "+inst.Status], r.seen["restarted twice"] = true, r.seen["restarted twice"] || inst.Restarts > 1
		for _, feature := range c.features {
			r.seen["restart with "+feature] = true
		}
	}
	runs := len(slices.DeleteFunc(slices.Clone(r.openers), func(id string) bool { return id != c.id }))
	switch {
	case runs > inst.Restarts+1:
		violated("%s ran %d times with %d restarts", c.id, runs, inst.Restarts)
	case c.cancelled && inst.Status != api.Cancelled && inst.Status != api.Terminated && (!c.pivot || inst.Status != api.Completed):
		violated("an acknowledged cancel of %s is lost: it is %s", c.id, inst.Status)
	case inst.Status == api.Completed:
		r.seen["audit"] = r.seen["audit"] || c.audit
		if heard := decode[struct{ Signals []int }](inst.Output).Signals; !slices.Equal(heard, []int{0, 1}[:c.signals]) {
			violated("%s took its signals as %v", c.id, heard)
		}
	case inst.Status == api.Failed:
		r.seen["timed out"] = r.seen["timed out"] || inst.Stop != nil
		if !slices.Contains([]string{"regret", "declined", call.CodeExit, call.CodeTimeout}, inst.Failure.Code) {
			violated("%s has no reason to fail with %+v", c.id, *inst.Failure)
		}
	case !c.cancelSent:
		violated("%s is %s, which nobody asked for", c.id, inst.Status)
	}
}
