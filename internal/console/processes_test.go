package console_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

const typed = `process "typed" {
  description = "Takes <b>one</b> of each."
  input "title" {
    type        = string
    description = "What it is called."
  }
  input "amount" { type = number }
  input "note" {
    type    = string
    default = "none"
  }
  input "urgent" {
    type    = bool
    default = false
  }
  input "sizes" {
    type    = list(number)
    default = [1]
  }
  step "copy" {
    service = "echo"
    input   = input
  }
}
`

// deployExamples deploys every process of the examples, and returns them.
func (c *cluster) deployExamples() []api.Process {
	c.t.Helper()
	paths, err := filepath.Glob("../../examples/*/*.hcl")
	testbed.Must(c.t, err)
	for _, path := range paths {
		if text := readFile(c.t, path); strings.Contains("\n"+text, "\nprocess ") {
			testbed.Must(c.t, c.peers[0].Deploy(c.t.Context(), path, text))
		}
	}
	listing, err := c.client.Processes(c.t.Context())
	testbed.Must(c.t, err)
	return listing.Processes
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	testbed.Must(t, err)
	return string(text)
}

// started waits for the page of a new instance, and returns that instance once it has completed.
func (c *cluster) started(b *tab) api.Instance {
	c.t.Helper()
	b.until("location.hash.startsWith('#/instances/')")
	return c.await(strings.TrimPrefix(eval[string](b, "location.hash"), "#/instances/"), api.Completed)
}

func orderServices() []node.Service {
	return []node.Service{echo("echo"), echo("stock.hold"), echo("stock.free"), echo("payment.debit"), echo("payment.invoice"), echo("parcel.dispatch")}
}

func TestProcessesShowTheirGraphsAndVersions(t *testing.T) {
	c := newCluster(t, orderServices())
	b := c.open("/processes")
	b.see(".empty", "No process is deployed")
	b.screenshot("processes-empty")
	examples := c.deployExamples()
	if len(examples) < 6 {
		t.Fatalf("the examples have %d processes", len(examples))
	}
	for _, p := range examples {
		b.visit("/processes/" + p.Name)
		b.see(".code-lines", `process "`+p.Name+`"`)
		b.see(".graph-node")
		b.screenshot("process-" + p.Name)
	}

	order := readFile(t, "../../examples/order/order.hcl")
	c.deploy(strings.Replace(order, "attempts = 3", "attempts = 4", 1))
	c.deploy(strings.Replace(order, "\n  defaults {", "\n  schedule {\n    cron  = \"@yearly\"\n    input = { item = \"<i>tea\" }\n  }\n\n  defaults {", 1))
	b.visit("/processes")
	b.see("tr", "order", "@yearly", "v3")
	b.screenshot("processes")
	b.fill("input[type=search]", "PARCEL")
	b.gone("tr", "batch")
	b.click("tr a", "order")
	b.see(".facts", "@yearly", "Next start")
	b.see("a[href='#/instances?process=order']")
	b.click(".graph-node[data-name=dispatch]")
	b.see(".code-lines .within", `step "dispatch"`)

	b.click(".tabs button", "Versions")
	b.see(".diff-summary", "6 lines added, 1 removed")
	b.see(".diff-line.removed", "attempts = 4")
	b.see(".diff-line.added", "<i>tea")
	b.screenshot("process-versions")
	b.gone(".diff-line", "parcel.dispatch")
	b.click(".diff-fold:last-child")
	b.see(".diff-line", "parcel.dispatch")
	b.choose("select[name=from]", "1")
	b.see(".diff-summary", "5 lines added, 0 removed")
	b.click("tr button", "v1")
	b.see(".notice", "New instances run v3")
	b.see(".empty", "first version")

	b.click("button", "Undeploy")
	b.click("dialog button", "Undeploy")
	b.see("tr", "batch")
	b.gone("tr", "order")
	b.visit("/processes/order")
	b.see(".notice", "was undeployed")
}

func TestStartFormGivesTheInputAsTyped(t *testing.T) {
	c := newCluster(t, orderServices())
	c.deploy(typed + `process "free" { output = input }`)
	b := c.open("/processes/typed")
	b.tolerate("status of 400", "status of 409")
	const submit, digits = "dialog button[type=submit]", "12345678901234567890.10"
	b.click("button", "Start")
	b.fill("[name=amount]", "1,000")
	b.fill("[name=sizes]", "[1,")
	b.click(submit)
	b.see(".field:has([name=title]) .fault", "required")
	b.see(".field:has([name=amount]) .fault", "Write a number")
	b.see(".field:has([name=sizes]) .fault", "not JSON")

	b.fill("[name=title]", ` é "<x>" `)
	b.fill("[name=amount]", digits)
	b.fill("[name=sizes]", `[1, "two"]`)
	b.click(submit)
	b.see(".field:has([name=sizes]) .fault", "sizes[1] must be a number")
	b.screenshot("start-form")
	b.fill("[name=sizes]", "["+digits+"]")
	b.click("[name=urgent]")
	b.fill("[name=key]", "k")
	b.click(submit)
	want := `{"title":" é \"<x>\" ","amount":` + digits + `,"urgent":true,"sizes":[` + digits + `],"note":"none"}`
	if got := c.started(b); string(got.Output) != want || got.Key != "k" {
		t.Errorf("the key is %q, and the input %s", got.Key, got.Output)
	}

	b.visit("/processes")
	b.click("[aria-label='Start typed']")
	b.click("dialog button", "Edit as JSON")
	b.until("document.querySelector('[name=input]').value.includes(" + quote(digits) + ")")
	b.fill("[name=input]", `{"title": "", "amount": 1}`)
	b.fill("[name=key]", "k")
	b.click(submit)
	b.see(".field:has([name=key]) .fault", "another input")
	b.click("dialog button", "Close")
	b.click("[aria-label='Start free']")
	b.fill("[name=input]", "null")
	b.click(submit)
	if got := c.started(b); string(got.Input) != "null" {
		t.Errorf("the input is %s", got.Input)
	}
}

// The judge is the textbook's table of common subsequences.
func TestDiffIsTrueAndShortest(t *testing.T) {
	b := newCluster(t, nil).open("")
	if fault := eval[string](b, `import('./process/diff.js').then(({diff}) => {
		let seed = 1;
		const random = n => (seed = seed * 48271 % 2147483647) % n;
		const lines = (length, kinds) => Array.from({length}, () => String(random(kinds)));
		const isTrue = (a, b, rows) => [[a, 'old'], [b, 'new']].every(([all, side]) => rows.flatMap(row => row[side] ?? []).join() === [...all.keys()].join()) &&
			rows.every(row => row.old === undefined || row.new === undefined || a[row.old] === b[row.new]);
		for (let round = 0; round < 2000; round++) {
			const [a, b] = [lines(random(14), 5), lines(random(14), 4)];
			let table = Array(b.length + 1).fill(0);
			for (const line of a) table = b.reduce((row, other, j) => [...row, line === other ? table[j] + 1 : Math.max(table[j + 1], row[j])], [0]);
			const {rows, rough} = diff(a, b);
			if (rough || !isTrue(a, b, rows) || rows.length !== a.length + b.length - table.at(-1)) return JSON.stringify({a, b, rows});
		}
		const [a, b] = [lines(50000, 50), lines(50000, 50)];
		const {rows, rough} = diff(a, b);
		return rough && isTrue(a, b, rows) ? '' : 'the search does not give up, or is then untrue';
	})`); fault != "" {
		t.Error(fault)
	}
}
