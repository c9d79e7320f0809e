package node

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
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
	type reply struct {
		from    seating.Peer // 0 if it did not answer
		answers map[wire.Seat]T
	}
	replies := make(chan reply, len(members))
	for _, member := range members {
		go func() {
			answers, err := transport.Ask[map[wire.Seat]T](ctx, p.host, member.ID, query, request)
			if err != nil {
				replies <- reply{}
				return
			}
			maps.DeleteFunc(answers, func(_ wire.Seat, answer T) bool { return !fits(request, answer) })
			replies <- reply{member.Peer, answers}
		}()
	}
	answers, heard := map[wire.Seat]T{}, map[seating.Peer]bool{}
	var impatience <-chan time.Time
	for pending := len(members); pending > 0; pending-- {
		select {
		case reply := <-replies:
			heard[reply.from] = true
			if maps.Copy(answers, reply.answers); enough == nil || !enough(answers) {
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
		if _, answered := answers[placement.Seat]; answered || !placement.Open() {
			continue
		}
		if standby, ok := chart.Member(placement.Standby); ok && heard[placement.Primary] && !heard[standby.Peer] {
			silent = append(silent, standby.Name) // the host is up, and shows nothing that its standby has not confirmed
		} else {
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
