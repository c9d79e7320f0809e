package flow

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/value"
)

// Placement says which providers may run a call, and which are best.
type Placement struct {
	Where  *expr.Expr                 `cbor:"1,keyasint,omitempty"`
	Values map[string]json.RawMessage `cbor:"2,keyasint,omitempty"` // what Where reads
	Prefer string                     `cbor:"3,keyasint,omitempty"`
	Peer   string                     `cbor:"4,keyasint,omitempty"` // only this one
	Near   string                     `cbor:"5,keyasint,omitempty"` // this one, if it is available
}

func (r *runner) placement(b *plan.Block, a *attributes) Placement {
	p := Placement{Where: b.Where, Prefer: a.string(b.Prefer, ""), Peer: r.Peers[b.SamePeerAs]}
	if b.Prefer != nil && !slices.Contains([]string{"load", "cost", "latency"}, p.Prefer) {
		a.reject(b.Prefer, `prefer must be "load", "cost" or "latency", not %q`, p.Prefer)
	}
	if b.Where == nil || a.err != nil {
		return p
	}
	if b.Where.IsWithheld() {
		a.err = expr.ErrWithheld
		return p
	}
	uses := map[string][]plan.Use{}
	for _, ref := range b.Where.Refs() {
		uses[ref.Name] = append(uses[ref.Name], plan.Use{Field: ref.Field})
	}
	delete(uses, "provider")
	p.Values = map[string]json.RawMessage{}
	for name := range uses {
		v, _ := r.lookup(name)
		p.Values[name] = project(v, uses[name])
	}
	return p
}

// Admits reports whether a provider may run the call. A `where` that cannot be evaluated is false.
func (p *Placement) Admits(provider call.Provider) bool {
	if p.Peer != "" && p.Peer != provider.Peer {
		return false
	}
	if p.Where == nil {
		return true
	}
	admitted, err := p.Where.Bool(&expr.Env{Lookup: func(name string) (json.RawMessage, bool) {
		if name == "provider" {
			return describe(provider), true
		}
		return orNull(p.Values[name]), true
	}})
	return err == nil && admitted
}

// Rank orders the providers that a call admits, lowest first: those not yet tried, and among them
// the one that it would be near.
func (c *Call) Rank(peer string) (rank int) {
	if slices.Contains(c.Tried, peer) {
		rank += 2
	}
	if c.Placement.Near != peer {
		rank++
	}
	return rank
}

func describe(provider call.Provider) json.RawMessage {
	var labels []value.Member
	for _, key := range slices.Sorted(maps.Keys(provider.Labels)) {
		labels = append(labels, value.Member{Key: key, Value: value.String(provider.Labels[key])})
	}
	return value.Object(
		value.Member{Key: "name", Value: value.String(provider.Peer)},
		value.Member{Key: "labels", Value: value.Object(labels...)},
		value.Member{Key: "cost", Value: strconv.AppendFloat(nil, provider.Cost, 'f', -1, 64)},
	)
}
