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
	home := ident.Home(request.ID)
	if chart := p.repo.Chart(); !chart.Gone(home) {
		if _, placed := chart.Placement(home); !placed {
			_ = p.repo.Consult(ctx) // it may be newer than this peer's chart
		}
	}
	repeatable := query == queryGet || query == queryCancel || request.Key != ""
	for began := time.Now(); ; {
		answer, err = askSeat[T](ctx, p, home, query, *request)
		placement, _ := p.repo.Chart().Placement(home)
		if refusedAs(err, api.CodeNotFound) && ident.Sponsored(request.ID) && placement.Origin != 0 {
			if answer, err = askSeat[T](ctx, p, placement.Origin.Seat(), query, *request); refusedAs(err, api.CodeNotFound) {
				answer, err = askSeat[T](ctx, p, home, query, *request) // it may have passed from one to the other
			}
		}
		_, refused := errors.AsType[*api.Error](err)
		unrun, unknown := refusedAs(err, codeAbsent), refusedAs(err, api.CodeUnavailable) || err != nil && !refused
		if errors.Is(err, errHomeLost) || ctx.Err() != nil || !unrun && !unknown {
			return answer, err
		}
		host, _ := p.repo.Chart().Member(placement.Primary)
		mayMove := placement.Standby != 0 && !host.Away(time.Now())
		if (unrun || repeatable && mayMove) && time.Since(began) < movePatience && pause(ctx, 5*movePoll) {
			request.Wait = max(0, request.Wait-5*movePoll)
			continue
		}
		if refused && !unrun {
			return answer, err
		}
		p.log.Debug("cannot ask an instance's home", "seat", home, "error", err)
		return answer, p.outOfReach(request.ID, mayMove)
	}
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

func (p *peer) outOfReach(id string, mayMove bool) error {
	remedy := "ask again when it is back"
	placement, _ := p.repo.Chart().Placement(ident.Home(id))
	if host, _ := p.repo.Chart().Member(placement.Primary); host.Away(time.Now()) {
		remedy = "it is away until " + presentTime(host.AwayUntil).Format(time.RFC3339) + ", so " + remedy
	}
	if mayMove {
		remedy = "another takes over once most of the backbone is in reach, so ask again"
	}
	return api.Errorf(api.CodeUnavailable, "the peer %s, which is the home of instance %s, is out of reach; %s", p.hostName(ident.Home(id)), id, remedy)
}

// lostInstance is all that is known of an instance whose home, or whose sponsor, was removed.
func (p *peer) lostInstance(id string) *engine.Instance {
	seat := ident.Home(id)
	if placement, placed := p.repo.Chart().Placement(seat); placed {
		seat = placement.Origin.Seat()
	}
	return &engine.Instance{ID: id, Status: api.Lost, Failure: engine.LostWith(p.hostName(seat))}
}
