package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	previewPage = 5000
	// bulkConcurrency is how many requests one home has at a time, and so how many can share a commit.
	bulkConcurrency = 250
	// silenceMemory is how long bulk requests pass over a home that gave no answer. Each new try may take seconds.
	silenceMemory = 3 * time.Second
)

// PreviewCancel orders the newest first: they are last in their queues, so none gets its turn because
// another was cancelled. It leaves children to their parents, for whom a cancelled child is a failure to handle.
func (p *peer) PreviewCancel(ctx context.Context, selector api.Selector) (api.Preview, error) {
	return p.preview(ctx, selector, true)
}

// PreviewRetry orders the oldest first.
func (p *peer) PreviewRetry(ctx context.Context, selector api.Selector) (api.Preview, error) {
	selector.Status = api.Stuck
	preview, err := p.preview(ctx, selector, false)
	slices.Reverse(preview.IDs)
	return preview, err
}

func (p *peer) preview(ctx context.Context, s api.Selector, leaveChildren bool) (preview api.Preview, err error) {
	request := listRequest{Process: s.Process, Status: s.Status, Trigger: s.Trigger, Active: true, Limit: previewPage, NoValues: true}
	if s.OlderThan > 0 {
		request.Before = ident.Floor(time.UnixMilli(max(0, time.Now().Add(-s.OlderThan).UnixMilli())))
	}
	parents := map[string]string{}
	for preview.More = true; preview.More && len(preview.IDs) < api.MaxPreview; {
		request.Limit = min(request.Limit, api.MaxPreview-len(preview.IDs))
		page := p.page(ctx, request)
		if ctx.Err() != nil {
			return api.Preview{}, ctx.Err()
		}
		for _, instance := range page.Instances {
			preview.IDs = append(preview.IDs, instance.ID)
			if leaveChildren && instance.Parent != "" {
				parents[instance.ID] = instance.Parent
			}
		}
		preview.Unreachable = union(preview.Unreachable, page.Unreachable...)
		request.Before, preview.More = page.Next, page.Next != ""
	}
	if len(parents) > 0 {
		selected := slices.Sorted(slices.Values(preview.IDs))
		preview.IDs = slices.DeleteFunc(preview.IDs, func(id string) bool {
			_, found := slices.BinarySearch(selected, parents[id])
			return found
		})
		preview.Children = len(selected) - len(preview.IDs)
	}
	preview.Count, preview.Sample = len(preview.IDs), p.sample(ctx, preview.IDs)
	return preview, ctx.Err()
}

// sample returns the first few instances without their values. One whose home has fallen silent is left out.
func (p *peer) sample(ctx context.Context, ids []string) []api.Instance {
	sample := make([]api.Instance, min(len(ids), api.SampleSize))
	var asking sync.WaitGroup
	for i := range sample {
		asking.Go(func() {
			sample[i], _ = p.find(ctx, ids[i], 0)
			sample[i].Input, sample[i].Output, sample[i].Event = nil, nil, nil
		})
	}
	asking.Wait()
	sample = slices.DeleteFunc(sample, func(instance api.Instance) bool { return instance.ID == "" })
	p.explain(ctx, sample)
	return sample
}

func (p *peer) CancelMany(ctx context.Context, r api.BulkCancel) (api.Tally, error) {
	return p.controlMany(ctx, queryCancel, r.IDs, homeRequest{Force: r.Force, Status: r.Status})
}

func (p *peer) RetryMany(ctx context.Context, r api.BulkRetry) (api.Tally, error) {
	return p.controlMany(ctx, queryRetry, r.IDs, homeRequest{Skip: r.Skip, Value: r.Output})
}

func (p *peer) controlMany(ctx context.Context, query string, ids []string, request homeRequest) (api.Tally, error) {
	homes, err := byHome(ids)
	if err != nil {
		return api.Tally{}, err
	}
	var (
		mu     sync.Mutex
		tally  api.Tally
		asking sync.WaitGroup
	)
	for home, ids := range homes {
		asking.Go(func() {
			p.controlAtHome(ctx, query, ids, request, func(id string, receipt api.Receipt, err error) {
				mu.Lock()
				defer mu.Unlock()
				count(&tally, id, receipt, err)
				if refusedAs(err, api.CodeUnavailable) {
					tally.Unreachable = union(tally.Unreachable, p.hostName(home))
				}
			})
		})
	}
	asking.Wait()
	return tally, ctx.Err()
}

// silences holds when each home last failed to answer a bulk request.
type silences struct{ at sync.Map }

func (s *silences) note(home wire.Seat) { s.at.Store(home, time.Now()) }

func (s *silences) recent(home wire.Seat) bool {
	at, ok := s.at.Load(home)
	return ok && time.Since(at.(time.Time)) < silenceMemory
}

func (p *peer) controlAtHome(ctx context.Context, query string, ids []string, request homeRequest, report func(string, api.Receipt, error)) {
	var asking errgroup.Group
	home := ident.Home(ids[0])
	// Each request in flight holds its own copy of the value.
	asking.SetLimit(max(1, min(bulkConcurrency, pageBytes/(len(request.Value)+1))))
	for _, id := range ids {
		asking.Go(func() error {
			if p.silences.recent(home) || ctx.Err() != nil {
				report(id, api.Receipt{}, api.Errorf(api.CodeUnavailable, "not tried, since its home, the peer %s, is out of reach", p.hostName(home)))
				return nil
			}
			one := request
			one.ID = id
			receipt, err := p.control(ctx, query, one)
			if refusedAs(err, api.CodeUnavailable) {
				p.silences.note(home)
			}
			report(id, receipt, err)
			return nil
		})
	}
	_ = asking.Wait() // errors are reported
}

func byHome(ids []string) (map[wire.Seat][]string, error) {
	homes, seen := map[wire.Seat][]string{}, map[string]bool{}
	for _, id := range ids {
		home := ident.Home(id)
		if home == 0 {
			return nil, api.Errorf(api.CodeInvalid, "%.64q is not a whole instance id; give the ids of a preview", id)
		}
		if !seen[id] { // a second retry could skip a second step
			seen[id], homes[home] = true, append(homes[home], id)
		}
	}
	return homes, nil
}

func count(tally *api.Tally, id string, receipt api.Receipt, err error) {
	switch {
	case refusedAs(err, api.CodeConflict): // it is no longer stuck
		tally.Unchanged++
		tally.Reasons = append(tally.Reasons, api.Reason{ID: id, Message: err.Error()})
	case err != nil:
		tally.Failed++
		tally.Reasons = append(tally.Reasons, api.Reason{ID: id, Failed: true, Message: err.Error()})
	case receipt.Changed:
		tally.Changed++
	default:
		tally.Unchanged++
		tally.Reasons = append(tally.Reasons, api.Reason{ID: id, Message: receipt.Message})
	}
}

// union adds names to a sorted set.
func union(set []string, names ...string) []string {
	set = append(set, names...)
	slices.Sort(set)
	return slices.Compact(set)
}
