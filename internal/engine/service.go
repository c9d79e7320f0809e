package engine

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/loadbalance"
)

const (
	// publishEvery is the time between two reports of load that flaps around a threshold. Each report
	// goes to every provider of the service, so they share this rate.
	publishEvery = 100 * time.Millisecond
	// A broken service is rested for a time that doubles from the first of these to the second.
	shortestRest = 500 * time.Millisecond
	longestRest  = 8 * time.Second
)

// Service is one that this seat's peer can run.
type Service struct {
	Name        string
	Concurrency int
	Interval    time.Duration // the least time between two starts
	Allow       access.Allow
}

// service is the state of a service on this peer. It may outlast the registration.
type service struct {
	Service
	queues     []*queue // one for each seat
	registered bool
	running    int
	marking    int // of those, the ones that wait for the commit that marks them started
	nextStart  time.Time
	took       time.Duration
	rest       time.Duration
	resting    bool
	congested  bool

	stamp       int64
	published   call.Load
	publishedAt time.Time
	deterred    []*link // on which a receipt has said that it is full
}

// Provide replaces the services that this peer runs.
func (g *Group) Provide(services []Service) {
	for _, s := range g.services.Values() {
		s.registered = false
	}
	for _, provided := range services {
		s := g.service(provided.Name)
		s.Service, s.registered, s.resting, s.rest = provided, true, false, 0
		g.publish(s)
	}
	g.each((*Engine).reviewServices)
}

// reviewServices acts on a change to what the peer can run.
func (e *Engine) reviewServices() {
	for _, name := range e.services.Keys() {
		e.dispatch(e.queue(name))
		e.wake(topicService + name)
	}
}

func (g *Group) service(name string) *service {
	s, ok := g.services.Get(name)
	if !ok {
		s = &service{Service: Service{Name: name}}
		g.services.Set(name, s)
	}
	return s
}

func (g *Group) works(s *service) bool { return s.registered && !s.resting && !g.paused }

func (e *Engine) serves(q *queue) bool { return !e.adopted && e.works(q.service) }

func (s *service) load() call.Load {
	load := call.Load{Calls: s.running, Took: s.took}
	for _, q := range s.queues {
		load.Calls += q.waiting
	}
	return load
}

// measure returns a report of the service's load that supersedes all earlier ones.
func (g *Group) measure(s *service) call.Load {
	s.stamp = max(s.stamp+1, g.now.UnixNano())
	load := s.load()
	load.Broken, load.Stamp = !g.works(s), s.stamp
	return load
}

func (g *Group) publish(s *service) {
	if call.Builtin(s.Name) {
		return
	}
	s.published, s.publishedAt = g.measure(s), g.steady
	g.effects.Loads = append(g.effects.Loads, ServiceLoad{Service: s.Name, Load: s.published})
}

// review publishes the service's load if that has crossed a threshold.
func (e *Engine) review(q *queue) {
	s := q.service
	figures := func(load call.Load) loadbalance.Candidate {
		return loadbalance.Candidate{Calls: load.Calls, Concurrency: s.Concurrency, Took: load.Took}
	}
	load := s.load()
	room := load.Calls < s.Concurrency
	if room {
		s.recallSenders()
	}
	switch {
	case !s.registered, call.Builtin(s.Name):
	case s.published.Broken == e.works(s), room && s.published.Calls >= s.Concurrency:
		e.publish(s)
	case !q.publishing && loadbalance.Crossed(figures(s.published), figures(load)):
		e.publishInTurn(q)
	}
}

func (e *Engine) publishInTurn(q *queue) {
	providers, _ := e.world.Providers(q.Name)
	pause := publishEvery * time.Duration(max(1, len(providers)))
	if wait := pause - e.steady.Sub(q.publishedAt); wait <= 0 {
		e.publish(q.service)
	} else {
		// A receipt may have told a sender of a load that is gone by then, so this publishes in any case.
		e.once(&q.publishing, min(wait, pause), func() { e.publish(q.service) })
	}
}

// measureFor is measure for a receipt.
func (e *Engine) measureFor(l *link, s *service) call.Load {
	load := e.measure(s)
	if s.registered && load.Calls >= s.Concurrency && !slices.Contains(s.deterred, l) {
		s.deterred = append(s.deterred, l)
	}
	return load
}

// recallSenders tells those that found the service full that it has room. They would not ask again.
func (s *service) recallSenders() {
	for _, l := range s.deterred {
		l.receiptDue = true
	}
	s.deterred = s.deterred[:0]
}

// observe learns from an attempt how quick and how healthy the service is.
func (e *Engine) observe(s *service, outcome call.Outcome, took time.Duration) {
	if outcome.Kind != call.Unavailable {
		if s.took == 0 {
			s.took = took
		}
		// Below a millisecond the differences are noise, and would only cause reports.
		s.took, s.rest = max(time.Millisecond, (3*s.took+took)/4), 0
		return
	}
	if s.resting {
		return
	}
	if s.rest == 0 {
		e.effects.Warnings = append(e.effects.Warnings, "cannot run the service "+s.Name+": "+outcome.Message)
	}
	s.resting, s.rest = true, min(max(2*s.rest, shortestRest), longestRest)
	e.each((*Engine).reviewServices)
	e.setAlarm(nil, s.rest, func() {
		s.resting = false
		e.each((*Engine).reviewServices)
	})
}
