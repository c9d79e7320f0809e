package node

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/recovery"
)

// The calls by which any peer answers for instances that others hold.
const (
	queryGet    = "instance.get"
	querySignal = "instance.signal"
	queryCancel = "instance.cancel"
	queryRetry  = "instance.retry"
	queryList   = "instance.list"
	queryTrace  = "instance.trace"
	queryGone   = "instance.gone"
)

// shownMatches is how many instances the refusal of an ambiguous prefix names.
const shownMatches = 5

// homeRequest asks an instance's home for it, or to act on it.
type homeRequest struct {
	ID     string          `cbor:"1,keyasint"`
	Wait   time.Duration   `cbor:"2,keyasint,omitempty"`
	Signal string          `cbor:"3,keyasint,omitempty"`
	Key    string          `cbor:"4,keyasint,omitempty"`
	Value  json.RawMessage `cbor:"5,keyasint,omitempty"`
	Force  bool            `cbor:"6,keyasint,omitempty"`
	Skip   bool            `cbor:"7,keyasint,omitempty"`
}

type receipt struct {
	Changed bool   `cbor:"1,keyasint,omitempty"`
	Message string `cbor:"2,keyasint,omitempty"`
}

func (p *peer) serveQueries() {
	transport.Serve(p.host, queryGet, p.serveGet)
	transport.Serve(p.host, queryList, p.serveList)
	transport.Serve(p.host, queryTrace, p.serveTrace)
	transport.Serve(p.host, queryGone, p.serveGone)
	p.serveControl(querySignal, func(e *engine.Engine, r homeRequest) (api.Receipt, error) {
		return e.Signal(r.ID, r.Signal, r.Key, r.Value)
	})
	p.serveControl(queryCancel, func(e *engine.Engine, r homeRequest) (api.Receipt, error) { return e.Cancel(r.ID, r.Force) })
	p.serveControl(queryRetry, func(e *engine.Engine, r homeRequest) (api.Receipt, error) { return e.Retry(r.ID, r.Skip, r.Value) })
}

func (p *peer) serveControl(name string, act func(*engine.Engine, homeRequest) (api.Receipt, error)) {
	transport.Serve(p.host, name, func(ctx context.Context, _ transport.PeerID, request homeRequest) (receipt, error) {
		if err := p.space.Refusal(recovery.Full); err != nil {
			return receipt{}, err
		}
		var answer api.Receipt
		var refusal error
		if err := p.do(ctx, func(e *engine.Engine) { answer, refusal = act(e, request) }); err != nil {
			return receipt{}, err
		}
		return receipt{Changed: answer.Changed, Message: answer.Message}, refusal
	})
}

func (p *peer) serveGet(ctx context.Context, _ transport.PeerID, request homeRequest) (*engine.Instance, error) {
	news := p.watchers.watch(request.ID)
	defer p.watchers.remove(request.ID, news)
	instance, err := p.lookupClaimed(ctx, request.ID)
	if err != nil || request.Wait == 0 || settled(instance.Status) {
		return instance, err
	}
	if ended, ok := receive(ctx, p.life, news, request.Wait); ok {
		return ended, nil
	}
	if p.life.Err() != nil { // an answer would have the caller ask again at once, for ever
		return nil, errStopping
	}
	return p.lookupClaimed(ctx, request.ID)
}

// lookupClaimed finds an instance, also one whose key the backbone has granted a moment ago.
func (p *peer) lookupClaimed(ctx context.Context, id string) (*engine.Instance, error) {
	if instance, err := p.lookup(id); instance != nil || err != nil {
		return instance, err
	}
	news := p.claims.watch(id)
	defer p.claims.remove(id, news)
	claiming := false
	if err := p.seat.View(func(r kv.Reader) { claiming = engine.Exists(r, id) && engine.Lookup(r, id) == nil }); err != nil {
		return nil, errStopping
	}
	if claiming {
		if _, ok := receive(ctx, p.life, news, claimPatience); !ok {
			return nil, api.Errorf(api.CodeUnavailable, "instance %s is waiting for the backbone to grant its key; ask again", id)
		}
	}
	instance, err := p.lookup(id)
	if instance == nil && err == nil {
		err = engine.NotFound(id)
	}
	return instance, err
}

func (p *peer) lookup(id string) (instance *engine.Instance, err error) {
	if p.seat.View(func(r kv.Reader) { instance = engine.Lookup(r, id) }) != nil {
		return nil, errStopping
	}
	return instance, nil
}

// askHome completes an id, and puts a request to the instance's home.
func askHome[T any](ctx context.Context, p *peer, query string, request *homeRequest) (answer T, err error) {
	if request.ID, err = p.complete(ctx, request.ID); err != nil {
		return answer, err
	}
	home, ok := p.repo.Host(ident.Home(request.ID))
	if !ok {
		return answer, engine.NotFound(request.ID)
	}
	answer, err = transport.Ask[T](ctx, p.host, home.ID, query, request)
	if _, refused := errors.AsType[*api.Error](err); err != nil && !refused && ctx.Err() == nil {
		p.log.Debug("cannot ask an instance's home", "peer", home.Name, "error", err)
		err = api.Errorf(api.CodeUnavailable, "the peer %s, which is the home of instance %s, is out of reach; ask again when it is back", home.Name, request.ID)
	}
	return answer, err
}

// complete returns the one id that begins with a prefix.
func (p *peer) complete(ctx context.Context, prefix string) (string, error) {
	prefix = strings.ToLower(prefix)
	if ident.Home(prefix) != 0 {
		return prefix, nil
	}
	if !ident.IsPrefix(prefix) {
		return "", api.Errorf(api.CodeNotFound, "%.64q is no instance id; `osiris ps --all` lists them", prefix)
	}
	page, err := p.Instances(ctx, api.Filter{Prefix: prefix, Limit: shownMatches + 1})
	var ids []string
	for _, instance := range page.Instances {
		ids = append(ids, instance.ID)
	}
	switch {
	case err != nil:
		return "", err
	case len(ids) > 1:
		if len(ids) > shownMatches {
			ids[shownMatches] = "and more"
		}
		return "", api.Errorf(api.CodeInvalid, "several instances begin with %s (%s); give more of the id", prefix, strings.Join(ids, ", "))
	case len(ids) == 1:
		return ids[0], nil
	case len(page.Unreachable) > 0:
		return "", api.Errorf(api.CodeUnavailable, "no peer in reach has an instance that begins with %s; no answer came from %s",
			prefix, strings.Join(page.Unreachable, ", "))
	}
	return "", engine.NotFound(prefix)
}

// find returns an instance without its steps.
func (p *peer) find(ctx context.Context, id string, wait time.Duration) (api.Instance, error) {
	instance, err := askHome[*engine.Instance](ctx, p, queryGet, &homeRequest{ID: id, Wait: wait})
	if err != nil {
		return api.Instance{}, err
	}
	return p.present(instance), nil
}

func (p *peer) control(ctx context.Context, query string, request homeRequest) (api.Receipt, error) {
	answer, err := askHome[receipt](ctx, p, query, &request)
	return api.Receipt{ID: request.ID, Changed: answer.Changed, Message: answer.Message}, err
}

func (p *peer) Signal(ctx context.Context, id, name, key string, payload json.RawMessage) (api.Receipt, error) {
	if !source.ValidName(name) {
		return api.Receipt{}, api.Errorf(api.CodeInvalid, "%.200q cannot name a signal. %s", name, source.NameRule)
	}
	return p.control(ctx, querySignal, homeRequest{ID: id, Signal: name, Key: key, Value: payload})
}

func (p *peer) Cancel(ctx context.Context, id string, force bool) (api.Receipt, error) {
	return p.control(ctx, queryCancel, homeRequest{ID: id, Force: force})
}

func (p *peer) Retry(ctx context.Context, id string, skip bool, output json.RawMessage) (api.Receipt, error) {
	return p.control(ctx, queryRetry, homeRequest{ID: id, Skip: skip, Value: output})
}

func settled(status string) bool { return api.Final(status) || status == api.Stuck }

func (p *peer) present(instance *engine.Instance) api.Instance {
	home, _ := p.repo.Host(ident.Home(instance.ID))
	shown := api.Instance{
		ID: instance.ID, Process: instance.Process, Version: instance.Version, Status: instance.Status,
		Key: instance.Key, Parent: instance.Parent, Input: instance.Input, Output: instance.Output,
		Error: presentFailure(instance.Failure), Home: home.Name, Started: ident.Started(instance.ID), Finished: presentTime(instance.Finished),
		Restarts: instance.Restarts,
	}
	if shown.Trigger = instance.Trigger; instance.Pending != nil {
		shown.Event = instance.Pending.Event
	}
	if shown.Output == nil {
		shown.Output = value.Null
	}
	return shown
}

func presentFailure(f *flow.Failure) *api.Failure {
	if f == nil {
		return nil
	}
	return &api.Failure{Code: f.Code, Message: f.Message, Step: f.Step}
}

func presentTime(at int64) time.Time {
	if at == 0 {
		return time.Time{}
	}
	return time.Unix(0, at).UTC()
}
