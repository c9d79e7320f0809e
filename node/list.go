package node

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
)

const (
	defaultPage = 100
	// pageBytes ends a peer's part of a page early if its values are large.
	pageBytes = 8 << 20
)

type listRequest struct {
	Process string `cbor:"1,keyasint,omitempty"`
	Status  string `cbor:"2,keyasint,omitempty"`
	Key     string `cbor:"3,keyasint,omitempty"`
	Prefix  string `cbor:"4,keyasint,omitempty"`
	Active  bool   `cbor:"5,keyasint,omitempty"`
	Limit   int    `cbor:"6,keyasint"`
	Before  string `cbor:"7,keyasint,omitempty"`
	Trigger string `cbor:"8,keyasint,omitempty"`

	NoValues bool   `cbor:"9,keyasint,omitempty"`
	Oldest   bool   `cbor:"10,keyasint,omitempty"`
	After    string `cbor:"11,keyasint,omitempty"`
}

type listAnswer struct {
	Instances []*engine.Instance `cbor:"1,keyasint,omitempty"` // in the order asked for
	More      bool               `cbor:"2,keyasint,omitempty"`
}

func (p *peer) serveList(ctx context.Context, s *hosted, r listRequest) (answer listAnswer, err error) {
	filter := engine.Filter{
		Process: r.Process, Status: r.Status, Key: r.Key, Trigger: r.Trigger, Prefix: r.Prefix, Before: r.Before, Active: r.Active,
		After: r.After, Oldest: r.Oldest,
	}
	size := 0
	err = p.view(ctx, s.seat, func(store kv.Reader) {
		for instance := range engine.Select(store, filter) {
			if answer.More = len(answer.Instances) == r.Limit || size > pageBytes; answer.More {
				return
			}
			if r.NoValues {
				instance.Input, instance.Output, instance.Pending = nil, nil, nil
			}
			answer.Instances = append(answer.Instances, instance)
			size += len(instance.Input) + len(instance.Output)
		}
	})
	return answer, err
}

func (p *peer) Instances(ctx context.Context, f api.Filter) (api.Instances, error) {
	if f.After != "" && ident.Home(f.After) == 0 {
		return api.Instances{}, api.Errorf(api.CodeInvalid, "after must be the `next` of an earlier page, not %.64q", f.After)
	}
	request := listRequest{
		Process: f.Process, Status: f.Status, Key: f.Key, Prefix: strings.ToLower(f.Prefix), Active: f.Active,
		Limit: cmp.Or(f.Limit, defaultPage), Before: f.After, Trigger: f.Trigger, NoValues: f.NoValues,
	}
	if f.Oldest {
		request.Oldest, request.After, request.Before = true, f.After, ""
	}
	page := p.page(ctx, request)
	if f.Waiting {
		p.explain(ctx, page.Instances)
	}
	return page, ctx.Err()
}

// page merges the seats' parts of one page of a listing.
func (p *peer) page(ctx context.Context, request listRequest) api.Instances {
	answers, silent := survey[listAnswer](ctx, p, queryList, request, nil)
	var merged []*engine.Instance
	order := engine.Filter{Oldest: request.Oldest}.Compare
	horizon := "" // past it, some peer has instances that it has not sent
	for _, answer := range answers {
		merged = append(merged, answer.Instances...)
		if !answer.More {
			continue
		}
		if last := answer.Instances[len(answer.Instances)-1].ID; horizon == "" || order(last, horizon) < 0 {
			horizon = last
		}
	}
	slices.SortFunc(merged, func(a, b *engine.Instance) int { return order(a.ID, b.ID) })
	merged = slices.CompactFunc(merged, func(a, b *engine.Instance) bool { return a.ID == b.ID }) // from its sponsor, too
	page := api.Instances{Instances: []api.Instance{}, Unreachable: silent}
	for _, instance := range merged {
		if len(page.Instances) < request.Limit && (horizon == "" || order(instance.ID, horizon) <= 0) {
			page.Instances = append(page.Instances, p.present(instance))
		}
	}
	if n := len(page.Instances); horizon != "" || n < len(merged) {
		page.Next = page.Instances[n-1].ID
	}
	return page
}
