package telemetry

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/resource"
	"go.opentelemetry.io/otel/trace"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
)

const (
	// maxQueued spans wait for the collector, in about 4 MiB. More are dropped.
	maxQueued  = 16384
	maxExport  = 1024
	exportWait = time.Second // for a batch to fill
	flushTime  = 3 * time.Second
	// calmTime is how long all must go well before a collector counts as working again, so that one
	// which fails now and then is warned of once.
	calmTime = time.Minute
)

var errBehind = errors.New("spans come faster than it takes them")

// exporter sends spans from a goroutine of its own. It gives them to the OTLP client directly: the SDK's
// tracer is made for spans that begin and end in one process, and reports its troubles to a global handler.
type exporter struct {
	ids      ids
	tracing  *Tracing
	resource *resourcepb.Resource
	scope    *commonpb.InstrumentationScope
	metrics  *metrics
	log      hclog.Logger

	queue      chan sampled
	overflowed atomic.Bool
	troubled   time.Time // when spans were last lost; zero while all is well
	giveUp     context.CancelFunc
	done       chan struct{}
}

// sampled is work that is to have a span.
type sampled struct {
	work
	trace trace.TraceID
}

func startExporter(config Config, m *metrics) *exporter {
	e := &exporter{
		ids: ids{config.Cluster}, tracing: config.Tracing, metrics: m, log: config.Logger.Named("traces").With("collector", config.Tracing.url),
		scope: &commonpb.InstrumentationScope{Name: "osiris", Version: config.Version},
		queue: make(chan sampled, maxQueued), done: make(chan struct{}),
	}
	e.resource = e.describePeer(config)
	var ctx context.Context
	ctx, e.giveUp = context.WithCancel(context.Background())
	go e.run(ctx)
	e.log.Info("sending traces")
	return e
}

func (e *exporter) describePeer(config Config) *resourcepb.Resource {
	described, err := resource.New(context.Background(), resource.WithAttributes(
		attribute.String("service.name", "osiris"), attribute.String("service.version", config.Version), attribute.String("service.instance.id", config.Peer),
	), resource.WithFromEnv())
	if err != nil {
		e.log.Warn("a part of OTEL_RESOURCE_ATTRIBUTES is left out", "error", err)
	}
	var a attributes
	for _, pair := range described.Attributes() {
		a.text(string(pair.Key), pair.Value.AsString())
	}
	return &resourcepb.Resource{Attributes: a}
}

func (e *exporter) offer(w work) {
	caller := parse(w.traceparent)
	id := e.ids.trace(caller, w.root, w.instance)
	if !e.tracing.samples(caller, id) {
		return
	}
	select {
	case e.queue <- sampled{w, id}:
	default:
		e.metrics.spansDropped.Inc()
		e.overflowed.Store(true)
	}
}

func (e *exporter) run(ctx context.Context) {
	defer close(e.done)
	for first := range e.queue {
		e.export(ctx, e.gather(first))
	}
}

func (e *exporter) gather(next sampled) (spans []*tracepb.Span) {
	enough := time.After(exportWait)
	for more := true; more; {
		if spans = append(spans, e.ids.spanOf(next.work, parse(next.traceparent), next.trace)); len(spans) == maxExport {
			break
		}
		select {
		case next, more = <-e.queue:
		case <-enough:
			more = false
		}
	}
	return spans
}

func (e *exporter) export(ctx context.Context, spans []*tracepb.Span) {
	err := e.tracing.client.UploadTraces(ctx, []*tracepb.ResourceSpans{{Resource: e.resource, ScopeSpans: []*tracepb.ScopeSpans{{Scope: e.scope, Spans: spans}}}})
	if err != nil {
		e.metrics.spansDropped.Add(float64(len(spans)))
	} else {
		e.metrics.spansExported.Add(float64(len(spans)))
	}
	if e.overflowed.Swap(false) && err == nil {
		err = errBehind
	}
	switch {
	case err != nil:
		if e.troubled.IsZero() {
			e.log.Warn("the collector does not take all spans, so some are dropped; work goes on", "error", shorten(err.Error(), maxMessage))
		}
		e.troubled = time.Now()
	case !e.troubled.IsZero() && time.Since(e.troubled) > calmTime:
		e.log.Info("the collector takes all spans again")
		e.troubled = time.Time{}
	}
}

func (e *exporter) close() {
	close(e.queue)
	defer time.AfterFunc(flushTime, e.giveUp).Stop()
	<-e.done
	e.giveUp()
}
