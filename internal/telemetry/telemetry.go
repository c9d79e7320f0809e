// Package telemetry turns what a peer's seats observe into counts of activity, Prometheus metrics,
// OpenTelemetry spans and log lines.
//
// All four come from the engine's observations, which are released with their batch. While traces are
// off, those of work that goes well cost no allocation. No input or output gets into any of them.
package telemetry

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Config is what a Recorder needs.
type Config struct {
	Peer    string
	Cluster string // keeps the traces of two clusters apart, whose instances may have equal ids
	Version string
	Logger  hclog.Logger
	Tracing *Tracing // nil if traces are off

	// Host returns the name of the peer that hosts a seat.
	Host func(wire.Seat) string
	// Process returns the name in a plan, if that is held.
	Process func(hash string) string
	// State is called for each scrape.
	State func(context.Context) State
}

// State is what a peer is like now. A part that is nil could not be found out.
type State struct {
	Census   *engine.Census
	Peers    []api.Peer
	Triggers []api.Trigger
	Storage  *Storage
}

// Storage is the state of a peer's data folder.
type Storage struct {
	Size, Free int64
	Low        bool
}

// Recorder keeps the telemetry of one peer.
type Recorder struct {
	config   Config
	tally    tally
	metrics  *metrics
	logs     logs
	exporter *exporter // nil if traces are off
}

// New returns a recorder that counts from now.
func New(config Config) *Recorder {
	r := &Recorder{config: config, tally: newTally(time.Now()), metrics: newMetrics(config)}
	r.logs = newLogs(config.Logger.Named("work"))
	if config.Tracing != nil {
		r.exporter = startExporter(config, r.metrics)
	}
	return r
}

// Observe takes the observations of a batch that has landed. It is for one goroutine, and waits for no collector.
func (r *Recorder) Observe(observations []engine.Observation) {
	r.tally.mu.Lock()
	for _, o := range observations {
		to := ""
		if o.Of == engine.HandedOff {
			to = r.config.Host(o.To)
		}
		r.tally.add(o, to)
		r.metrics.add(o, to)
	}
	r.tally.mu.Unlock()
	debug := r.logs.IsDebug()
	for _, o := range observations {
		if level, message := headline(o); level > hclog.Debug || level == hclog.Debug && debug {
			r.log(o, level, message)
		}
		if r.exporter != nil && (o.Of == engine.Attempted || o.Of == engine.Finished) {
			r.exporter.offer(r.describe(o))
		}
	}
}

// Close sends the last spans, unless the collector takes long. Observe may not follow.
func (r *Recorder) Close() error {
	if r.exporter != nil {
		r.exporter.close()
	}
	return nil
}

// work is an instance, or an attempt of one, without its values. So it is small, and may be kept.
type work struct {
	instance, process string
	root, traceparent string // what the instance is part of, if anything
	status, code      string
	started, finished int64

	parent, trigger string // of an instance
	version         int

	step, service, child, key string // of an attempt; step is also where an instance failed
	attempt                   int    // 0 for an instance
	undo                      bool
}

// maxCode bounds an error's code, which services and expressions can make.
const maxCode = 128

func (r *Recorder) describe(o engine.Observation) (w work) {
	if a, t := o.Attempt, o.Token; a != nil {
		w = work{
			instance: t.Instance, process: cmp.Or(t.Undeployed, r.config.Process(t.Plan)), root: t.Lineage.Root, traceparent: t.Traceparent,
			status: a.Status, started: a.Started, finished: a.Finished,
			step: a.Step, service: a.Service, child: a.Child, key: a.Key, attempt: a.Number, undo: a.Undo,
		}
	} else {
		i := o.Instance
		w = work{
			instance: i.ID, process: i.Process, root: i.Lineage.Root, traceparent: i.Traceparent,
			status: i.Status, started: began(i), finished: i.Finished, parent: i.Parent, trigger: i.Trigger, version: i.Version,
		}
	}
	if f := failure(o); f != nil {
		w.code, w.step = shorten(f.Code, maxCode), cmp.Or(w.step, f.Step)
	}
	return w
}

// failure is nil for a beginning, whose record may have changed since.
func failure(o engine.Observation) *flow.Failure {
	switch o.Of {
	case engine.Attempted:
		return o.Attempt.Failure
	case engine.Finished, engine.GotStuck:
		return o.Instance.Failure
	}
	return nil
}

func action(undo bool) string {
	if undo {
		return "undo"
	}
	return "do"
}

func shorten(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
