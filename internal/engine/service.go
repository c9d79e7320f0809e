package engine

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/loadbalance"
)

const (
	// publishEvery is the least time between two reports of load that flaps around a threshold.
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
}

// service is the state of a local queue. It may outlast the registration.
type service struct {
	Service
	registered bool
	waiting    int
	running    int
	marking    int    // of those, the ones that wait for the commit that marks them started
	cursor     uint64 // the serial of the last queued call that was started
	nextStart  time.Time
	took       time.Duration
	rest       time.Duration
	resting    bool

	stamp       int64
	published   call.Load
	publishedAt time.Time

	// Which of its alarms are set.
	publishing, pacing, shedding, sharing bool
}

// Provide replaces the services that this seat runs.
func (e *Engine) Provide(services []Service) {
	for _, s := range e.services.Values() {
		s.registered = false
	}
	for _, provided := range services {
		s := e.service(provided.Name)
		s.Service, s.registered, s.resting, s.rest = provided, true, false, 0
		e.publish(s)
		e.ServiceChanged(s.Name)
	}
	for _, s := range e.services.Values() {
		e.dispatch(s)
	}
	e.settle()
}

func (e *Engine) service(name string) *service {
	s, ok := e.services.Get(name)
	if !ok {
		s = &service{Service: Service{Name: name}}
		e.services.Set(name, s)
	}
	return s
}

func (e *Engine) serves(s *service) bool { return s.registered && !s.resting && !e.draining }

func (s *service) load() call.Load { return call.Load{Calls: s.waiting + s.running, Took: s.took} }

// measure returns a report of the service's load that supersedes all earlier ones.
func (e *Engine) measure(s *service) call.Load {
	s.stamp = max(s.stamp+1, e.now.UnixNano())
	load := s.load()
	load.Broken, load.Stamp = !e.serves(s), s.stamp
	return load
}

func (e *Engine) publish(s *service) {
	s.published, s.publishedAt = e.measure(s), e.now
	e.effects.Loads = append(e.effects.Loads, ServiceLoad{Service: s.Name, Load: s.published})
}

// review publishes the service's load if that has crossed a threshold.
func (e *Engine) review(s *service) {
	figures := func(load call.Load) loadbalance.Candidate {
		return loadbalance.Candidate{Calls: load.Calls, Concurrency: s.Concurrency, Took: load.Took}
	}
	switch wait := publishEvery - e.now.Sub(s.publishedAt); {
	case !s.registered:
	case s.published.Broken == e.serves(s):
		e.publish(s)
	case s.publishing || !loadbalance.Crossed(figures(s.published), figures(s.load())):
	case wait <= 0:
		e.publish(s)
	default:
		// A receipt may have told a sender of a load that is gone by then, so this publishes in any case.
		e.once(&s.publishing, min(wait, publishEvery), func() { e.publish(s) })
	}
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
	e.after(s.rest, func() {
		s.resting = false
		e.dispatch(s)
		e.ServiceChanged(s.Name)
	})
}
