package process

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/schedule"
	"github.com/osiris-hdb/osiris/internal/source"
)

const defaultCatchUp = time.Hour

var scheduleSchema = source.Schema{Required: names{"cron"}, Optional: names{"timezone", "input", "overlap", "catch_up"}}

// schedule reads the schedule block of a linked process, if there is one.
func (c *compiler) schedule(p *plan.Process, block *hclsyntax.Block) *plan.Schedule {
	if block == nil {
		return nil
	}
	s := &plan.Schedule{Input: c.scheduleInput(p, block), CatchUp: defaultCatchUp}
	c.check(block, scheduleSchema)
	cron := c.checkedText(block.Body, "cron", func(text string) error {
		_, err := schedule.Parse(text)
		return err
	})
	zone := c.checkedText(block.Body, "timezone", func(name string) error {
		_, err := schedule.Zone(name)
		return err
	})
	overlap := c.checkedText(block.Body, "overlap", checkOverlap)
	c.checkedText(block.Body, "catch_up", func(text string) (err error) {
		s.CatchUp, err = expr.ParseDuration(text)
		return err
	})
	s.Cron, s.Timezone = strings.Join(strings.Fields(cron), " "), cmp.Or(zone, "UTC")
	s.Overlap = cmp.Or(plan.Overlap(overlap), plan.OverlapSkip)
	return s
}

// checkedText reads an optional literal string, and reports what check finds wrong with it.
func (c *compiler) checkedText(body *hclsyntax.Body, name string, check func(string) error) string {
	before := len(c.diags)
	text := c.text(body, name)
	if a := body.Attributes[name]; a != nil && len(c.diags) == before {
		if err := check(text); err != nil {
			c.errorf(a.Expr.Range(), "Invalid "+name, "%s", sentence(expr.New(a.Expr, c.file.Text), err))
		}
	}
	return text
}

func checkOverlap(text string) error {
	known := names{string(plan.OverlapSkip), string(plan.OverlapQueue), string(plan.OverlapAllow)}
	if slices.Contains(known, text) {
		return nil
	}
	return fmt.Errorf(`it must be "skip", "queue" or "allow".%s`, source.DidYouMean(text, known))
}

func (c *compiler) scheduleInput(p *plan.Process, block *hclsyntax.Block) (input json.RawMessage) {
	at := block.TypeRange
	var err error
	if a := block.Body.Attributes["input"]; a != nil {
		if at = a.Expr.Range(); !isConstant(a.Expr) {
			c.errorf(at, "Literal required", `The "input" of a schedule is a literal value, with no references or function calls.`)
			return nil
		}
		e := expr.New(a.Expr, c.file.Text)
		if input, err = e.Eval(&expr.Env{}); err != nil {
			c.errorf(at, "Invalid input", "%s", sentence(e, err))
		}
	}
	if c.diags.HasErrors() { // the types themselves may be at fault
		return nil
	}
	if input, err = p.CheckInput(input); err != nil {
		c.errorf(at, "Invalid input", "The schedule's input does not suit the process: %v", err)
	}
	return input
}
