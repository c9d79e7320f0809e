package process_test

import (
	"strings"
	"testing"
)

const (
	pivot    = `step pay { service = "s" ; pivot = true } ; `
	fallible = `step risky { service = "s" } ; `
	assured  = `step safe { service = "s" ; retry { forever = true } } ; `
	naming   = `step naming { service = "s" ; reads = ["x"] ; retry { forever = true } } ; `
	undone   = `step undone { service = "s" ; compensate { service = "u" } } ; `
)

// diagnoses are process bodies, each with part of its only diagnostic, or "" for none.
var diagnoses = []struct{ body, want string }{
	// Shape.
	{``, ""},
	{`step a {}`, `either "service" or "process"`},
	{`step a { service = "s" ; process = "c" }`, "not both"},
	{`step { service = "s" }`, "needs a name"},
	{`step "" { service = "s" }`, "Invalid name"},
	{`let "two words" { value = 1 } ; output = step["two words"]`, ""},
	{`step a { service = "a/b" }`, "Invalid service name"},
	{`step a { service = input.s }`, "Literal required"},
	{`step a { service = "s" ; pivot = "yes" }`, "Literal required"},
	{`step a { service = "s" ; retry = {} }`, "is a block"},
	{`step a { service = "s" ; retry {} ; retry {} }`, "Duplicate block"},
	{`step a { service = "s" ; retry { forever = true ; attempts = 2 } }`, "Warning"},
	{`step a { service = "s" ; compensate {} }`, `"service" is required`},
	{`failover = true`, ""},
	{`failover = false`, ""},
	{`step a { process = "c" ; retry {} }`, `Warning: "retry" has no effect on a child step`},
	{`step a { process = "c" ; where = true }`, "child step"},
	{`let a { vaule = 1 }`, `Did you mean "value"?`},
	{`let a { value = lngth([]) }`, "length"},
	{`sleep a {}`, `either "duration" or "until"`},
	{`parallel a {}`, "at least one branch"},
	{`parallel a { branch x {} ; branch x {} }`, "Duplicate branch name"},
	{`parallel a { branch a {} } ; parallel b { branch a {} }`, ""},
	{`choose a { case x {} ; case y { when = true } }`, "Default case is not last"},
	{`try a { option x {} ; option y { on = "timeout" } }`, "literal list"},
	{`try a { option x {} ; option y { on = [input.code] } }`, "Literal required"},
	{`try a { option x { on = ["timeout"] } ; option y {} }`, "Warning"},
	{`} ; process p {`, "Duplicate process name"},

	// Constants.
	{`timeout = 5`, "Invalid timeout"},
	{`timeout = "${input.days}d"`, ""},
	{`defaults { timeout = "long" } ; ` + fallible + assured, "Invalid timeout"},
	{`let a { value = 1 ; when = 1 }`, "Invalid when"},
	{`sleep a { until = "noon" }`, "Invalid until"},
	{`parallel a { need = 1 + 1 ; branch x {} }`, "number of branches, 1, but is 2"},
	{`gather a { service = "s" ; need = 0 }`, ""},
	{`each a { items = "abc" }`, "list or a map"},
	{`each a { items = [] ; concurrency = 0 }`, "at least 1"},
	{`step a { service = "s" ; prefer = "cots" }`, `Did you mean "cost"?`},
	{`fail a { code = "" }`, "cannot be empty"},
	{`step a { service = "s" ; read_only = true ; pivot = true }`, "Read-only step with an effect"},
	{`step a { service = "s" ; read_only = true } ; step b { service = "s" ; compensate { service = "u" } }`, ""},

	// Inputs.
	{`input a { type = "string" }`, "without quotes"},
	{`input a { type = optional(string) }`, "Only an attribute"},
	{`input a { type = number ; default = "5" }`, "must be a number, but is a string"},
	{`input a { type = object({ b = optional(bool, 1) }) }`, "must be a bool"},
	{`input a { default = input.b }`, "cannot read input"},
	{`input a {} ; input a {}`, "Duplicate input name"},
	{`input size {} ; output = input.sise`, `Did you mean "size"?`},
	{`input size {} ; output = size`, "read as input.size"},

	// Schedules.
	{`schedule { cron = "@daily" }`, ""},
	{`schedule {}`, `"cron" is required`},
	{`schedule { cron = "@daily" } ; schedule { cron = "@hourly" }`, "Duplicate block"},
	{`schedule { cron = input.cron }`, "Literal required"},
	{`schedule { cron = "0 0 30 2 *" }`, "never comes"},
	{`schedule { cron = "0 0 0 * * *" }`, "6 fields"},
	{`schedule { cron = "@daily" ; timezone = "Zurich" }`, `Did you mean "Europe/Zurich"?`},
	{`schedule { cron = "@daily" ; overlap = "qeue" }`, `Did you mean "queue"?`},
	{`schedule { cron = "@daily" ; catch_up = "-1h" }`, "negative"},
	{`schedule { cron = "@daily" ; input = instance.id }`, "Literal required"},
	{`schedule { cron = "@daily" ; input = -"a" }`, "Invalid input"},
	{`input n { type = number } ; schedule { cron = "@daily" ; input = { n = -1 } }`, ""},
	{`input n { type = number } ; schedule { cron = "@daily" ; input = { n = "1" } }`, "input.n must be a number"},
	{`input n { type = number } ; schedule { cron = "@daily" }`, "input.n is required"},
	{`input n { type = "number" } ; schedule { cron = "@daily" }`, "without quotes"},

	// Scope.
	{`let a { value = step.a }`, "unfinished"},
	{`let a { value = 1 } ; output = step`, "Incomplete reference"},
	{`let a { value = 1 } ; output = let.a`, "read as step.a"},
	{`let a { value = 1 } ; timeout = step.a`, "only input and instance"},
	{`output = [for step in input : step.x]`, ""},
	{`output = instance.name`, "It has: id, started"},
	{`each a { items = each.value }`, `"each" exists only`},
	{`each a { items = [] ; each b { items = each.value ; output = each.key } }`, ""},
	{`each a { items = [] ; let b { value = 1 } } ; output = step.b`, `inside each "a"`},
	{`loop a { state = loop.state ; while = true }`, `"loop" exists only`},
	{`loop a { while = step.b ; let b { value = 1 } }`, "last round is loop.state"},
	{`choose a { case x { when = step.b ; let b { value = 1 } } }`, "later block"},
	{`try a { option x { output = error.code } }`, `"error" exists only`},
	{`try a { option x {} ; option y { try b { option z { output = error.code } } } }`, ""},
	{`try a { option x { let b { value = 1 } } ; option y { output = step.b } }`, "another option"},
	{`step a { service = "s" ; input = provider.name }`, `"provider" exists only`},
	{`step a { service = "s" ; compensate { service = "u" ; when = step.a.ok } }`, ""},

	// Anchors.
	{`step a { service = "s" ; same_peer_as = "a" }`, "has not run yet"},
	{`let b { value = 1 } ; step a { service = "s" ; same_peer_as = "b" }`, "not a step that calls"},
	{`parallel b { branch x { ` + fallible + `} } ; step a { service = "s" ; same_peer_as = "risky" }`, ""},
	{`each b { items = [] ; ` + fallible + `step a { service = "s" ; same_peer_as = "risky" } }`, ""},
	{`each b { items = [] ; ` + fallible + `} ; step a { service = "s" ; same_peer_as = "risky" }`, "every item"},
	{`parallel b { branch x { ` + fallible + `} ; branch y { step a { service = "s" ; same_peer_as = "risky" } } }`, "another branch"},

	// Termination.
	{fallible + pivot + assured + `start a { process = "c" } ; wait b { signal = "go" }`, ""},
	{`defaults { retry { forever = true } } ; ` + pivot + fallible, ""},
	{`defaults { retry { forever = true } } ; ` + pivot + `step a { process = "c" }`, "child process can fail"},
	{pivot + fallible, `step "risky" is not assured`},
	{pivot + `step a { service = "s" ; at_most_once = input.x ; retry { forever = true } }`, "at_most_once gives up"},
	{pivot + `step a { service = "s" ; at_most_once = false ; retry { forever = true } }`, ""},
	{pivot + `fail a { code = "x" ; when = input.x }`, `fail "a" is not assured`},
	{pivot + `loop a { while = true ; wait b { signal = "go" ; timeout = "1s" } }`, `wait "b" is not assured`},
	{pivot + `try a { option x { ` + fallible + `} ; option y { ` + assured + `} }`, ""},
	{pivot + `try a { option x {} ; option y { ` + fallible + `} }`, `"risky" is not assured`},
	{pivot + `try a { option x {} ; option y { on = ["x"] } }`, `last option has "on"`},
	{pivot + `try a { option x { step again { service = "s" ; pivot = true } ; ` + fallible + `} ; option y {} }`, `pivot step "again"`},
	{`try a { option x { ` + pivot + `} ; option y { ` + fallible + `} }`, ""},
	{`try a { option x { ` + pivot + `} ; option y {} } ; ` + fallible, `"risky" is not assured`},
	{`choose a { case x { when = true ; ` + pivot + `} ; case y { ` + fallible + `} }`, ""},
	{`choose a { case x { when = true ; ` + pivot + `} ; case y {} } ; ` + fallible, `"risky" is not assured`},
	{`loop a { while = true ; try b { option x { ` + pivot + `} } }`, "Pivot inside loop"},
	{`step a { service = "s" ; pivot = true ; compensate { service = "u" } }`, "Pivot with a compensation"},

	// Names.
	{`reads = ["a/${input.k}", instance.id] ; writes = [] ; step a { process = "c" ; reads = ["x"] ; writes = input.w }`, ""},
	{`writes = "x/${input.k}"`, "Put it in [ and ]"},
	{`step a { service = "s" ; reads = "x/${input.k}" }`, "Put it in [ and ]"},
	{`writes = "x"`, "list of strings, not a string"},
	{`step a { service = "s" ; reads = [1] }`, "must be a string, not a number"},
	{`reads = [` + strings.Repeat(`"x",`, 1001) + `]`, "limit of 1000"},
	{`reads = ["` + strings.Repeat("x", 1025) + `"]`, "limit of 1024"},
	{`let a { value = "x" } ; writes = [step.a]`, "only input and instance"},
	{`step a { service = "s" ; writes = [step.a] }`, "unfinished"},
	{`start a { process = "c" ; writes = ["x"] }`, `"writes"`},
	{naming + `step a { service = "s" ; pivot = true ; writes = ["x"] } ; ` + assured, ""},
	{pivot + naming, `step "naming" takes names`},
	{pivot + `try a { option x { ` + naming + `} ; option y {} }`, "Names taken after a pivot"},
	{pivot + `each a { items = [] ; ` + naming + `}`, "Names taken after a pivot"},
	{`try a { option x { ` + pivot + `} ; option y { ` + naming + `} }`, ""},
	{`choose a { case x { when = true ; ` + pivot + `} ; case y { ` + naming + `} }`, ""},
	{`choose a { case x { when = true ; ` + pivot + `} ; case y {} } ; ` + naming, `move its reads and writes to "pay"`},

	// Steps that a failure leaves in place.
	{fallible + undone, `Step "risky" has no compensate`},
	{fallible + `step other { service = "s" }`, ""},
	{undone + fallible + assured, ""},
	{undone + `loop a { while = true ; ` + fallible + `}`, `Step "risky" has no compensate`},
	{fallible + `try a { option x { ` + undone + `} ; option y {} }`, ""},
	{undone + pivot + assured, ""},
}

func TestDiagnoses(t *testing.T) {
	for _, c := range diagnoses {
		processes, diags, shown := compile("p.hcl", inProcess(c.body))
		if len(diags) != min(len(c.want), 1) || !strings.Contains(shown, c.want) {
			t.Errorf("%s\nwant %q, got:\n%s", c.body, c.want, shown)
		}
		if !diags.HasErrors() && len(processes) != 1 {
			t.Errorf("%s\nhas no error, but did not compile", c.body)
		}
	}
}
