package node

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	queryStakes   = "removal.stakes"
	queryBranches = "removal.branches"

	// examinedPerSeat bounds each list in a seat's answer.
	examinedPerSeat = 10_000
	// tracedAtOnce is how many instances one survey follows.
	tracedAtOnce = 512
	// namedStakes is how many instances of each kind the user is given by id.
	namedStakes = 20
)

type stakesRequest struct {
	Lost  []wire.Seat `cbor:"1,keyasint,omitempty"`
	Peers []string    `cbor:"2,keyasint"`
}

func (r stakesRequest) loses(seat wire.Seat) bool { return slices.Contains(r.Lost, seat) }

// binds reports whether a compensation on a list can run only on one of the peers.
func (r stakesRequest) binds(list []flow.Undo) bool {
	return slices.ContainsFunc(list, func(u flow.Undo) bool {
		return u.Call != nil && slices.Contains(r.Peers, u.Call.Placement.Peer) || slices.ContainsFunc(u.Lists, r.binds)
	})
}

// seatStakes is what one seat can tell by itself. Its lists are of instances, and mean what those of api.Stakes do.
type seatStakes struct {
	Abroad  []string `cbor:"1,keyasint,omitempty"` // its own, which may have a branch anywhere
	Homed   []string `cbor:"2,keyasint,omitempty"`
	Records []string `cbor:"3,keyasint,omitempty"`
	Undos   []string `cbor:"4,keyasint,omitempty"`
	More    bool     `cbor:"5,keyasint,omitempty"`
}

// note adds an id to a list, and reports whether there was room.
func (s *seatStakes) note(list *[]string, id string) bool {
	switch n := len(*list); {
	case n == examinedPerSeat:
		s.More = true
		return false
	case n == 0 || (*list)[n-1] != id:
		*list = append(*list, id)
	}
	return true
}

func (p *peer) Stakes(ctx context.Context, names []string) (api.Stakes, error) {
	r, err := p.planRemoval(ctx, names)
	if err != nil {
		return api.Stakes{}, err
	}
	stakes := api.Stakes{Peers: namesOf(r.members), Up: namesOf(p.answering(ctx, r.members, len(r.members)))}
	stakes.Services, stakes.Partial = p.providedOnlyBy(ctx, stakes.Peers...)
	var known bool
	stakes.Items, known = p.itemsAtStake(ctx, r.lost)
	request := stakesRequest{Lost: r.lost, Peers: stakes.Peers}
	var awaited []wire.Seat
	for _, placement := range p.repo.Chart().Seats {
		down := slices.ContainsFunc(r.members, func(m seating.Member) bool {
			return m.Peer == placement.Primary && !slices.Contains(stakes.Up, m.Name)
		})
		if placement.Open() && !down {
			awaited = append(awaited, placement.Seat)
		}
	}
	answers, silent := survey(ctx, p, queryStakes, request, fromAll[seatStakes](awaited))
	var all seatStakes
	for _, s := range answers {
		all.Abroad, all.Homed = append(all.Abroad, s.Abroad...), append(all.Homed, s.Homed...)
		all.Records, all.Undos, all.More = append(all.Records, s.Records...), append(all.Undos, s.Undos...), all.More || s.More
	}
	stranded, alsoSilent := p.stranded(ctx, request, all.Abroad, slices.Collect(maps.Keys(answers)))
	counted := map[string]bool{}
	stakes.Branches, stakes.Homed = affected(stranded, counted), affected(all.Homed, counted)
	stakes.Records, stakes.Undos = affected(all.Records, counted), affected(all.Undos, counted)
	silent = slices.Compact(slices.Sorted(slices.Values(append(silent, alsoSilent...))))
	stakes.Unreachable = slices.DeleteFunc(silent, func(name string) bool { return slices.Contains(stakes.Peers, name) })
	stakes.Partial = stakes.Partial || r.stale || all.More || !known
	return stakes, ctx.Err()
}

// stranded finds, as the inquiry after a removal will, the instances with a branch that last went to a lost seat.
func (p *peer) stranded(ctx context.Context, request stakesRequest, ids []string, awaited []wire.Seat) (found, silent []string) {
	for batch := range slices.Chunk(ids, tracedAtOnce) {
		answers, missing := survey(ctx, p, queryBranches, batch, fromAll[[]engine.Trace](awaited))
		var traces []engine.Trace
		for seat, given := range answers {
			if !request.loses(seat) {
				traces = append(traces, given...)
			}
		}
		for _, trace := range engine.Stranded(traces, request.loses) {
			found = append(found, trace.Instance)
		}
		silent = append(silent, missing...)
	}
	return found, silent
}

// fromAll has a survey wait in earnest only for some seats.
func fromAll[T any](seats []wire.Seat) func(map[wire.Seat]T) bool {
	return func(answers map[wire.Seat]T) bool {
		return !slices.ContainsFunc(seats, func(seat wire.Seat) bool {
			_, answered := answers[seat]
			return !answered
		})
	}
}

// affected counts the instances that are not counted yet.
func affected(ids []string, counted map[string]bool) (a api.Affected) {
	slices.Sort(ids)
	for _, id := range slices.Backward(ids) {
		if counted[id] {
			continue
		}
		if counted[id], a.Count = true, a.Count+1; a.Count <= namedStakes {
			a.Instances = append(a.Instances, id)
		}
	}
	return a
}

func (p *peer) serveStakes(ctx context.Context, s *hosted, request stakesRequest) (answer seatStakes, err error) {
	err = p.peek(s.seat, func(store kv.Reader) {
		if request.loses(s.seat) {
			answer.readLost(store)
		} else {
			answer.readRemaining(ctx, store, request)
		}
	})
	return answer, cmp.Or(err, ctx.Err())
}

func (s *seatStakes) readLost(store kv.Reader) {
	for instance := range engine.Newest(store, "", "", true, false) {
		if !s.note(&s.Homed, instance.ID) {
			break
		}
	}
	for instance := range engine.Newest(store, "", "", false, true) {
		if !s.note(&s.Records, instance.ID) {
			break
		}
	}
}

func (s *seatStakes) readRemaining(ctx context.Context, store kv.Reader, request stakesRequest) {
	for instance := range engine.Newest(store, "", "", true, false) {
		if ctx.Err() != nil || engine.Abroad(store, instance.ID) && !s.note(&s.Abroad, instance.ID) {
			break
		}
	}
	for t := range engine.Tokens(store) {
		switch {
		case ctx.Err() != nil:
			return
		case request.loses(ident.Home(t.Instance)):
			s.note(&s.Homed, t.Instance)
		case slices.ContainsFunc(t.Keepers, request.loses), request.binds(t.Undo):
			s.note(&s.Undos, t.Instance)
		}
	}
	for id := range engine.Journaled(store, "", "\xff") {
		if ctx.Err() != nil || request.loses(ident.Home(id)) && !s.note(&s.Records, id) {
			break
		}
	}
}

func (p *peer) serveBranches(_ context.Context, s *hosted, ids []string) (traces []engine.Trace, err error) {
	err = p.peek(s.seat, func(store kv.Reader) {
		for _, id := range ids {
			traces = append(traces, engine.Traces(store, id)...)
		}
	})
	return traces, err
}
