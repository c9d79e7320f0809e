package engine

import (
	"strings"

	"github.com/osiris-hdb/osiris/internal/kv"
)

// Congestion says that as many calls of a service wait on this peer as it takes, or that they no longer do.
type Congestion struct {
	Service   string
	Congested bool
}

// LimitBacklog sets how many calls of one service may wait before that is reported; 0 for any number.
func (g *Group) LimitBacklog(calls int) { g.maxBacklog = calls }

// reviewBacklogs lets a backlog shrink by a tenth before it calls it clear, so that reports do not flap.
func (g *Group) reviewBacklogs() {
	g.services.Scan(func(name string, s *service) bool {
		calls := 0
		for _, q := range s.queues {
			calls += q.waiting + q.deferred
		}
		if over := calls >= g.maxBacklog || s.congested && calls > g.maxBacklog*9/10; over != s.congested {
			s.congested, g.effects.Congestions = over, append(g.effects.Congestions, Congestion{name, over})
		}
		return true
	})
}

// countDeferred keeps count of the calls that wait for a provider or for their next attempt, by their index keys.
func (e *Engine) countDeferred(index string, change int) {
	if service, blocked := strings.CutPrefix(index, tableBlocked+topicService); blocked {
		e.queue(service[:len(service)-9]).deferred += change
	} else if strings.HasPrefix(index, tableRetrying) {
		e.queue(listName(index)).deferred += change
	}
}

func (e *Engine) resumeDeferred() {
	for _, prefix := range []string{tableBlocked + topicService, tableRetrying} {
		for index := range kv.Prefixed(e.store, prefix) {
			e.countDeferred(index, 1)
		}
	}
}
