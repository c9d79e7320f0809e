package node

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// stragglerGrace is how long a survey that has what it needs still waits for the other peers.
const stragglerGrace = 300 * time.Millisecond

// serveSurvey answers a survey for each seat that runs here. One that fails is left out.
func serveSurvey[Request, T any](p *peer, query string, answer func(context.Context, *hosted, Request) (T, error)) {
	transport.Serve(p.host, query, func(ctx context.Context, _ transport.PeerID, request Request) (map[wire.Seat]T, error) {
		var (
			mu     sync.Mutex
			asking sync.WaitGroup
		)
		answers := map[wire.Seat]T{}
		for _, s := range p.hosting.all() {
			asking.Go(func() {
				if given, err := answer(ctx, s, request); err == nil {
					mu.Lock()
					defer mu.Unlock()
					answers[s.seat] = given
				}
			})
		}
		asking.Wait()
		return answers, nil
	})
}

// survey puts a question to every seat at once. It returns the answers, and the names of the peers whose
// seats gave none. If enough is not nil, it says when the missing answers no longer matter much.
func survey[T any](ctx context.Context, p *peer, query string, request any, enough func(map[wire.Seat]T) bool) (map[wire.Seat]T, []string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	chart, members := p.repo.Chart(), p.repo.Members()
	replies := make(chan map[wire.Seat]T, len(members))
	for _, member := range members {
		go func() {
			reply, _ := transport.Ask[map[wire.Seat]T](ctx, p.host, member.ID, query, request) // its seats are then missing
			maps.DeleteFunc(reply, func(_ wire.Seat, answer T) bool { return !fits(request, answer) })
			replies <- reply
		}()
	}
	answers := map[wire.Seat]T{}
	var impatience <-chan time.Time
	for pending := len(members); pending > 0; pending-- {
		select {
		case reply := <-replies:
			if maps.Copy(answers, reply); enough == nil || !enough(answers) {
				impatience = nil
			} else if impatience == nil {
				impatience = time.After(stragglerGrace)
			}
		case <-impatience:
			pending = 0
		}
	}
	silent := []string{}
	for _, placement := range chart.Seats {
		if _, answered := answers[placement.Seat]; !answered && placement.Open() {
			silent = append(silent, p.hostName(placement.Seat))
		}
	}
	slices.Sort(silent)
	return answers, slices.Compact(silent)
}

// hostName returns the name of the peer that hosts a seat, or that last did.
func (p *peer) hostName(seat wire.Seat) string {
	chart := p.repo.Chart()
	if loss, lost := chart.Loss(seat); lost {
		return loss.Host
	}
	placement, _ := chart.Placement(seat)
	if host, member := chart.Member(placement.Primary); member {
		return host.Name
	}
	return placement.OriginName
}
