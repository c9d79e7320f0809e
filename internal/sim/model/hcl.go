package model

import (
	"fmt"
	"strings"
)

var (
	armKeywords     = map[string]string{"parallel": "branch", "choose": "case", "try": "option"}
	valueAttributes = map[string]string{"step": "input", "start": "input", "gather": "input", "let": "value", "each": "items", "loop": "state"}
)

// HCL returns the program's source.
func (p *Program) HCL() string {
	var w writer
	for _, process := range p.Processes {
		w.nest("process", process.Name, func() {
			if process.Timeout > 0 {
				w.line(`timeout = "%ds"`, process.Timeout)
			}
			w.sequence(process.body)
		})
	}
	return w.String()
}

type writer struct {
	strings.Builder
	depth int
}

func (w *writer) line(format string, args ...any) {
	fmt.Fprintf(w, strings.Repeat("  ", w.depth)+format+"\n", args...)
}

func (w *writer) nest(keyword, name string, body func()) {
	w.line("%s %q {", keyword, name)
	w.depth++
	body()
	w.depth--
	w.line("}")
}

func (w *writer) attribute(name string, e *expression) {
	if e != nil {
		w.line("%s = %s", name, e.source)
	}
}

func (w *writer) sequence(s *sequence) {
	w.attribute("when", s.when)
	if s.on != nil {
		w.attribute("on", literal(s.on))
	}
	for _, b := range s.blocks {
		w.nest(b.kind, b.name, func() { w.block(b) })
	}
	w.attribute("output", s.output)
}

func (w *writer) block(b *block) {
	w.attribute("when", b.when)
	w.attribute(valueAttributes[b.kind], b.value)
	for _, setting := range b.settings {
		for line := range strings.SplitSeq(setting, "\n") {
			w.line("%s", line)
		}
	}
	for _, body := range b.bodies {
		if keyword := armKeywords[b.kind]; keyword != "" {
			w.nest(keyword, body.name, func() { w.sequence(body) })
		} else {
			w.sequence(body)
		}
	}
}

func (b *block) set(format string, args ...any) {
	b.settings = append(b.settings, fmt.Sprintf(format, args...))
}
