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

	NoValues bool `cbor:"9,keyasint,omitempty"`
}

type listAnswer struct {
	Instances []*engine.Instance `cbor:"1,keyasint,omitempty"` // newest first
	More      bool               `cbor:"2,keyasint,omitempty"`
}

func (p *peer) serveList(ctx context.Context, s *hosted, r listRequest) (answer listAnswer, err error) {
	filter := engine.Filter{
		Process: r.Process, Status: r.Status, Key: r.Key, Trigger: r.Trigger, Prefix: r.Prefix, Before: r.Before, Active: r.Active,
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
	page := p.page(ctx, listRequest{
		Process: f.Process, Status: f.Status, Key: f.Key, Prefix: strings.ToLower(f.Prefix), Active: f.Active,
		Limit: cmp.Or(f.Limit, defaultPage), Before: f.After, Trigger: f.Trigger, NoValues: f.NoValues,
	})
	if f.Waiting {
		p.explain(ctx, page.Instances)
	}
	return page, ctx.Err()
}

// page merges the seats' parts of one page of a listing.
func (p *peer) page(ctx context.Context, request listRequest) api.Instances {
	answers, silent := survey[listAnswer](ctx, p, queryList, request, nil)
	var merged []*engine.Instance
	floor := "" // below it, some peer has instances that it has not sent
	for _, answer := range answers {
		merged = append(merged, answer.Instances...)
		if answer.More {
			floor = max(floor, answer.Instances[len(answer.Instances)-1].ID)
		}
	}
	slices.SortFunc(merged, func(a, b *engine.Instance) int { return strings.Compare(b.ID, a.ID) })
	merged = slices.CompactFunc(merged, func(a, b *engine.Instance) bool { return a.ID == b.ID }) // from its sponsor, too
	page := api.Instances{Instances: []api.Instance{}, Unreachable: silent}
	for _, instance := range merged {
		if len(page.Instances) < request.Limit && instance.ID >= floor {
			page.Instances = append(page.Instances, p.present(instance))
		}
	}
	if n := len(page.Instances); floor != "" || n < len(merged) {
		page.Next = page.Instances[n-1].ID
	}
	return page
}
