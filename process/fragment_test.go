package process_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/process"
)

// held names the expressions that are not withheld; in these tests each is input.NAME.
func held(p *plan.Process) string {
	var names []string
	for _, e := range p.Expressions {
		if !e.IsWithheld() {
			names = append(names, strings.TrimPrefix(e.Source, "input."))
		}
	}
	return strings.Join(names, " ")
}

func step(name string, more ...string) string {
	return "step " + name + ` { service = "` + name + `" ; input = input.` + name + " ; " + strings.Join(more, "") + "} ; "
}

func TestFragments(t *testing.T) {
	const (
		undo   = `compensate { service = "u" ; input = input.undo } ; `
		output = "output = input.out"
	)
	type holds struct{ expressions, successors string }
	for name, c := range map[string]struct {
		body string
		want map[string]holds
	}{
		"chain": {
			"timeout = input.t ; " + step("a", undo) + step("b") + step("c") + output,
			map[string]holds{"a": {"undo b", "a b u"}, "b": {"c", "b c"}, "c": {"out", "c"}, "u": {"", "u"}},
		},
		"skipped": {
			step("a") + step("b", "when = input.w ; ") + "let l { value = input.l } ; " + step("c") + step("d"),
			map[string]holds{"a": {"w b l c", "a b c"}},
		},
		"home": {
			step("a") + `wait w { signal = "go" ; timeout = input.w } ; ` + step("b"),
			map[string]holds{"a": {"w", "a"}},
		},
		"choose": {
			step("a") + "choose k { case x { when = input.x ; " + step("b") + "} ; case y { " + step("c") + "} } ; " + step("d"),
			map[string]holds{"a": {"x b c", "a b c"}, "b": {"d", "b d"}},
		},
		"loop": {
			step("a") + "loop l { state = input.s ; while = input.w ; " + step("b") + step("c") + "} ; " + step("d"),
			map[string]holds{"a": {"s b w d", "a b d"}, "b": {"c", "b c"}, "c": {"b w d", "b c d"}},
		},
		"join": {
			step("a") + "parallel f { branch x { " + step("b") + step("c") + output + " } } ; " + step("d"),
			map[string]holds{"a": {"b d", "a b d"}, "b": {"c", "b c"}, "c": {"out", "c"}},
		},
		"gather": {
			step("a") + `gather g { service = "g" ; input = input.g } ; ` + step("b"),
			map[string]holds{"a": {"g b", "a b g"}, "g": {"", "g"}},
		},
		"try": {
			"try t { option x { " + step("a", undo) + step("b") + `} ; option y { on = ["e"] ; ` + step("c") +
				"} ; option z { " + step("d") + "} } ; " + step("e"),
			map[string]holds{"a": {"undo b c d", "a b c d u"}, "u": {"c d", "c d u"}, "c": {"d e", "c d e"}, "d": {"e", "d e"}},
		},
		"failure at a join": {
			"try t { option x { each f { items = input.i ; " + step("a", undo) + "} } ; option y { " + step("b") + "} }",
			map[string]holds{"a": {"undo", "a u"}, "u": {"b", "b u"}},
		},
	} {
		p := mustCompile(t, inProcess(c.body))
		for service, want := range c.want {
			f, err := plan.Decode(wire.Encode(process.Fragment(p, service)))
			if err != nil {
				t.Fatal(err)
			}
			same(t, name+", "+service, holds{held(f), strings.Join(f.Successors(service), " ")}, want)
		}
	}
}

func TestFragmentKeepsTheSkeleton(t *testing.T) {
	p := mustCompile(t, read(t, "testdata/everything.hcl"))
	before := wire.Encode(p)
	f := process.Fragment(p, "halls.book")
	same(t, "fragment", []any{f.Fragment, f.Hash, f.Uses, len(f.Inputs), f.Description, f.Source.Text}, []any{true, p.Hash, p.Uses, 0, "", ""})
	same(t, "services", f.Services(), []string{"cards.charge", "food.cancel", "food.offer", "halls.book", "halls.cancel"})
	same(t, "children", f.Children(), []string{"cook", "invite"})
	same(t, "steps", f.Steps("food.offer", "halls.book", "halls.cancel"), []string{"hall", "offers"})
	if process.Fragment(p, "unused") != nil || process.Fragment(p, "") != nil {
		t.Error("got a fragment for a service that is never called")
	}
	if !bytes.Equal(wire.Encode(p), before) {
		t.Error("the whole definition was changed")
	}
}

func TestMerge(t *testing.T) {
	p := mustCompile(t, inProcess(step("a")+step("b")+step("c")+step("d")))
	a, c := process.Fragment(p, "a"), process.Fragment(p, "c")
	same(t, "union", []string{held(plan.Merge(a, c)), held(plan.Merge(c, a)), held(a)}, []string{"b d", "b d", "b"})
	if plan.Merge(a, p) != p || plan.Merge(p, a) != p || plan.Merge(nil, a) != a || plan.Merge(a, nil) != a {
		t.Error("the whole definition, or the only one, must win")
	}
}
