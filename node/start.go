package node

import (
	"context"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/telemetry"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/process"
)

const (
	maxKey = 1024
	// claimPatience is how long a caller waits for a key before it is told to ask again.
	claimPatience = 12 * time.Second
	claimRetry    = time.Second
)

var errUnmirrored = api.Errorf(api.CodeUnavailable, "nothing was started: a process with failover needs another peer to keep a copy, "+
	"and the backbone to agree on which, and they do not answer; `osiris doctor` says what is wrong")

// begin stores a new instance in the seat that suits its process. Started is called in the same event.
func (p *peer) begin(ctx context.Context, start engine.Start, started func(engine.Instance)) error {
	p.volumes.Stage(start.Input)
	for began := time.Now(); ; {
		seat, patience := p.plainSeat(), p.life
		if start.Plan.Failover {
			var cancel context.CancelFunc
			patience, cancel = context.WithTimeout(p.life, movePatience)
			defer cancel()
			seat = p.repo.Chart().Mirror(p.repo.Self().Peer)
		}
		switch err := p.do(patience, seat, func(e *engine.Engine) { started(e.Start(start)) }); {
		case errors.Is(err, context.DeadlineExceeded):
			return api.Errorf(api.CodeUnavailable, "the peer that keeps this one's copy has not answered, so it is not known yet whether "+
				"the instance runs; only a start with a key is safe to repeat")
		case !refusedAs(err, codeAbsent):
			return err
		case p.leaving():
			return p.errLeaving()
		case p.draining.Load() || !start.Plan.Failover:
			return errStopping
		case time.Since(began) > movePatience || !pause(ctx, movePoll):
			return errUnmirrored
		}
	}
}

func (p *peer) Start(ctx context.Context, request api.StartRequest, wait time.Duration) (_ api.Instance, err error) {
	defer func() { p.telemetry.Started(err) }()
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
	started, news := make(chan engine.Instance, 1), make(chan *engine.Instance, 1)
	err = p.begin(ctx, start, func(instance engine.Instance) {
		if started <- instance; wait > 0 {
			p.watchers.add(instance.ID, news)
		}
	})
	var instance engine.Instance
	select {
	case instance = <-started:
		defer p.watchers.remove(instance.ID, news)
	default:
	}
	if err != nil {
		return api.Instance{}, err
	}
	if wait == 0 {
		return p.present(&instance), nil
	}
	began := time.Now()
	if home := p.hosting.get(ident.Home(instance.ID)); home != nil {
		if ended, ok := receive(ctx, home.life, news, wait); ok {
			return p.present(ended), nil
		}
	}
	if now, err := p.find(ctx, instance.ID, max(0, wait-time.Since(began))); err == nil { // its home may have moved
		return now, nil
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
	if err := p.checkStarter(ctx, version, request.Key); err != nil {
		return start, err
	}
	if err := p.overloaded(version.Plan); err != nil {
		return start, err
	}
	start = engine.Start{Plan: version.Plan, Version: version.Number, Key: request.Key, Traceparent: telemetry.Traceparent(ctx), Starter: access.From(ctx)}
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
		if !refusedAs(err, api.CodeNotFound) {
			return instance, err
		}
		// A claim that was delayed past its instance's release holds the key for nothing.
		if err := p.repo.Release(ctx, []cluster.Claim{holder}); err != nil {
			return api.Instance{}, err
		}
	}
}

func (p *peer) contend(ctx context.Context, start engine.Start) (cluster.Claim, error) {
	started, news := make(chan string, 1), make(chan cluster.Claim, 1)
	err := p.begin(ctx, start, func(instance engine.Instance) {
		started <- instance.ID
		p.claims.add(instance.ID, news)
	})
	select {
	case id := <-started:
		defer p.claims.remove(id, news)
	default:
	}
	if err != nil {
		return cluster.Claim{}, err
	}
	holder, ok := receive(ctx, p.life, news, claimPatience)
	if !ok {
		return holder, api.Errorf(api.CodeUnavailable, "the backbone has not answered, so it is not known yet which instance has the key %q; "+
			"the start is stored and goes on by itself, and asking again with the same key is safe", start.Key)
	}
	return holder, nil
}

// claim asks the backbone for an instance's key until it answers.
func (p *peer) claim(home *hosted, instance *engine.Instance) {
	for {
		holder, err := p.repo.Claim(home.life, claimOf(instance))
		if err == nil {
			err = p.do(home.life, home.seat, func(e *engine.Engine) { e.Claimed(instance.ID, holder.Instance == instance.ID) })
		}
		if err == nil {
			p.claims.notify(instance.ID, holder)
			return
		}
		if p.log.Debug("cannot claim a key yet", "instance", instance.ID, "process", instance.Process, "error", err); !pause(home.life, claimRetry) {
			return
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
