package node

import (
	"context"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// stragglerGrace is how long a survey that has what it needs still waits for the other peers.
const stragglerGrace = 300 * time.Millisecond

// survey puts a question to every member at once. It returns the answers by seat, and the names of
// those who gave none. If enough is not nil, it says when the missing answers no longer matter much.
func survey[T any](ctx context.Context, p *peer, query string, request any, enough func(map[wire.Seat]T) bool) (map[wire.Seat]T, []string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type reply struct {
		seat   wire.Seat
		answer T
		err    error
	}
	members := p.repo.Members()
	replies := make(chan reply, len(members))
	for _, member := range members {
		go func() {
			answer, err := transport.Ask[T](ctx, p.host, member.ID, query, request)
			replies <- reply{member.Seat, answer, err}
		}()
	}
	answers := map[wire.Seat]T{}
	var impatience <-chan time.Time
	for pending := len(members); pending > 0; pending-- {
		select {
		case r := <-replies:
			if r.err == nil {
				answers[r.seat] = r.answer
			}
			if enough == nil || !enough(answers) {
				impatience = nil
			} else if impatience == nil {
				impatience = time.After(stragglerGrace)
			}
		case <-impatience:
			pending = 0
		}
	}
	silent := []string{}
	for _, member := range members {
		if _, answered := answers[member.Seat]; !answered {
			silent = append(silent, member.Name)
		}
	}
	slices.Sort(silent)
	return answers, silent
}
