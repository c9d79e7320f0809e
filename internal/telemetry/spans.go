package telemetry

import (
	"cmp"
	"crypto/sha256"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/trace"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
)

// A span is made when its work has ended, by the peer that records that. Its ids are hashes of what
// names the work, so all peers agree on them, before and after a crash, with nothing stored:
//
//	the caller's span, if there is one     its trace, or else a hash of the first ancestor's id
//	└─ instance                            its id
//	   ├─ attempt at a service             the call's key and the attempt's number
//	   └─ step that awaits a child         the child's id
//	      └─ instance …
//
// An attempt that a crash makes a peer repeat has the same number, so the spans of both runs of the
// service lie under the one that is recorded.

// ids derives the ids of one cluster's traces.
type ids struct{ cluster string }

func (d ids) hash(kind, name string) [sha256.Size]byte {
	return sha256.Sum256([]byte(d.cluster + "\x00" + kind + "\x00" + name))
}

func (d ids) span(kind, name string) trace.SpanID {
	sum := d.hash(kind, name)
	return trace.SpanID(sum[:])
}

func (d ids) instance(id string) trace.SpanID { return d.span("instance", id) }

func (d ids) awaiting(child string) trace.SpanID { return d.span("awaiting", child) }

func (d ids) attempt(key string, number int) trace.SpanID { return d.span(strconv.Itoa(number), key) }

func (d ids) trace(caller trace.SpanContext, root, instance string) trace.TraceID {
	if caller.IsValid() {
		return caller.TraceID()
	}
	sum := d.hash("trace", cmp.Or(root, instance))
	return trace.TraceID(sum[:])
}

// traceOf returns the trace that work is part of. While traces are off, only a caller's counts.
func (r *Recorder) traceOf(w work) trace.TraceID {
	if r.exporter == nil {
		return parse(w.traceparent).TraceID()
	}
	return r.exporter.ids.trace(parse(w.traceparent), w.root, w.instance)
}

// ForService returns the traceparent to give a service. While traces are off, the caller's passes through.
func (r *Recorder) ForService(request *call.Request) string {
	if r.exporter == nil && request.Traceparent == "" {
		return ""
	}
	caller := parse(request.Traceparent)
	if r.exporter == nil {
		return format(caller)
	}
	d := r.exporter.ids
	id := d.trace(caller, request.Root, request.Instance)
	return format(trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: id, SpanID: d.attempt(request.Key, request.Attempt), TraceFlags: trace.TraceFlags(0).WithSampled(r.config.Tracing.samples(caller, id)),
	}))
}

// spanOf leaves out an error's message, which often quotes a value.
func (d ids) spanOf(w work, caller trace.SpanContext, id trace.TraceID) *tracepb.Span {
	span := &tracepb.Span{
		TraceId: id[:], Name: w.step, Kind: tracepb.Span_SPAN_KIND_INTERNAL,
		StartTimeUnixNano: uint64(w.started), EndTimeUnixNano: uint64(max(w.started, w.finished)),
	}
	var own, parent trace.SpanID
	var a attributes
	a.text("osiris.instance", w.instance)
	a.text("osiris.process", w.process)
	a.text("osiris.step", w.step)
	a.text("osiris.status", w.status)
	a.text("error.type", w.code)
	switch {
	case w.attempt == 0:
		if span.Name, own, parent = cmp.Or(w.process, w.trigger), d.instance(w.instance), caller.SpanID(); w.root != "" {
			parent = d.awaiting(w.instance)
		}
		a.number("osiris.version", w.version)
		a.text("osiris.parent", w.parent)
		a.text("osiris.trigger", w.trigger)
	case w.child != "":
		own, parent = d.awaiting(w.child), d.instance(w.instance)
		a.text("osiris.child", w.child)
	default:
		span.Kind, own, parent = tracepb.Span_SPAN_KIND_CLIENT, d.attempt(w.key, w.attempt), d.instance(w.instance)
		a.text("osiris.service", w.service)
		a.text("osiris.action", action(w.undo))
		a.text("osiris.key", w.key)
		a.number("osiris.attempt", w.attempt)
	}
	if w.undo {
		span.Name = "undo " + span.Name
	}
	if span.SpanId, span.Attributes = own[:], a; parent.IsValid() {
		span.ParentSpanId = parent[:]
	}
	if w.status != api.Completed {
		span.Status = &tracepb.Status{Code: tracepb.Status_STATUS_CODE_ERROR, Message: valid(w.code)}
	}
	return span
}

type attributes []*commonpb.KeyValue

func (a *attributes) text(key, value string) {
	if value != "" {
		*a = append(*a, &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_StringValue{StringValue: valid(value)}}})
	}
}

func (a *attributes) number(key string, value int) {
	*a = append(*a, &commonpb.KeyValue{Key: key, Value: &commonpb.AnyValue{Value: &commonpb.AnyValue_IntValue{IntValue: int64(value)}}})
}

// valid keeps one bad byte from making a whole batch of spans impossible to encode.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
