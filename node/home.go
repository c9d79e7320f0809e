package node

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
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
	Seat   wire.Seat       `cbor:"8,keyasint"`           // the home, or its sponsor
	Status string          `cbor:"9,keyasint,omitempty"` // cancel it only if it has this one
	By     *access.Caller  `cbor:"10,keyasint,omitempty"`
}

type receipt struct {
	Changed bool   `cbor:"1,keyasint,omitempty"`
	Message string `cbor:"2,keyasint,omitempty"`
}

func (p *peer) serveQueries() {
	transport.Serve(p.host, queryGet, p.serveGet)
	p.serveMembership()
	serveSurvey(p, queryList, p.serveList)
	serveSurvey(p, queryTrace, p.serveTrace)
	transport.Serve(p.host, queryGone, p.serveGone)
	p.serveControl(querySignal, func(e *engine.Engine, r homeRequest) (api.Receipt, error) {
		return e.Signal(r.ID, r.Signal, r.Key, r.Value)
	})
	p.serveControl(queryCancel, func(e *engine.Engine, r homeRequest) (api.Receipt, error) { return e.CancelIf(r.ID, r.Status, r.Force) })
	p.serveControl(queryRetry, func(e *engine.Engine, r homeRequest) (api.Receipt, error) { return e.Retry(r.ID, r.Skip, r.Value) })
}

func (p *peer) serveControl(name string, act func(*engine.Engine, homeRequest) (api.Receipt, error)) {
	transport.Serve(p.host, name, func(ctx context.Context, from transport.PeerID, request homeRequest) (receipt, error) {
		if err := cmp.Or(request.check(name), p.space.Refusal(datadir.Full)); err != nil {
			return receipt{}, err
		}
		var answer api.Receipt
		var refusal error
		if !p.isOpen(request.Seat) {
			return receipt{}, engine.NotFound(request.ID)
		}
		ctx, cancel := context.WithTimeout(ctx, movePatience)
		defer cancel()
		err := p.do(ctx, request.Seat, func(e *engine.Engine) {
			answer, refusal = e.Steer(request.ID, request.By, request.action(name), func() (api.Receipt, error) { return act(e, request) })
			if refusal != nil && e.Delegated(request.ID) {
				refusal = errAbsent
			}
		})
		if errors.Is(err, context.DeadlineExceeded) {
			err = api.Errorf(api.CodeUnavailable, "the home of instance %s has not stored the request yet, and it may still take effect", request.ID)
		}
		if errors.Is(err, errStopping) && from != p.host.ID() { // it was not run, so the caller may wait for a takeover
			err = errAbsent
		}
		if err != nil {
			return receipt{}, err
		}
		return receipt{Changed: answer.Changed, Message: answer.Message}, refusal
	})
}

func (p *peer) serveGet(ctx context.Context, _ transport.PeerID, request homeRequest) (*engine.Instance, error) {
	news := p.watchers.watch(request.ID)
	defer p.watchers.remove(request.ID, news)
	instance, err := p.lookup(ctx, request.Seat, request.ID)
	home := p.hosting.get(request.Seat)
	if err != nil || request.Wait == 0 || settled(instance.Status) || home == nil {
		return instance, err
	}
	if ended, ok := receive(ctx, home.life, news, request.Wait); ok {
		return ended, nil
	}
	if p.life.Err() != nil { // an answer would have the caller ask again at once, for ever
		return nil, errStopping
	}
	if home.life.Err() != nil { // the wait goes on wherever the seat runs next
		return nil, errAbsent
	}
	return p.lookup(ctx, request.Seat, request.ID)
}

// isOpen is false for a seat of this peer that nothing has needed yet.
func (p *peer) isOpen(seat wire.Seat) bool {
	placement, placed := p.repo.Chart().Placement(seat)
	return !placed || placement.Open() || placement.Primary != p.repo.Self().Peer
}

// lookup finds an instance, also one whose key the backbone has granted a moment ago.
func (p *peer) lookup(ctx context.Context, seat wire.Seat, id string) (instance *engine.Instance, err error) {
	if !p.isOpen(seat) {
		return nil, engine.NotFound(id)
	}
	news := p.claims.watch(id)
	defer p.claims.remove(id, news)
	for waited := false; ; waited = true {
		claiming, delegated := false, false
		err = p.view(ctx, seat, func(store kv.Reader) {
			if instance = engine.Lookup(store, id); instance == nil {
				claiming, delegated = engine.Unseen(store, id)
			}
		})
		switch {
		case err != nil:
			return nil, err
		case instance != nil:
			return instance, nil
		case delegated:
			return nil, errAbsent
		case !claiming || waited:
			return nil, engine.NotFound(id)
		}
		if _, ok := receive(ctx, p.life, news, claimPatience); !ok {
			return nil, api.Errorf(api.CodeUnavailable, "instance %s is waiting for the backbone to grant its key; ask again", id)
		}
	}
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
	if errors.Is(err, errHomeLost) {
		instance, err = p.lostInstance(strings.ToLower(id)), nil
	}
	if err != nil {
		return api.Instance{}, err
	}
	return p.present(instance), nil
}

func (p *peer) control(ctx context.Context, query string, request homeRequest) (api.Receipt, error) {
	request.By = access.From(ctx)
	answer, err := askHome[receipt](ctx, p, query, &request)
	switch {
	case !errors.Is(err, errHomeLost):
	case query == queryCancel:
		answer.Message, err = "nothing changed: it has already ended as "+api.Lost, nil
	default:
		err = api.Errorf(api.CodeConflict, "instance %s has ended as %s: %s", request.ID, api.Lost, p.lostInstance(request.ID).Failure.Message)
	}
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
	shown := api.Instance{
		ID: instance.ID, Process: instance.Process, Version: instance.Version, Status: instance.Status,
		Key: instance.Key, Parent: instance.Parent, Input: instance.Input, Output: instance.Output,
		Error: presentFailure(instance.Failure), Home: p.hostName(ident.Home(instance.ID)), Started: ident.Started(instance.ID), Finished: presentTime(instance.Finished),
		Restarts: instance.Restarts, Allow: instance.Allow,
	}
	if shown.Trigger = instance.Trigger; instance.Pending != nil {
		shown.Event = instance.Pending.Event
	}
	if instance.Process != "" { // else its record went with its home
		shown.StartedBy, shown.Roles = instance.Starter.String(), instance.Starter.AllRoles()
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
