package node

import (
	"context"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/driver"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/process"
)

const (
	maxKey = 1024
	// claimPatience is how long a caller waits for a key before it is told to ask again.
	claimPatience = 12 * time.Second
	claimRetry    = time.Second
)

var errStopping = api.Errorf(api.CodeUnavailable, "the peer is stopping; ask another, or this one after its restart")

// do runs an event in the engine, and returns once what it did is durable.
func (p *peer) do(ctx context.Context, event driver.Event) error {
	err := p.driver.Do(ctx, event)
	if errors.Is(err, driver.ErrStopped) {
		return errStopping
	}
	return err
}

func (p *peer) Start(ctx context.Context, request api.StartRequest, wait time.Duration) (api.Instance, error) {
	if p.draining.Load() {
		return api.Instance{}, errStopping
	}
	if err := p.admit(); err != nil {
		return api.Instance{}, err
	}
	start, err := p.prepare(ctx, request)
	if err != nil {
		return api.Instance{}, err
	}
	if start.Key != "" {
		return p.startKeyed(ctx, start, wait)
	}
	var instance engine.Instance
	news := make(chan *engine.Instance, 1)
	err = p.do(p.life, func(e *engine.Engine) {
		if instance = e.Start(start); wait > 0 {
			p.watchers.add(instance.ID, news)
		}
	})
	if err != nil {
		return api.Instance{}, errStopping
	}
	if wait == 0 {
		return p.present(&instance), nil
	}
	defer p.watchers.remove(instance.ID, news)
	if ended, ok := receive(ctx, p.life, news, wait); ok {
		return p.present(ended), nil
	}
	if now, err := p.lookup(instance.ID); err == nil && now != nil {
		instance = *now
	}
	return p.present(&instance), nil // it has started, whatever cut the wait short
}

// prepare finds the plan of a start, and checks its input.
func (p *peer) prepare(ctx context.Context, request api.StartRequest) (start engine.Start, err error) {
	if len(request.Key) > maxKey {
		return start, api.Errorf(api.CodeTooLarge, "the key has %d bytes, and the limit is %d; use a hash of it", len(request.Key), maxKey)
	}
	version, err := p.version(ctx, request)
	if err != nil {
		return start, err
	}
	start = engine.Start{Plan: version.Plan, Version: version.Number, Key: request.Key}
	if start.Input, err = start.Plan.CheckInput(request.Input); err != nil {
		return start, api.Errorf(api.CodeInvalid, "the input does not suit the process %q: %v", start.Plan.Name, err)
	}
	if start.Key != "" {
		start.Digest = value.Digest(start.Input)
	}
	if version.Number == 0 {
		err = p.repo.Keep(ctx, start.Plan)
	}
	return start, err
}

func (p *peer) version(ctx context.Context, request api.StartRequest) (cluster.Version, error) {
	switch {
	case request.Service != "":
		single, err := process.Call(request.Service)
		return cluster.Version{Plan: single}, invalid(err)
	case request.File != nil:
		plans, _, err := compile([]api.File{*request.File})
		if err != nil {
			return cluster.Version{}, err
		}
		if len(plans) != 1 {
			return cluster.Version{}, api.Errorf(api.CodeInvalid,
				"%s has %d processes, and only a file with one runs as it is; deploy it and run a process by name", request.File.Name, len(plans))
		}
		return cluster.Version{Plan: plans[0]}, nil
	case !source.ValidName(request.Process):
		return cluster.Version{}, p.notDeployed(ctx, request.Process)
	}
	version, err := p.repo.Resolve(ctx, request.Process)
	if err == nil && version.Plan == nil {
		err = p.notDeployed(ctx, request.Process)
	}
	return version, err
}

func (p *peer) notDeployed(ctx context.Context, name string) error {
	var names []string
	if deployed, err := p.repo.Processes(ctx); err == nil {
		for _, d := range deployed.Processes {
			names = append(names, d.Name)
		}
	}
	return api.Errorf(api.CodeNotFound, "no process %.200q is deployed; `osiris processes` lists those that are.%s", name, source.DidYouMean(name, names))
}

// startKeyed stores an instance, and answers with whichever instance then gets its key.
func (p *peer) startKeyed(ctx context.Context, start engine.Start, wait time.Duration) (api.Instance, error) {
	for {
		holder, err := p.contend(ctx, start)
		if err != nil {
			return api.Instance{}, err
		}
		if holder.Digest != start.Digest {
			return api.Instance{}, api.Errorf(api.CodeConflict,
				"the key %q already started instance %s with another input; use the same input, or another key", start.Key, holder.Instance)
		}
		instance, err := p.find(ctx, holder.Instance, wait)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != api.CodeNotFound {
			return instance, err
		}
		// A claim that was delayed past its instance's release holds the key for nothing.
		if err := p.repo.Release(ctx, []cluster.Claim{holder}); err != nil {
			return api.Instance{}, err
		}
	}
}

func (p *peer) contend(ctx context.Context, start engine.Start) (cluster.Claim, error) {
	id, news := "", make(chan cluster.Claim, 1)
	if p.do(p.life, func(e *engine.Engine) { id = e.Start(start).ID; p.claims.add(id, news) }) != nil {
		return cluster.Claim{}, errStopping
	}
	defer p.claims.remove(id, news)
	holder, ok := receive(ctx, p.life, news, claimPatience)
	if !ok {
		return holder, api.Errorf(api.CodeUnavailable, "the backbone has not answered, so it is not known yet which instance has the key %q; "+
			"the start is stored and goes on by itself, and asking again with the same key is safe", start.Key)
	}
	return holder, nil
}

// claim asks the backbone for an instance's key until it answers.
func (p *peer) claim(instance *engine.Instance) {
	for {
		holder, err := p.repo.Claim(p.life, claimOf(instance))
		if err == nil {
			if p.do(p.life, func(e *engine.Engine) { e.Claimed(instance.ID, holder.Instance == instance.ID) }) == nil {
				p.claims.notify(instance.ID, holder)
			}
			return
		}
		p.log.Debug("cannot claim a key yet", "instance", instance.ID, "error", err)
		select {
		case <-p.life.Done():
			return
		case <-time.After(claimRetry):
		}
	}
}

func claimOf(instance *engine.Instance) cluster.Claim {
	return cluster.Claim{
		Process: instance.Process, Key: instance.Key, Instance: instance.ID, Digest: instance.Digest, Occurrence: instance.Occurrence,
	}
}

// receive waits for news for a limited time, or until either context ends.
func receive[T any](ctx, life context.Context, news chan T, wait time.Duration) (received T, ok bool) {
	timer := time.NewTimer(wait)
	defer timer.Stop()
	select {
	case received = <-news:
		return received, true
	case <-timer.C:
	case <-ctx.Done():
	case <-life.Done():
	}
	return received, false
}
