package telemetry

import (
	"errors"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// The bounds of the histograms, in seconds. A call may take an hour, and an instance days.
var (
	commitBuckets   = []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, 1, 5}
	callBuckets     = []float64{.001, .005, .025, .1, .25, 1, 2.5, 10, 60, 600, 3600}
	instanceBuckets = []float64{.005, .025, .1, .25, 1, 2.5, 10, 60, 600, 3600, 6 * 3600, 24 * 3600, 7 * 24 * 3600}
)

// metrics are those that events change. Those that are read at a scrape are in state.go.
type metrics struct {
	registry *prometheus.Registry

	// Only Observe uses these.
	processes byName[processSeries]
	services  byName[serviceSeries]
	handoffs  byName[prometheus.Counter]

	refused                     *prometheus.CounterVec
	takeovers                   prometheus.Counter
	commitDuration, commitSize  prometheus.Histogram
	requests                    *prometheus.CounterVec
	requestDuration             *prometheus.HistogramVec
	spansExported, spansDropped prometheus.Counter
}

// The series of a name all begin together, at zero, so that Prometheus sees the first failure as an increase.

type processSeries struct {
	started  prometheus.Counter
	ended    map[string]prometheus.Counter // by status
	duration prometheus.Observer
}

type serviceSeries struct {
	done, undone map[string]prometheus.Counter // by outcome
	duration     prometheus.Observer
}

func newMetrics(config Config) *metrics {
	m := &metrics{registry: prometheus.NewRegistry()}
	m.registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), newStateCollector(config.State))
	factory := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	factory.NewGaugeVec(prometheus.GaugeOpts{Name: "osiris_build_info", Help: "Always 1."}, []string{"peer", "version", "goversion"}).
		WithLabelValues(config.Peer, config.Version, runtime.Version()).Set(1)

	started := counter("osiris_instances_started_total", "Instances that have begun with this peer as their home.", "process")
	ended := counter("osiris_instances_ended_total", "Instances that have ended with this peer as their home.", "process", "status")
	lasted := histogram("osiris_instance_duration_seconds", "Time from the start of an instance to its end.", instanceBuckets, "process")
	m.processes = newByName(func(process string) processSeries {
		s := processSeries{started.WithLabelValues(process), map[string]prometheus.Counter{}, lasted.WithLabelValues(process)}
		for _, status := range api.Statuses() {
			if api.Final(status) {
				s.ended[status] = ended.WithLabelValues(process, status)
			}
		}
		return s
	})

	calls := counter("osiris_calls_total", "Attempts at a service that have ended on this peer.", "service", "action", "outcome")
	took := histogram("osiris_call_duration_seconds", "Time that an attempt ran, without its wait in the queue.", callBuckets, "service")
	m.services = newByName(func(service string) serviceSeries {
		s := serviceSeries{map[string]prometheus.Counter{}, map[string]prometheus.Counter{}, took.WithLabelValues(service)}
		for _, outcome := range []string{engine.AttemptCompleted, engine.AttemptFailed, engine.AttemptUnknown, engine.AttemptInterrupted} {
			s.done[outcome] = calls.WithLabelValues(service, action(false), outcome)
			s.undone[outcome] = calls.WithLabelValues(service, action(true), outcome)
		}
		return s
	})

	handoffs := counter("osiris_handoffs_total", "Work that this peer has handed to another.", "to")
	m.handoffs = newByName(func(peer string) prometheus.Counter { return handoffs.WithLabelValues(peer) })

	m.refused = counter("osiris_starts_refused_total", "Starts and webhooks that were answered with an error, by its code.", "code")
	for _, code := range []string{api.CodeOverloaded, api.CodeDiskFull, api.CodeUnavailable} {
		m.refused.WithLabelValues(code)
	}
	m.takeovers = counter("osiris_takeovers_total", "Times that this peer has taken over the instances of another.").WithLabelValues()
	m.commitDuration = factory.NewHistogram(prometheus.HistogramOpts{
		Name: "osiris_commit_duration_seconds", Help: "Time to make a batch of work durable.", Buckets: commitBuckets,
	})
	m.commitSize = factory.NewHistogram(prometheus.HistogramOpts{
		Name: "osiris_commit_size_bytes", Help: "Keys and values in a commit.", Buckets: prometheus.ExponentialBuckets(256, 4, 9),
	})
	m.requests = counter("osiris_http_requests_total", "Requests to the API and webhooks.", "route", "method", "code")
	m.requestDuration = histogram("osiris_http_request_duration_seconds", "Time to answer a request, with any wait that it asked for.", callBuckets, "route")
	m.spansExported = counter("osiris_spans_exported_total", "Spans that the collector has taken.").WithLabelValues()
	m.spansDropped = counter("osiris_spans_dropped_total", "Spans that the collector did not take, or not in time.").WithLabelValues()
	return m
}

func (m *metrics) add(o engine.Observation, to string) {
	switch {
	case o.Of == engine.Began:
		m.process(o.Instance).started.Inc()
	case o.Of == engine.Finished:
		s := m.process(o.Instance)
		s.ended[o.Instance.Status].Inc()
		s.duration.Observe(seconds(began(o.Instance), o.Instance.Finished))
	case o.Of == engine.HandedOff:
		m.handoffs.get(to).Inc()
	case isCall(o):
		s := m.services.get(o.Attempt.Service)
		if o.Attempt.Undo {
			s.undone[o.Attempt.Status].Inc()
		} else {
			s.done[o.Attempt.Status].Inc()
		}
		s.duration.Observe(seconds(o.Attempt.Started, o.Attempt.Finished))
	}
}

func (m *metrics) process(instance *engine.Instance) processSeries {
	if instance.Version == 0 { // any request can bring a new name
		return m.processes.get(labelUndeployed)
	}
	return m.processes.get(instance.Process)
}

func began(instance *engine.Instance) int64 { return ident.Started(instance.ID).UnixNano() }

// seconds allows for a clock that was set back.
func seconds(from, to int64) float64 { return time.Duration(max(0, to-from)).Seconds() }

// Committed counts a commit of the seats.
func (r *Recorder) Committed(changes []kv.Change, took time.Duration) {
	size := 0
	for _, change := range changes {
		for _, w := range change.Writes {
			size += len(w.Key) + len(w.Value)
		}
	}
	r.metrics.commitDuration.Observe(took.Seconds())
	r.metrics.commitSize.Observe(float64(size))
}

// Started takes the answer to a request for a start, and counts it if it is a refusal.
func (r *Recorder) Started(err error) {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		r.metrics.refused.WithLabelValues(refusal.Code).Inc()
	}
}

// TookOver counts a seat of another peer that this one has begun to run.
func (r *Recorder) TookOver() { r.metrics.takeovers.Inc() }
