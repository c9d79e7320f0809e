package node

import (
	"context"
	"errors"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// errHomeLost says that an instance's home was removed.
var errHomeLost = errors.New("the instance's home is lost")

// askHome completes an id, and puts a request to the instance's home. It waits for a home that is
// moving, and repeats the request there if that is safe.
func askHome[T any](ctx context.Context, p *peer, query string, request *homeRequest) (answer T, err error) {
	if request.ID, err = p.complete(ctx, request.ID); err != nil {
		return answer, err
	}
	if err := p.learnOfHome(ctx, request.ID); err != nil {
		return answer, err
	}
	repeatable := query == queryGet || query == queryCancel || request.Key != ""
	until, inDoubt := time.Now().Add(request.Wait), false
	for {
		var asked wire.Seat
		answer, asked, err = askHomeOrSponsor[T](ctx, p, query, *request)
		if err == nil || errors.Is(err, errHomeLost) || ctx.Err() != nil {
			return answer, err
		}
		_, refused := errors.AsType[*api.Error](err)
		absent, unsent := refusedAs(err, codeAbsent), errors.Is(err, transport.ErrUnsent)
		inDoubt = inDoubt || query != queryGet && (refusedAs(err, api.CodeUnavailable) || !refused && !unsent)
		unanswered := !refused || refusedAs(err, api.CodeUnavailable)
		again := absent || p.mayMove(asked) && (unsent || repeatable && unanswered)
		if again && time.Since(until) < movePatience && pause(ctx, 5*movePoll) {
			request.Wait = max(0, time.Until(until))
			continue
		}
		switch {
		case absent:
			err = api.Errorf(api.CodeUnavailable, "instance %s stands still on the peer %s, until the peer that keeps its copy or most of the backbone "+
				"is in reach; ask again, and see what `osiris doctor` says", request.ID, p.hostName(asked))
		case !refused:
			p.log.Debug("cannot ask an instance's home", "seat", asked, "error", err)
			err = p.outOfReach(request.ID, asked)
		case unanswered: // it says itself what is not known
			return answer, err
		}
		if refusal, _ := errors.AsType[*api.Error](err); inDoubt {
			err = api.Errorf(refusal.Code, "%s; the home fell silent while it had this request, which may have taken effect", refusal.Message)
		}
		return answer, err
	}
}

// learnOfHome brings the chart up to date if an id's home is newer than it. Only the backbone can say
// that there is no such seat, and a key is released on the word that its instance does not exist.
func (p *peer) learnOfHome(ctx context.Context, id string) error {
	charted := func() bool {
		chart := p.repo.Chart()
		_, placed := chart.Placement(ident.Home(id))
		return placed || chart.Gone(ident.Home(id))
	}
	if charted() || p.repo.Consult(ctx) == nil || charted() {
		return nil
	}
	return api.Errorf(api.CodeUnavailable, "this peer has not heard of the home of instance %s, and the backbone does not answer; "+
		"check the id, and ask again or ask another peer", id)
}

// askHomeOrSponsor also returns the seat that it asked last.
func askHomeOrSponsor[T any](ctx context.Context, p *peer, query string, request homeRequest) (T, wire.Seat, error) {
	home := ident.Home(request.ID)
	answer, err := askSeat[T](ctx, p, home, query, request)
	placement, placed := p.repo.Chart().Placement(home)
	if !refusedAs(err, api.CodeNotFound) || !ident.Sponsored(request.ID) || !placed {
		return answer, home, err
	}
	sponsor := placement.Origin.Seat()
	if answer, err = askSeat[T](ctx, p, sponsor, query, request); !refusedAs(err, api.CodeNotFound) {
		return answer, sponsor, err
	}
	answer, err = askSeat[T](ctx, p, home, query, request) // it may have passed from one to the other
	return answer, home, err
}

func askSeat[T any](ctx context.Context, p *peer, seat wire.Seat, query string, request homeRequest) (answer T, err error) {
	chart := p.repo.Chart()
	_, placed := chart.Placement(seat)
	host, member := p.repo.Host(seat)
	switch _, lost := chart.Loss(seat); {
	case lost:
		return answer, errHomeLost
	case !placed:
		return answer, engine.NotFound(request.ID)
	case !member:
		return answer, errAbsent
	}
	request.Seat = seat
	if answer, err = transport.Ask[T](ctx, p.host, host.ID, query, request); err == nil && !fits(request, answer) {
		err = errMisfit
	}
	return answer, err
}

// mayMove reports whether another peer would take a seat over from a host that does not answer.
func (p *peer) mayMove(seat wire.Seat) bool {
	chart := p.repo.Chart()
	placement, _ := chart.Placement(seat)
	host, _ := chart.Member(placement.Primary)
	return placement.Standby != 0 && !host.Away(time.Now())
}

func (p *peer) outOfReach(id string, seat wire.Seat) error {
	remedy := "ask again when it is back"
	placement, _ := p.repo.Chart().Placement(seat)
	if host, _ := p.repo.Chart().Member(placement.Primary); host.Away(time.Now()) {
		remedy = "it is away until " + presentTime(host.AwayUntil).Format(time.RFC3339) + ", so " + remedy
	}
	if p.mayMove(seat) {
		remedy = "another takes over once most of the backbone is in reach, so ask again"
	}
	return api.Errorf(api.CodeUnavailable, "the peer %s, which is the home of instance %s, is out of reach; %s", p.hostName(seat), id, remedy)
}

// lostInstance is all that is known of an instance whose home, or whose sponsor, was removed.
func (p *peer) lostInstance(id string) *engine.Instance {
	seat := ident.Home(id)
	if placement, placed := p.repo.Chart().Placement(seat); placed {
		seat = placement.Origin.Seat()
	}
	return &engine.Instance{ID: id, Status: api.Lost, Failure: engine.LostWith(p.hostName(seat))}
}
