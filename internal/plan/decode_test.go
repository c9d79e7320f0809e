package plan

import (
	"testing"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func oneStep() *Process {
	step := &Block{Kind: Step, Name: "a", At: 2, End: 3, Service: "s", When: expr.Withheld(), Retry: &Retry{}}
	return &Process{Name: "p", Hash: "h", Body: &Sequence{At: 1, End: 4, Blocks: []*Block{step}}}
}

func TestDecodeKeepsEmptyParts(t *testing.T) {
	p, err := Decode(wire.Encode(oneStep()))
	if err != nil {
		t.Fatal(err)
	}
	if b := p.Block(2); !b.When.IsWithheld() || b.Retry == nil || b.Input != nil || b.Parent != p.Body {
		t.Errorf("got %+v", b)
	}
}

func TestDecodeRefusesDamage(t *testing.T) {
	for name, damage := range map[string]func(*Process){
		"no hash":      func(p *Process) { p.Hash = "" },
		"no body":      func(p *Process) { p.Body = nil },
		"nil block":    func(p *Process) { p.Body.Blocks[0] = nil },
		"unknown kind": func(p *Process) { p.Body.Blocks[0].Kind = "goto" },
		"no options":   func(p *Process) { p.Body.Blocks[0].Kind = Try },
		"places":       func(p *Process) { p.Body.End = 3 },
	} {
		p := oneStep()
		damage(p)
		if _, err := Decode(wire.Encode(p)); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}
