// Package graph describes the shape of a process, and draws that as a flow chart. The console draws
// the same description.
package graph

import (
	"slices"
	"strings"
	"unicode"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// Of returns the shape of a whole definition, without ranges.
func Of(p *plan.Process) api.Graph {
	return api.Graph{
		Name:    p.Name,
		Details: present(labelled("reads", short(p.Reads)), labelled("writes", short(p.Writes))),
		Blocks:  blocks(p.Body),
	}
}

func blocks(s *plan.Sequence) []api.GraphBlock {
	all := make([]api.GraphBlock, len(s.Blocks))
	for i, b := range s.Blocks {
		all[i] = api.GraphBlock{
			Kind: string(b.Kind), Name: b.Name, Service: b.Service, Process: b.Process, Pivot: b.Pivot,
			When: short(b.When), Need: short(b.Need), Details: details(b),
		}
		if undo := b.Compensate; undo != nil {
			all[i].Compensate = &api.GraphCompensate{Service: undo.Service, When: short(undo.When)}
		}
		for _, body := range b.Bodies {
			all[i].Bodies = append(all[i].Bodies, api.GraphBody{Name: body.Name, When: short(body.When), On: body.On, Blocks: blocks(body)})
		}
	}
	return all
}

func details(b *plan.Block) []string {
	lines := []string{labelled("signal", b.Signal)}
	if b.Kind == plan.Wait {
		lines = append(lines, labelled("timeout", short(b.Timeout)))
	}
	if b.Retry != nil && b.Retry.Forever {
		lines = append(lines, "retries for ever")
	}
	return present(append(lines,
		labelled("items", short(b.Items)), labelled("while", short(b.While)), labelled("for", short(b.Duration)),
		labelled("until", short(b.Until)), labelled("code", short(b.Code)),
		labelled("reads", short(b.Reads)), labelled("writes", short(b.Writes)))...)
}

const maxExpression = 48 // characters

// short returns the beginning of an expression, or "" if it is not set.
func short(e *expr.Expr) string {
	if e == nil {
		return ""
	}
	text := []rune(oneLine(e.Source))
	if len(text) > maxExpression {
		text = append(text[:maxExpression-3], '.', '.', '.')
	}
	return string(text)
}

// labelled puts a word before a text, unless that is empty.
func labelled(word, text string) string {
	if text == "" {
		return ""
	}
	return word + " " + text
}

func present(lines ...string) []string {
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
}
