package trial

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Result is the verdict on one test.
type Result struct {
	Name     string   `json:"name"`
	Process  string   `json:"process"`
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Passed   bool     `json:"passed"`
	Failures []string `json:"failures"` // each of one or more lines
	Elapsed  float64  `json:"elapsed"`  // seconds of virtual time

	Exploration *Exploration  `json:"exploration,omitempty"`
	Took        time.Duration `json:"-"` // real time, which is for the caller to measure
}

// Run runs the test and checks its expectations.
func (t *Test) Run() Result {
	r := t.play(t.mocks, fault{})
	failures := r.judge()
	return Result{
		Name: t.Name, Process: t.process.Name, File: t.at.Filename, Line: t.at.Start.Line,
		Passed: len(failures) == 0, Failures: failures, Elapsed: r.elapsed().Seconds(),
	}
}

func (r *run) judge() []string {
	inst, want := r.instance(), r.test.expect
	if r.trouble != "" {
		return []string{r.trouble}
	}
	failures := append([]string{}, r.refused...)
	for _, e := range r.events {
		failures = append(failures, e.missed())
	}
	if inst.Status != want.status && (want.status != "" || inst.Failure == nil) {
		failures = append(failures, r.wrongStatus(inst))
	} else if want.output != nil && value.Digest(want.output) != value.Digest(orNull(inst.Output)) {
		failures = append(failures, "The output differs:\n"+diffValues(want.output, orNull(inst.Output)))
	} else if got := errorOf(inst); want.error != nil && (inst.Failure == nil || !want.error.matches(got)) {
		failures = append(failures, "The error differs:\n"+diffValues(want.error.over(got), got))
	}
	if want.calls != nil && !matchAll(want.calls, r.attempts) {
		failures = append(failures, "The calls differ:\n"+diffCalls(want.calls, r.attempts))
	}
	if len(failures) == 0 { // else assertions would mostly stumble over a missing output
		failures = append(failures, r.checkAssertions(inst)...)
	}
	return failures
}

func (r *run) wrongStatus(inst *engine.Instance) string {
	text := fmt.Sprintf("The status is %s, not %s.", inst.Status, r.test.expect.status)
	if r.test.expect.status == "" {
		text = fmt.Sprintf("The status is %s, but an error is expected.", inst.Status)
	}
	if f := inst.Failure; f != nil {
		text += "\n" + describeFailure(&api.Failure{Code: f.Code, Message: f.Message, Step: f.Step})
	}
	if inst.Status == api.Running || inst.Status == api.Compensating {
		text += " The instance waits for ever, since nothing more is due." + r.whereabouts()
	}
	return text
}

// describeFailure puts an error on one line.
func describeFailure(f *api.Failure) string {
	text := f.Code
	if f.Step != "" {
		text += " in " + f.Step
	}
	if f.Message != "" {
		text += ": " + f.Message
	}
	return text
}

// whereabouts gives a line for each of the first few places where the instance is.
func (r *run) whereabouts() string {
	const most = 5
	var out strings.Builder
	holdings := r.holdings()
	for _, h := range holdings[:min(len(holdings), most)] {
		fmt.Fprintf(&out, "\nIt is in %s: %s", h.Step, h.Reason)
	}
	return out.String()
}

func (r *run) checkAssertions(inst *engine.Instance) (failures []string) {
	if len(r.test.asserts) == 0 {
		return nil
	}
	calls := make([]json.RawMessage, len(r.attempts))
	for i, a := range r.attempts {
		calls[i] = a.json()
	}
	variables := map[string]json.RawMessage{
		"input": inst.Input, "status": value.String(inst.Status), "output": orNull(inst.Output), "error": errorOf(inst),
		"calls": value.List(calls...), "elapsed": seconds(r.elapsed()),
	}
	env := &expr.Env{Lookup: func(name string) (json.RawMessage, bool) { return variables[name], true }}
	for _, a := range r.test.asserts {
		if failure := a.check(env, variables); failure != "" {
			failures = append(failures, failure)
		}
	}
	return failures
}

func (a assertion) check(env *expr.Env, variables map[string]json.RawMessage) string {
	holds, err := a.condition.Bool(env)
	if holds && err == nil {
		return ""
	}
	message := a.condition.Source
	if err == nil {
		message, err = evaluate(a.message, env, (*expr.Expr).String, message)
	}
	if err != nil {
		message = err.Error()
	}
	var read []string
	for _, ref := range a.condition.Refs() {
		read = append(read, fmt.Sprintf("\n%s is %s", ref.Name, brief(variables[ref.Name])))
	}
	return fmt.Sprintf("The assertion at %s fails: %s%s", source.Position(a.at), message, strings.Join(distinct(read), ""))
}

func errorOf(inst *engine.Instance) json.RawMessage {
	f := inst.Failure
	if f == nil {
		return value.Null
	}
	return object("code", value.String(f.Code), "message", value.String(f.Message), "step", value.String(f.Step))
}

func orNull(v json.RawMessage) json.RawMessage {
	if len(v) == 0 {
		return value.Null
	}
	return v
}
