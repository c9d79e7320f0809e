package spread

import (
	"fmt"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
)

func TestServices(t *testing.T) {
	type blocks = []*plan.Block
	for _, c := range []struct {
		name, services string
		blocks         blocks
		peers          int
		want           string
	}{
		{"in the order of the steps", "z y x idle", blocks{{Service: "x"}, {}, {Service: "y"}, {Service: "z"}}, 3, "[[x idle] [y] [z]]"},
		{"away from neighbours", "x y z", blocks{{Service: "x"}, {Service: "y"}, {Service: "x"}, {Service: "z"}}, 2, "[[x] [y z]]"},
		{"only what the files define", "x", blocks{{Service: "missing"}, {Service: "x"}}, 1, "[[x]]"},
		{"gather", "x", blocks{{Kind: plan.Gather, Service: "x"}}, 2, "[[x] [x]]"},
		{"where", "x", blocks{{Service: "x", Where: &expr.Expr{}}}, 2, "[[x] [x]]"},
		{"pinned, with its undo", "x y undo",
			blocks{{Service: "x"}, {Service: "y", SamePeerAs: "s", Compensate: &plan.Compensate{Service: "undo"}}}, 2, "[[x y undo] [y undo]]"},
		{"pinned undo", "x undo", blocks{{Service: "x", Compensate: &plan.Compensate{Service: "undo", SamePeerAs: "s"}}}, 2, "[[x undo] [undo]]"},
	} {
		process := &plan.Process{Body: &plan.Sequence{Blocks: c.blocks}}
		if got := fmt.Sprint(Services(strings.Fields(c.services), []*plan.Process{process}, c.peers)); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
