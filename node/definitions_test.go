package node

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
)

// piece cuts a range out of a text, as a client would.
func piece(text string, at api.Range) string {
	lines := strings.SplitAfter(strings.TrimPrefix(text, "\ufeff"), "\n")
	offset := func(p api.Position) int {
		return len(strings.Join(lines[:p.Line-1], "")) + len(string([]rune(lines[p.Line-1])[:p.Column-1]))
	}
	return strings.Join(lines, "")[offset(at.Start):offset(at.End)]
}

func TestVersionsKeepTheirProcessBlockAndNothingElse(t *testing.T) {
	a := start(t, loopback(t, "a", nil, echo("work")))
	config := loopback(t, "b", a)
	config.OffBackbone = true
	b := start(t, config)
	const secret = "service \"s\" {\n http { url = \"http://127.0.0.1/hunter2\" }\n}\n"
	first, second := oneStep("p", "work", "# first"), oneStep("p", "work", "pivot = true")
	deploy(t, a, secret+first+"# hunter2")
	old := run(t, a, "p", 1)
	deploy(t, a, oneStep("p", "work", "# only a comment has changed"))
	deploy(t, a, second)

	history := must(b.peer.Versions(t.Context(), "p"))
	if len(history.Versions) != 2 || history.Current != 2 || history.Versions[1].Version != 1 || history.Versions[1].Deployed.IsZero() {
		t.Fatalf("%+v", history)
	}
	one := must(b.peer.Definition(t.Context(), "p", 1))
	if one.Source+"\n" != first || one.File != "test.hcl" || one.Line != 4 || one.Hash != history.Versions[1].Hash ||
		strings.Contains(string(must(json.Marshal(one))), "hunter2") {
		t.Errorf("%+v", one)
	}
	if step := piece(one.Source, one.Graph.Blocks[0].Range); !strings.HasPrefix(step, `step "only" {`) || !strings.HasSuffix(step, "# first\n }") {
		t.Errorf("the step is at %q", step)
	}
	if ran := must(b.peer.DefinitionOf(t.Context(), old.ID[:len(old.ID)-1])); ran.Source != one.Source || ran.Version != 1 {
		t.Errorf("the instance runs on %+v", ran)
	}
	_, err := b.peer.Definition(t.Context(), "p", 3)
	refusal(t, err, api.CodeNotFound, "no version 3")
	_, err = b.peer.Versions(t.Context(), "q")
	refusal(t, err, api.CodeNotFound, `"q"`)

	for _, request := range []api.StartRequest{{Service: "work"}, {File: &api.File{Name: "x.hcl", Text: secret + oneStep("x", "work", "")}}} {
		instance := must(a.peer.Start(t.Context(), request, patience))
		d := must(b.peer.DefinitionOf(t.Context(), instance.ID))
		if d.Name != instance.Process || d.Version != 0 || d.Graph.Blocks[0].Service != "work" || !strings.HasPrefix(d.Source, "process") {
			t.Errorf("an undeployed run is on %+v", d)
		}
	}

	if err := a.peer.Undeploy(t.Context(), "p"); err != nil {
		t.Fatal(err)
	}
	if history := must(b.peer.Versions(t.Context(), "p")); history.Current != 0 || len(history.Versions) != 2 {
		t.Errorf("after an undeploy: %+v", history)
	}
	deploy(t, a, second)
	run(t, b, "p", 1)
	stop(t, a)
	if history := must(b.peer.Versions(t.Context(), "p")); !history.Partial || history.Current != 3 {
		t.Errorf("without the backbone: %+v", history)
	}
	if held := must(b.peer.Definition(t.Context(), "p", 3)); !held.Graph.Blocks[0].Pivot {
		t.Errorf("without the backbone: %+v", held)
	}
	_, err = b.peer.Definition(t.Context(), "p", 1)
	refusal(t, err, api.CodeUnavailable, "only version 3")
}

func TestValidatePointsAtWhatIsWrong(t *testing.T) {
	n := start(t, loopback(t, "a", nil, echo("work")))
	validate := func(text string) api.Validation {
		return must(n.peer.Validate(t.Context(), api.File{Name: "a.hcl", Text: text}))
	}
	long := strings.Repeat("é😀e\u0301", 200)
	for _, c := range []struct {
		text, summary, at string
		valid             bool
	}{
		{oneStep("p", "work", `when = "`+long+`" == step.nope`), "Unknown", "step.nope", false},
		{oneStep("p", "work", "pivot = true\n}\nstep \"late\" {\nservice = \"work\""), "pivot", `step "late"`, false},
		{oneStep("p", "work", `compensate { service = "absent" }`), "No provider", `"absent"`, true},
		{"process \"p\" {\n failover = true\n step \"again\" { process = \"p\" }\n}", "failover", "true", true},
		{"process \"p\" {\n start \"s\" { process = \"q\" }\n}", "Not deployed", `"q"`, true},
		{"service \"s\" {\n cost = \"much\"\n exec { command = [\"x\"] }\n}", "Invalid value", `"much"`, false},
		{"# " + long + "\nprocess \"p\" {\n", "Unclosed", "{", false},
	} {
		for _, text := range []string{c.text, "\ufeff" + strings.ReplaceAll(c.text, "\n", "\r\n")} {
			v := validate(text)
			if len(v.Problems) != 1 || v.Valid != c.valid || !strings.Contains(v.Problems[0].Summary, c.summary) || piece(text, v.Problems[0].Range) != c.at {
				t.Errorf("want %q at %s, got %+v", c.summary, c.at, v.Problems)
			}
		}
	}

	text := "process \"a\" {}\nprocess \"b\" {\ninput \"x\" {}\nchoose \"x\" {\ncase \"c\" {\nlet \"l\" {value=1}\n}\n}\n}\n"
	v := validate(text)
	if inner := v.Processes[1].Graph.Blocks[0].Bodies[0].Blocks[0]; piece(text, inner.Range) != `let "l" {value=1}` ||
		!strings.Contains(v.Formatted, `      let "l" { value = 1 }`) {
		t.Errorf("%+v", v)
	}
	if deployed := must(n.peer.Processes(t.Context())).Processes; len(deployed) > 0 {
		t.Errorf("a check has deployed %v", deployed)
	}

	// The answer is the same whether or not a file and a variable exist.
	path := filepath.Join(t.TempDir(), "secret")
	text = fmt.Sprintf("service \"s\" {\n http { url = file(%q) }\n}\ntrigger \"t\" {\n process = \"p\"\n files { dir = env(\"OSIRIS_TEST_DIR\") }\n}\n", path)
	before := validate(text)
	t.Setenv("OSIRIS_TEST_DIR", " ")
	if err := os.WriteFile(path, []byte("no URL"), 0o600); err != nil {
		t.Fatal(err)
	}
	if after := validate(text); !before.Valid || !after.Valid {
		t.Errorf("before %+v, after %+v", before.Problems, after.Problems)
	}

	if v := validate(strings.Repeat("nonsense {}\n", maxProblems+7)); len(v.Problems) != maxProblems || v.MoreProblems != 7 {
		t.Errorf("%d problems, and %d more", len(v.Problems), v.MoreProblems)
	}
	_, err := n.peer.Validate(t.Context(), api.File{Text: strings.Repeat(" ", source.MaxSize+1)})
	refusal(t, err, api.CodeTooLarge, "4 MiB")
}
