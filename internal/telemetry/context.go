package telemetry

import (
	"context"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
)

const traceparentKey = "traceparent"

// WithTraceparent makes a W3C traceparent the span of a context. One that is malformed changes nothing.
func WithTraceparent(ctx context.Context, traceparent string) context.Context {
	if traceparent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceparentKey: traceparent})
}

// Traceparent returns the span of a context as a W3C traceparent, or "" if it has none.
func Traceparent(ctx context.Context) string { return format(trace.SpanContextFromContext(ctx)) }

func parse(traceparent string) trace.SpanContext {
	return trace.SpanContextFromContext(WithTraceparent(context.Background(), traceparent))
}

func format(span trace.SpanContext) string {
	if !span.IsValid() {
		return ""
	}
	return "00-" + span.TraceID().String() + "-" + span.SpanID().String() + "-" + (span.TraceFlags() & trace.FlagsSampled).String()
}
