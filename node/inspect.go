package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func (p *peer) Inspect(ctx context.Context, id string, options api.InspectOptions) (api.Instance, error) {
	instance, err := p.find(ctx, id, options.Wait)
	if err != nil {
		return instance, err
	}
	request := traceRequest{
		IDs: []string{instance.ID}, Live: !api.Final(instance.Status),
		Attempts: cmp.Or(options.Last, allAttempts), Values: !options.NoValues, Owner: true, Call: options.Call,
		Actions: min(cmp.Or(options.Last, maxActions), maxActions),
	}
	traces, silent := p.trace(ctx, request)
	instance.Steps, instance.Waiting, instance.Unreachable = traces[0].steps(request), []api.Waiting{}, silent
	instance.Actions = traces[0].actions(request.Actions)
	if request.Live {
		instance.Waiting = p.waiting(traces[0], p.addNames(ctx, &instance, traces[0][ident.Home(instance.ID)]))
	}
	return instance, ctx.Err()
}

// explain fills in what the instances that are not final wait for.
func (p *peer) explain(ctx context.Context, instances []api.Instance) {
	request := traceRequest{Live: true}
	var open []*api.Instance
	for i := range instances {
		if instance := &instances[i]; !api.Final(instance.Status) {
			open, request.IDs = append(open, instance), append(request.IDs, instance.ID)
		}
	}
	if len(open) == 0 {
		return
	}
	traces, _ := p.trace(ctx, request)
	for i, instance := range open {
		instance.Waiting = p.waiting(traces[i], nil)
	}
}

// whole is what the seats that answered know of one instance.
type whole map[wire.Seat]trace

// trace asks all peers about some instances. It waits in earnest only for those that an instance is
// known to have reached, so that a dead machine elsewhere does not slow it down.
func (p *peer) trace(ctx context.Context, request traceRequest) ([]whole, []string) {
	answers, silent := survey(ctx, p, queryTrace, request, func(answers map[wire.Seat][]trace) bool {
		missing := func(seat wire.Seat) bool { return answers[seat] == nil && !p.repo.Chart().Gone(seat) }
		for i, id := range request.IDs {
			for _, traces := range answers {
				if missing(ident.Home(id)) || slices.ContainsFunc(traces[i].Reached, missing) {
					return false
				}
			}
		}
		return len(answers) > 0
	})
	wholes := make([]whole, len(request.IDs))
	for i := range wholes {
		wholes[i] = whole{}
		for seat, traces := range answers {
			wholes[i][seat] = traces[i]
		}
	}
	return wholes, silent
}

// steps returns the attempts that were asked for, in causal order.
func (w whole) steps(request traceRequest) []api.Step {
	var entries []*engine.Entry
	for _, t := range w {
		for _, entry := range t.Entries {
			if request.wants(entry.Attempt) {
				entries = append(entries, entry)
			}
		}
	}
	slices.SortFunc(entries, func(a, b *engine.Entry) int {
		return cmp.Or(cmp.Compare(a.Hop, b.Hop), cmp.Compare(a.Attempt.Started, b.Attempt.Started), cmp.Compare(a.Branch, b.Branch))
	})
	entries = entries[max(0, len(entries)-request.Attempts):]
	steps := make([]api.Step, len(entries))
	for i, entry := range entries {
		a := entry.Attempt
		steps[i] = api.Step{
			Name: a.Step, Path: a.Path, Action: "do", Service: a.Service, Child: a.Child, Peer: a.Peer, Key: a.Key,
			Attempt: a.Number, Restarts: entry.Restarts, Status: a.Status, Started: presentTime(a.Started), Finished: presentTime(a.Finished),
			Input: a.Input, Output: a.Output, Error: presentFailure(a.Failure),
		}
		if a.Undo {
			steps[i].Action = "undo"
		}
	}
	return steps
}

// waiting says what an instance that is not final waits for. It is never empty.
func (p *peer) waiting(w whole, obstacles map[uint64]locks.Listed) []api.Waiting {
	var held []engine.Holding
	var more []api.Waiting
	for _, seat := range slices.Sorted(maps.Keys(w)) {
		held = append(held, w[seat].Holdings...)
		if w[seat].More {
			more = append(more, api.Waiting{Reason: "further branches are on " + p.hostName(seat)})
		}
	}
	var stuck, leaves, joins []api.Waiting
	for _, h := range held {
		obstacle, queued := obstacles[h.Ticket]
		switch reason := (api.Waiting{Step: h.Step, Reason: h.Reason}); {
		case queued:
			leaves = append(leaves, behind(reason, obstacle))
		case h.Stuck:
			stuck = append(stuck, reason)
		case h.Join:
			joins = append(joins, reason)
		default:
			leaves = append(leaves, reason)
		}
	}
	stranded, moving := p.handedOver(w, held)
	if len(held)+len(stranded) == 0 {
		leaves = append(moving, api.Waiting{Reason: "on its way between peers"})[:1]
	}
	return slices.Concat(stuck, stranded, leaves, more, joins)
}

// handedOver describes the branches whose last trace is a hand-off, to a silent seat or another.
func (p *peer) handedOver(w whole, held []engine.Holding) (stranded, moving []api.Waiting) {
	latest := map[string]*engine.Entry{}
	note := func(entry *engine.Entry) {
		if known := latest[entry.Branch]; known == nil || entry.Hop > known.Hop {
			latest[entry.Branch] = entry
		}
	}
	for _, t := range w {
		for _, entry := range t.Entries {
			note(entry)
		}
	}
	for _, h := range held {
		note(&engine.Entry{Branch: h.Branch, Hop: h.Hop + 1})
	}
	for _, branch := range slices.Sorted(maps.Keys(latest)) {
		handoff := latest[branch].Handoff
		if handoff == nil {
			continue
		}
		what, to := "it", p.hostName(handoff.To)
		if handoff.Service != "" {
			what = fmt.Sprintf("the call of %q", handoff.Service)
		}
		if _, answered := w[handoff.To]; answered {
			moving = append(moving, api.Waiting{Step: handoff.Step, Reason: fmt.Sprintf("%s is on its way to %s", what, to)})
			continue
		}
		reason := api.Waiting{Step: handoff.Step, Reason: fmt.Sprintf("%s was handed to the peer %s, %s", what, to, p.outlook(handoff.To))}
		if !slices.Contains(stranded, reason) {
			stranded = append(stranded, reason)
		}
	}
	return stranded, moving
}

// outlook says what becomes of the work on a seat that does not answer.
func (p *peer) outlook(seat wire.Seat) string {
	chart := p.repo.Chart()
	placement, placed := chart.Placement(seat)
	switch host, _ := chart.Member(placement.Primary); {
	case !placed:
		return "which was removed; the instance ends as lost once every other peer has answered"
	case host.Away(time.Now()):
		return "which is away until " + presentTime(host.AwayUntil).Format(time.RFC3339) + "; it goes on when that peer is back"
	case placement.Standby != 0:
		return "which does not answer; another takes it over once most of the backbone is in reach"
	}
	return "which does not answer; it goes on when that peer is back"
}
