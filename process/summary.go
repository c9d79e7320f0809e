package process

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// hash digests a definition that has no Hash and no Uses yet, without its layout and positions.
func hash(p *plan.Process) string {
	canonical := map[*expr.Expr]*expr.Expr{} // steps share their defaults
	meaning := p.Rewrite(func(_ int, e *expr.Expr) *expr.Expr {
		if canonical[e] == nil {
			canonical[e] = &expr.Expr{Source: e.Canonical()}
		}
		return canonical[e]
	})
	meaning.Inputs = slices.Clone(p.Inputs)
	for i, input := range p.Inputs {
		meaning.Inputs[i].Type = (&expr.Expr{Source: input.Type}).Canonical()
	}
	sum := sha256.Sum256(wire.Encode(meaning))
	return hex.EncodeToString(sum[:16])
}

func uses(p *plan.Process) map[string][]plan.Use {
	type read struct {
		name string
		plan.Use
	}
	all, seen := map[string][]plan.Use{}, map[read]bool{}
	for at, e := range p.Expressions {
		for _, ref := range e.Refs() {
			r := read{ref.Name, plan.Use{At: at, Field: ref.Field}}
			if r.name != "instance" && r.name != "provider" && !seen[r] {
				all[r.name], seen[r] = append(all[r.name], r.Use), true
			}
		}
	}
	return all
}
