package model

import (
	"slices"
	"strings"
	"time"
)

// GatherTimeout outlasts all faults, so that only the script decides who is missing.
const GatherTimeout = 3 * time.Minute

func (g *generator) step(at *place) *block {
	b := g.newBlock("step")
	input := fields{"site": at.site, "data": g.data(*at)}
	g.provider(b, input, at)
	g.retries(b, input, *at)
	g.recovery(b, input, at)
	return b
}

// provider picks a step's service, and narrows down who may run it.
func (g *generator) provider(b *block, input fields, at *place) {
	switch b.service = pick(g, Steps...); {
	case len(at.anchors) > 0 && g.chance(25):
		a := pick(g, at.anchors...)
		b.service, input["with"] = a.service, a.site
		b.set("same_peer_as = %q", a.name)
	case g.chance(10):
		input["gold"] = literal(true)
		b.set(`where = provider.labels.tier == "gold" && %s >= 0`, g.number(*at).source)
	case !at.assured && at.times < many && g.chance(3):
		b.service = Nobody
		b.set(`provider_timeout = "700ms"`)
	default:
		at.anchors = append(slices.Clip(at.anchors), anchor{b.name, b.service, at.site})
	}
	b.set("service = %q", b.service)
	if g.chance(10) {
		b.set("prefer = %q", pick(g, "cost", "latency"))
	}
}

func (g *generator) retries(b *block, input fields, at place) {
	risk, flaky := g.risk/at.times, g.risk/at.times
	if g.chance(20) {
		b.set(`timeout = "2s"`)
	}
	switch b.attempts = 1; {
	case at.assured || b.service != Nobody && g.chance(10):
		if b.attempts, flaky = 0, 200; g.program.Script.Gentle {
			risk = 0
		}
		b.set("retry {\n  forever = true\n  backoff = \"40ms\"\n}")
	case g.chance(15):
		b.attempts, flaky = 3, 3*flaky
		b.set("retry {}")
	case g.chance(20):
		b.attempts, flaky = 2+g.IntN(3), 3*flaky
		b.set("retry {\n  attempts = %d\n  backoff = \"30ms\"\n  max_backoff = \"50ms\"\n}", b.attempts)
	}
	if !at.assured && at.times < many && g.chance(15) {
		input["once"] = literal(true)
		b.set("at_most_once = true")
	}
	input["risk"], input["flaky"] = literal(risk), literal(flaky)
}

// recovery makes a step a pivot, gives it a compensation or does neither, and completes its input.
func (g *generator) recovery(b *block, input fields, at *place) {
	var compensate []string
	switch {
	case at.pivots && g.chance(12):
		input["pivot"], at.assured = literal(true), true
		b.set("pivot = true")
	case g.chance(75):
		// A compensation keeps the `where` and `same_peer_as` of its step, which must find it a provider.
		service := pick(g, Undo, Undo, pick(g, Steps...))
		if input["with"] != nil {
			service = b.service
		}
		compensate, input["undo"] = []string{"service = " + literal(service).source}, literal(true)
		if g.chance(15) {
			input["undo"] = g.condition(*at)
			compensate = append(compensate, "when = "+input["undo"].source)
		}
	}
	if b.value = object(input); compensate == nil {
		return
	}
	if b.process == "" && g.chance(50) {
		output := object(fields{"n": variable("step." + b.name).attribute("n")})
		compensate = append(compensate, "input = "+object(fields{"input": b.value, "output": output}).source)
	}
	b.set("compensate {\n  %s\n}", strings.Join(compensate, "\n  "))
}

func (g *generator) child(at *place) *block {
	b, input := g.processCall("step", *at)
	g.recovery(b, input, at)
	return b
}

func (g *generator) start(at place) *block {
	b, input := g.processCall("start", at)
	input["site"] = at.site.apply(`replace(%s, "/", ":")`, func(site any) any { return strings.ReplaceAll(site.(string), "/", ":") })
	b.value = object(input)
	return b
}

func (g *generator) processCall(kind string, at place) (*block, fields) {
	b := g.newBlock(kind)
	b.process = pick(g, g.program.Processes...).Name
	b.set("process = %q", b.process)
	return b, fields{"site": at.site, "n": g.number(at), "data": g.data(at)}
}

func (g *generator) gather(at place) *block {
	b := g.newBlock("gather")
	b.value = object(fields{"site": at.site, "data": g.data(at)})
	b.set("service = %q\ntimeout = %q", Census, GatherTimeout)
	if g.chance(60) {
		b.need = g.IntN(3)
		b.set("need = %d", b.need)
	}
	return b
}

// source returns something in sight that may be an object with "n" and "pad".
func (g *generator) source(at place) *expression {
	sources := []*expression{variable("input")}
	for _, name := range at.results {
		sources = append(sources, variable("step."+name), variable("step."+name))
	}
	if at.each {
		sources = append(sources, variable("each").attribute("value"))
	}
	return pick(g, sources...)
}

func (g *generator) number(at place) *expression {
	switch {
	case at.times < many && g.chance(1): // enough work that the engine lets others have a turn
		return &expression{"length(range(21000))", literal(21000).eval}
	case at.loop && g.chance(20):
		return variable("loop").attribute("index")
	case at.loop && g.chance(25): // never all of the state, which would double in each round
		return variable("loop").attribute("state").attribute("n").or(0)
	}
	return g.source(at).attribute("n").or(0)
}

func (g *generator) condition(at place) *expression {
	return g.number(at).apply("%s %% 3 != 1", func(n any) any { return int(n.(float64))%3 != 1 })
}

func (g *generator) read(at place) *expression {
	switch roll := g.IntN(100); {
	case at.caught && g.chance(30):
		return variable("error").attribute(pick(g, "code", "step"))
	case roll < 25:
		return g.source(at)
	case roll < 45:
		return g.source(at).attribute("pad").or(nil)
	case roll < 47:
		return g.source(at).attribute("n") // which may fail
	}
	return g.number(at)
}

func (g *generator) data(at place) *expression {
	reads := make([]*expression, g.IntN(3))
	for i := range reads {
		reads[i] = g.read(at)
	}
	return tuple(reads...)
}

func (g *generator) record(at place) *expression {
	return object(fields{"n": g.number(at), "data": g.data(at)})
}
