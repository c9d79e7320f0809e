package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/telemetry"
	"github.com/osiris-hdb/osiris/internal/trigger"
)

// prepareTriggers fetches the processes of triggers that are being registered, so that their events
// start with no backbone in reach. It returns all warnings about them.
func (p *peer) prepareTriggers(ctx context.Context, added blocks) []string {
	names := slices.Sorted(maps.Keys(added.triggers))
	warnings := make([][]string, len(names))
	var resolving sync.WaitGroup
	for i, name := range names {
		t := added.triggers[name]
		warn := func(format string, args ...any) {
			warnings[i] = append(warnings[i], fmt.Sprintf("the trigger %q ", name)+fmt.Sprintf(format, args...))
		}
		if t.Service != "" && added.services[t.Service] == nil && p.registry.service(t.Service) == nil {
			warn("sees only calls on this peer, which does not provide the service %q", t.Service)
		}
		if followed, ok := t.Source.(trigger.ViewChanges); ok && added.views[followed.View] == nil {
			if err := p.views.Find(ctx, followed.View); err != nil {
				warn("sees no change until it finds its view: %v", err)
			}
		}
		resolving.Go(func() {
			if version, err := p.repo.Resolve(ctx, t.Process); err != nil {
				warn("keeps its events for now: %v", err)
			} else if version.Plan == nil {
				warn("starts the process %q, which is not deployed; its events are kept until it is", t.Process)
			}
		})
	}
	resolving.Wait()
	return slices.Concat(added.warnings, slices.Concat(warnings...))
}

func (p *peer) Triggers(context.Context) (api.Triggers, error) {
	listed := map[string]api.Trigger{}
	err := p.peek(p.plainSeat(), func(r kv.Reader) {
		for name, state := range engine.TriggerStates(r) {
			listed[name] = api.Trigger{
				Name: name, Events: state.Events, Latest: presentTime(state.Latest),
				Backlog: state.Backlog, Failed: state.Failed, Error: state.Error, ErrorID: state.Culprit,
			}
		}
	})
	if err != nil && !refusedAs(err, codeAbsent) { // a peer that is leaving has handed its events over
		return api.Triggers{}, err
	}
	for _, t := range p.registry.triggers.sorted() {
		shown := listed[t.Name]
		shown.Name, shown.Registered, shown.Source, shown.Process = t.Name, true, t.Kind, t.Process
		if f := p.sources.feed(t.Name); f != nil {
			shown.Position, shown.SourceError = f.status()
		}
		if _, ok := t.Source.(trigger.Receiver); ok {
			shown.URL = cmp.Or(p.hooksURL, p.endpoint.URL) + api.HookPrefix + t.Name
			shown.Position = "POST " + shown.URL
		}
		listed[t.Name] = shown
	}
	var answer api.Triggers
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if t := listed[name]; t.Registered || t.Backlog > 0 {
			answer.Triggers = append(answer.Triggers, t)
		}
	}
	return answer, nil
}

func (p *peer) receiveHook(name string, r *http.Request) (string, error) {
	if p.draining.Load() {
		return "", errStopping
	}
	if t := p.registry.triggers.get(name); t != nil {
		if receiver, ok := t.Source.(trigger.Receiver); ok {
			// While a trigger is registered anew it has no feed for a moment, and a sender should not notice.
			id, err := receiver.Receive(r, hookFeed{cmp.Or(p.sources.feed(name), &feed{peer: p, trigger: name}), t.Process, telemetry.Traceparent(r.Context())})
			p.telemetry.Started(err)
			if ident.Sponsored(id) {
				// Only at its home is the instance on two disks. If that takes too long, it is on one, and gets there later.
				_, _ = p.find(r.Context(), id, 0)
			}
			return id, err
		}
	}
	return "", api.Errorf(api.CodeNotFound, "this peer has no webhook %.200q", name)
}
