//go:build linux

package chaos

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const accounts = 200

// The flavours of a process, as values of its attribute "failover".
const ordinary, mirrored = false, true

// transfer is the input of one instance, and how it is started.
type transfer struct {
	Number int    `json:"number"`
	From   string `json:"from"`
	To     string `json:"to"`
	Amount int    `json:"amount"`
	Doomed bool   `json:"doomed"` // the bank refuses it, after some money has moved

	shape    *shape
	failover bool
	keyed    bool
}

func randomTransfer(random *rand.Rand) transfer {
	from := random.IntN(accounts)
	return transfer{
		From: fmt.Sprint("account", from), To: fmt.Sprint("account", (from+1+random.IntN(accounts-1))%accounts),
		Amount: 4 * (1 + random.IntN(250)), Doomed: random.IntN(4) == 0,
		shape: shapes[random.IntN(len(shapes))], failover: random.IntN(2) == 0, keyed: random.IntN(4) == 0,
	}
}

func (t transfer) process() string { return t.shape.name + "_" + flavour(t.failover) }

func flavour(failover bool) string {
	if failover {
		return "failover"
	}
	return "ordinary"
}

// shape is one way to move money. A leg is one call in it.
type shape struct {
	name, body string
	chains     [][]string // of legs: each is done after the one before it, and undone before it
	signals    []string   // payloads that it waits for, and gives as its output
	isolated   bool       // it writes the names of its accounts
}

// step is a block that makes one leg. Its input is a ledger's order.
func step(name, leg, service, account, amount, more string) string {
	return fmt.Sprintf(`
  step %q {
    service = "bank.%s"
    input   = { transfer = input.number, leg = "%s", account = %s, amount = %s, doomed = input.doomed }
    retry { forever = true }
    %s
  }
`, name, service, leg, account, amount, more)
}

func undo(service, leg string) string {
	return fmt.Sprintf(`compensate {
      service = "bank.%s"
      input   = { transfer = input.number, leg = "%s" }
    }`, service, leg)
}

func creditOf(name, leg, amount string) string {
	return step(name, leg, "credit", "input.to", amount, undo("reclaim", leg))
}

var (
	debit    = step("debit", "debit", "debit", "input.from", "-input.amount", undo("refund", "debit"))
	credit   = creditOf("credit", "credit", "input.amount")
	check    = step("check", "check", "check", "input.to", "0", "")
	straight = [][]string{{"debit", "credit", "check"}}

	plain  = &shape{name: "plain", body: debit + credit + check, chains: straight}
	locked = &shape{name: "locked", body: "writes = [input.from, input.to]\n" + plain.body, chains: straight, isolated: true}
	slow   = &shape{name: "slow", body: debit + `sleep "float" { duration = "500ms" }` + credit + check, chains: straight}
	signed = &shape{name: "signed", chains: straight, signals: []string{"clerk", "manager"}, body: debit + `
  wait "first" { signal = "sign" }
  wait "second" { signal = "sign" }` + credit + check + `
  output = [step.first, step.second]`}
	pivoted = &shape{name: "pivoted", chains: [][]string{{"debit", "check", "credit"}}, body: debit +
		step("check", "check", "check", "input.to", "0", "pivot = true") +
		step("credit", "credit", "credit", "input.to", "input.amount", "")}
	// A refusal in one branch stops the other wherever it is.
	spread = &shape{
		name:   "spread",
		chains: [][]string{{"debit", "credit", "check"}, {"debit", "part0"}, {"debit", "part1"}, {"debit", "part2"}},
		body: debit + `
  parallel "pay" {
    branch "first" {` + creditOf("credit", "credit", "input.amount / 4") + check + `}
    branch "rest" {
      each "parts" {
        items       = range(3)
        concurrency = 2` + creditOf("part", "part${each.value}", "input.amount / 4") + `}
    }
  }`,
	}
	shapes = []*shape{plain, locked, slow, signed, pivoted, spread}
)

// processes returns every shape in both flavours.
func processes() string {
	var text strings.Builder
	for _, s := range shapes {
		for _, failover := range []bool{ordinary, mirrored} {
			fmt.Fprintf(&text, "process %q {\n  failover = %t\n%s\n}\n", transfer{shape: s, failover: failover}.process(), failover, s.body)
		}
	}
	return text.String()
}

// services returns the blocks of one peer. Each has half of the services, so that every transfer
// travels, and any two neighbours have them all.
func services(peer int) string {
	var text strings.Builder
	for _, name := range [][]string{{"debit", "refund", "check"}, {"credit", "reclaim"}}[peer%2] {
		fmt.Fprintf(&text, "service \"bank.%s\" {\n  http { url = \"http://%s/%[1]s\" }\n}\n", name, ledgerAddress)
	}
	return text.String()
}
