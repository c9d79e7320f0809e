package model

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const (
	maxDepth = 4
	// many is more undo records than a token carries.
	many = 18
)

// Generate returns the program of a seed. It passes the termination check.
func Generate(seed uint64) *Program {
	g := &generator{Rand: rand.New(rand.NewPCG(seed, 1))}
	g.program = &Program{Script: Script{Seed: seed, Gentle: g.chance(50)}, Signals: map[string]int{}}
	g.risk = pick(g, 0, 40, 120, 300)
	for i := range g.IntN(3) {
		g.process(fmt.Sprint("child", i), 2+g.IntN(5), false)
	}
	g.process("main", 3+g.IntN(22), true)
	return g.program
}

type generator struct {
	*rand.Rand
	program *Program
	risk    int
	names   int
	budget  int // blocks that the process may still get
}

// place is where a block is to stand.
type place struct {
	site    *expression
	results []string // the blocks in sight
	anchors []anchor
	depth   int
	times   int // how often an instance may get here

	assured bool // a pivot may have succeeded, and nothing catches a failure
	pivots  bool // may stand here
	waits   bool // may stand here: the order in which they get their signals is known
	each    bool
	loop    bool
	caught  bool // `error` is in sight
}

// anchor is a step that same_peer_as may name.
type anchor struct {
	name, service string
	site          *expression
}

func (g *generator) chance(percent int) bool { return g.IntN(100) < percent }

func pick[T any](g *generator, from ...T) T { return from[g.IntN(len(from))] }

func (g *generator) newBlock(kind string) *block {
	g.names++
	g.budget--
	return &block{kind: kind, name: fmt.Sprint(kind, g.names), need: -1}
}

func (g *generator) process(name string, size int, main bool) {
	p := &Process{Name: name}
	if g.chance(10) {
		p.Timeout = 1 + g.IntN(8)
	}
	g.budget = size
	p.body, _ = g.sequence(place{site: variable("input").attribute("site"), times: 1, pivots: true, waits: main}, 2+size/4)
	g.program.Processes = append(g.program.Processes, p)
}

// sequence also returns the place at its end.
func (g *generator) sequence(at place, length int) (*sequence, place) {
	s, site := &sequence{}, at.site
	for i := range length {
		at.site = template(site, "/", i)
		b := g.block(&at)
		s.blocks = append(s.blocks, b)
		at.results = append(slices.Clip(at.results), b.name)
	}
	if g.chance(50) {
		s.output = g.record(at)
	}
	return s, at
}

// block notes in at what the blocks after it must know.
func (g *generator) block(at *place) *block {
	makers := []func(*place) *block{g.step, g.step, g.step, g.step, g.step, g.step, g.simple, g.simple}
	if at.depth < maxDepth && g.budget > 0 {
		makers = append(makers, g.parallel, g.parallel, g.each, g.loop, g.choose, g.try, g.try, g.try)
	}
	var when *expression
	if g.chance(15) {
		when = g.condition(*at)
	}
	b := pick(g, makers...)(at)
	if b.when == nil {
		b.when = when
	}
	return b
}

// simple makes a block that has no body and is no service's step, if one may stand there.
func (g *generator) simple(at *place) *block {
	children := len(g.program.Processes) > 0 && at.times < many
	switch kind := pick(g, "let", "sleep", "wait", "fail", "fail", "gather", "start", "child", "child"); {
	case kind == "sleep":
		b := g.newBlock(kind)
		b.set(`duration = "%dms"`, g.IntN(1500/at.times))
		return b
	case kind == "wait" && at.waits:
		return g.wait(*at)
	case kind == "fail" && !at.assured && at.times < many:
		b := g.newBlock(kind)
		if b.code = pick(g, codes...); g.chance(70) {
			b.when = g.condition(*at)
		}
		b.set("code = %q", b.code)
		return b
	case kind == "gather" && !at.assured && at.times < many:
		return g.gather(*at)
	case kind == "start" && children:
		return g.start(*at)
	case kind == "child" && children && !at.assured:
		return g.child(at)
	}
	b := g.newBlock("let")
	b.value = g.record(*at)
	return b
}

func (g *generator) wait(at place) *block {
	b := g.newBlock("wait")
	switch b.signal = b.name; {
	case at.assured || g.chance(50):
	case g.chance(50):
		b.set(`timeout = "1d"`)
	default:
		b.signal = ""
		b.set("signal = \"never\"\ntimeout = \"%dms\"", g.IntN(2000))
		return b
	}
	b.set("signal = %q", b.signal)
	g.program.Signals[b.signal] = at.times
	return b
}

// inside returns the place of a block's body, whose site has one more element.
func (at place) inside(element ...any) place {
	at.depth++
	at.site = template(append([]any{at.site, "/"}, element...)...)
	return at
}

func (g *generator) parallel(at *place) *block {
	b, total := g.newBlock("parallel"), 2+g.IntN(2)
	if at.times <= 3 && g.chance(50) {
		b.need = pick(g, 1, 1, 1, 1, total-1, total-1, total)
		b.set("need = %d", b.need)
	}
	before := *at
	for i := range total {
		in := before.inside("~", i)
		in.pivots, in.waits = false, at.waits && at.times == 1
		body, end := g.sequence(in, 1+g.IntN(2))
		body.name = fmt.Sprint("b", i)
		b.bodies = append(b.bodies, body)
		if b.need < 0 {
			at.anchors = append(slices.Clip(at.anchors), end.anchors[len(before.anchors):]...)
		}
	}
	return b
}

func (g *generator) repeats(at place) int {
	switch {
	case at.times <= 2 && g.chance(30):
		return many + g.IntN(20/at.times)
	case at.times >= many:
		return g.IntN(2)
	}
	return pick(g, 0, 1, 2, 2, 3, 3)
}

// repeated makes the body of an each or a loop. It begins by naming its site, since an inner block
// of the same kind hides the index.
func (g *generator) repeated(in place, count int) []*sequence {
	site := g.newBlock("let")
	site.value, in.site = in.site, variable("step."+site.name)
	in.times, in.pivots = in.times*max(count, 1), false
	if count >= many {
		in.depth = max(in.depth, maxDepth-1)
	}
	body, _ := g.sequence(in, 1+g.IntN(2))
	body.blocks = append([]*block{site}, body.blocks...)
	return []*sequence{body}
}

func (g *generator) each(at *place) *block {
	b, count := g.newBlock("each"), g.repeats(*at)
	var elements []*expression
	members := fields{}
	for i := range count {
		item := literal(map[string]int{"n": i})
		if i < 2 {
			item = g.read(*at)
		}
		elements, members[fmt.Sprint("k", i)] = append(elements, item), item
	}
	b.value = pick(g, tuple(elements...), tuple(elements...), object(members))
	if g.chance(60) {
		b.set("concurrency = %d", pick(g, 1, 2, 5, 100))
	}
	in := at.inside("~", variable("each").attribute("key"))
	in.each, in.waits = true, false
	b.bodies = g.repeated(in, count)
	return b
}

func (g *generator) loop(at *place) *block {
	b := g.newBlock("loop")
	b.value, b.rounds = g.record(*at), g.repeats(*at)
	b.set("while = loop.index < %d", b.rounds)
	if b.rounds > 1 && g.chance(20) {
		b.max = b.rounds - g.IntN(2)
		b.set("max = %d", b.max)
	}
	in := at.inside(variable("loop").attribute("index"))
	in.loop = true
	b.bodies = g.repeated(in, b.rounds)
	return b
}

func (g *generator) choose(at *place) *block {
	b, before, cases := g.newBlock("choose"), *at, 1+g.IntN(3)
	for i := range cases {
		body, end := g.sequence(before.inside(i), 1+g.IntN(2))
		if body.name = fmt.Sprint("c", i); i < cases-1 || g.chance(50) {
			body.when = g.condition(before)
		}
		b.bodies, at.assured = append(b.bodies, body), at.assured || end.assured
	}
	return b
}

func (g *generator) try(at *place) *block {
	b, before, options := g.newBlock("try"), *at, 2+g.IntN(2)
	for i := range options {
		in, last := before.inside(i), i == options-1
		in.assured, in.caught = before.assured && last, before.caught || i > 0
		body, end := g.sequence(in, max(1, 3-i-g.IntN(2)))
		if body.name = fmt.Sprint("o", i); i > 0 && !in.assured && g.chance(35) {
			body.on = []string{pick(g, codes...), pick(g, "timeout", "exit", "unknown")}
		}
		b.bodies, at.assured = append(b.bodies, body), at.assured || end.assured
	}
	return b
}
