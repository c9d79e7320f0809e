package flow

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	maxItems           = 1_000_000
	defaultConcurrency = 16
	maxLabel           = 64
)

// Fork is a new join and its branches.
type Fork struct {
	Join  *Join
	Parts []Part
}

// Part is one branch of a fork: first what it starts from, then what came of it.
type Part struct {
	Name    string          `cbor:"1,keyasint,omitempty"` // of the branch or the provider, or the item's key
	At      int             `cbor:"2,keyasint,omitempty"` // the branch's sequence
	Value   json.RawMessage `cbor:"3,keyasint,omitempty"` // the item, and then the result
	Won     bool            `cbor:"4,keyasint,omitempty"`
	Failure *Failure        `cbor:"5,keyasint,omitempty"`
}

func (r *runner) evaluateParallel(b *plan.Block, a *attributes) func() {
	total := len(b.Bodies)
	need := a.int(b.Need, "need", 0, total)
	if need > total {
		a.reject(b.Need, "need is %d, but there are only %d branches", need, total)
	}
	return func() {
		parts := make([]Part, total)
		for i, body := range b.Bodies {
			parts[i] = Part{Name: body.Name, At: body.At}
		}
		r.fork(b, &Join{Shape: shapeBranches, Need: need, Concurrency: total}, parts)
	}
}

func (r *runner) evaluateEach(b *plan.Block, a *attributes) func() {
	items := a.value(b.Items, nil)
	j := &Join{Concurrency: a.int(b.Concurrency, "concurrency", 1, defaultConcurrency)}
	var parts []Part
	if elements, ok := value.Elements(items); ok {
		if len(elements) > maxItems {
			return r.tooManyItems(b, len(elements))
		}
		j.Shape, parts = shapeList, make([]Part, len(elements))
		for i, element := range elements {
			parts[i].Value = element
		}
	} else if members, ok := value.Members(items); ok {
		if len(members) > maxItems {
			return r.tooManyItems(b, len(members))
		}
		j.Shape, parts = shapeMap, byKey(members)
	} else {
		a.reject(b.Items, "items must be a list or a map, not %s", value.Describe(items))
	}
	j.Need = len(parts)
	return func() { r.fork(b, j, parts) }
}

func (r *runner) tooManyItems(b *plan.Block, count int) func() {
	return func() {
		r.fail(&Failure{Code: call.CodeTooLarge, Step: b.Name,
			Message: fmt.Sprintf("%d items are more than the 1,000,000 that an each takes; work in batches", count)})
	}
}

// byKey orders a map's items by key. Of equal keys the last counts, as it does in expressions.
func byKey(members []value.Member) []Part {
	parts := make([]Part, len(members))
	for i, m := range members {
		parts[len(parts)-1-i] = Part{Name: m.Key, Value: m.Value}
	}
	slices.SortStableFunc(parts, func(a, b Part) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(parts, func(a, b Part) bool { return a.Name == b.Name })
}

func (r *runner) fork(b *plan.Block, j *Join, parts []Part) {
	r.open(j, r.setting.Seat, "", len(parts))
	j.Template.Path, j.Template.Values, j.Template.Peers = r.path(b), maps.Clone(r.Values), r.Peers
	j.Template.Phase, j.Template.Root = beginning, b.Bodies[0].At
	if b.Kind == plan.Each {
		delete(j.Template.Values, "each")
	}
	keepLive(j.Template.Values, r.plan, b.At+1, b.End-1)
	r.result.Fork = &Fork{Join: j, Parts: parts}
}

// Gather forks a Gathering token to the providers that it admits. Without any, it fails the token
// and returns nil.
func (t *Token) Gather(seat wire.Seat, providers []call.Provider) *Fork {
	c := t.Call
	var parts []Part
	for _, provider := range providers {
		if c.Placement.Admits(provider) {
			parts = append(parts, Part{Name: provider.Peer})
		}
	}
	j := &Join{Shape: shapeAnswers, Need: len(parts), Concurrency: len(parts), Deadline: c.Deadline}
	if c.Need != nil {
		j.Need = *c.Need
	}
	if len(parts) == 0 && (c.Need == nil || j.Need > 0) {
		t.Fail(call.CodeNoProvider, fmt.Sprintf("no provider of %q is registered that the gather admits", c.Service))
		return nil
	}
	t.open(j, seat, "", len(parts))
	j.Template.Phase, j.Template.Call = Calling, c
	return &Fork{Join: j, Parts: parts}
}

// UndoFork makes a Recalling token wait for the lists of its newest record to be undone.
func (t *Token) UndoFork(seat wire.Seat) *Join {
	record := t.Stashed()
	t.Undo = t.Undo[:len(t.Undo)-1]
	j := &Join{Shape: shapeUndo, Concurrency: record.Concurrency, Failure: t.Failure}
	t.open(j, seat, "u", 0)
	j.Stash = record.Stash
	return j
}

// open makes the token wait at a join. Mark keeps apart the scopes of tokens that only undo, whose
// serials begin anew.
func (t *Token) open(j *Join, seat wire.Seat, mark string, total int) {
	j.Scope = t.Branch + mark + t.nextSerial() + "."
	j.Stash, j.Total, j.Hop = j.Scope, total, t.Hop
	j.Template = &Token{
		Instance: t.Instance, Plan: t.Plan, Join: seat, Pivot: t.Pivot, Step: t.Step, Restarts: t.Restarts, Lineage: t.Lineage,
		Traceparent: t.Traceparent, Undeployed: t.Undeployed, Starter: t.Starter,
	}
	t.Phase, t.Call, t.Last = Joining, nil, nil
}

// Launch returns the token of the join's next part.
func (j *Join) Launch(part Part) *Token {
	index := j.Next
	j.Next++
	j.Forward++
	t := j.branch(strconv.Itoa(index))
	t.Values, t.Peers = maps.Clone(t.Values), maps.Clone(t.Peers)
	label := t.Step + "/" + part.Name
	switch j.Shape {
	case shapeAnswers:
		c := *t.Call
		c.Key, c.Placement, c.Need = t.newKey(), Placement{Peer: part.Name}, nil
		t.Call = &c
		return t
	case shapeBranches:
		t.Root = part.At
	case shapeList:
		label = fmt.Sprintf("%s[%d]", t.Step, index)
		t.setItem(value.Int(index), part.Value)
	case shapeMap:
		label = fmt.Sprintf("%s[%.*q]", t.Step, maxLabel, part.Name)
		t.setItem(value.String(part.Name), part.Value)
	}
	t.At, t.Path = t.Root, append(slices.Clip(t.Path), label)
	return t
}

// LaunchUndo returns a token that undoes one of the join's stored lists.
func (j *Join) LaunchUndo(list []Undo) *Token {
	j.Undone++
	t := j.branch("u" + strconv.Itoa(j.Undone))
	t.Root, t.Values, t.Peers, t.Call = 0, nil, nil, nil
	t.Phase, t.Undo, t.Failure, t.Reported = unwinding, list, j.Failure, true
	return t
}

func (j *Join) branch(name string) *Token {
	j.Running++
	t := *j.Template
	t.Branch, t.Hop = j.Scope+name+"/", j.Hop
	return &t
}

func (t *Token) setItem(key, item json.RawMessage) {
	t.set("each", value.Object(value.Member{Key: "key", Value: key}, value.Member{Key: "value", Value: item}))
}

// Origin splits a branch's name into its parent's, its fork's scope, and its index there.
func Origin(branch string) (parent, scope string, index int) {
	dot := strings.LastIndexByte(branch, '.')
	index, _ = strconv.Atoi(branch[dot+1 : len(branch)-1])
	return branch[:strings.LastIndexByte(branch[:dot], '/')+1], branch[:dot+1], index
}

// Scopes yields every scope that holds a branch, outermost first.
func Scopes(branch string) func(yield func(string) bool) {
	return func(yield func(string) bool) {
		for end := 0; end <= len(branch); end++ {
			if (end == 0 || branch[end-1] == '.') && !yield(branch[:end]) {
				return
			}
		}
	}
}
