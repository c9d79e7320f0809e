package telemetry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
)

const tracesPath = "/v1/traces"

// Tracing says where spans go, and which. The exporter reads its headers, certificates, compression and
// time-out from the environment itself.
type Tracing struct {
	url          string
	client       otlptrace.Client
	followCaller bool
	ratio        sdktrace.Sampler
}

// TracingTo returns the tracing for a collector's base URL, with the environment's sampler.
func TracingTo(collector string) (*Tracing, error) { return newTracing("--otlp", collector, true) }

// TracingFromEnvironment returns what OpenTelemetry's variables ask for: nil, unless they name a collector.
func TracingFromEnvironment() (*Tracing, error) {
	variable := "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"
	base := setting(variable) == ""
	if base {
		variable = "OTEL_EXPORTER_OTLP_ENDPOINT"
	}
	if setting(variable) == "" || word("OTEL_SDK_DISABLED") == "true" || !strings.Contains(cmp.Or(word("OTEL_TRACES_EXPORTER"), "otlp"), "otlp") {
		return nil, nil
	}
	if cmp.Or(word("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), word("OTEL_EXPORTER_OTLP_PROTOCOL")) == "grpc" {
		return nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL asks for gRPC, and a peer sends OTLP over HTTP only; give --otlp the collector's HTTP address, usually at port 4318")
	}
	return newTracing(variable, setting(variable), base)
}

func setting(variable string) string { return strings.TrimSpace(os.Getenv(variable)) }

func word(variable string) string { return strings.ToLower(setting(variable)) }

func newTracing(origin, collector string, base bool) (*Tracing, error) {
	u, err := url.Parse(collector)
	switch {
	case err == nil && (u.User != nil || u.RawQuery != ""):
		return nil, fmt.Errorf("%s takes a URL with no user and no query; put credentials in OTEL_EXPORTER_OTLP_HEADERS", origin)
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, fmt.Errorf("%s takes the URL of a collector for OTLP over HTTP, such as http://HOST:4318", origin)
	}
	if base && !strings.HasSuffix(u.Path, tracesPath) {
		u = u.JoinPath(tracesPath)
	}
	retry := otlptracehttp.RetryConfig{Enabled: true, InitialInterval: 500 * time.Millisecond, MaxInterval: 2 * time.Second, MaxElapsedTime: 5 * time.Second}
	t := &Tracing{url: u.String(), client: otlptracehttp.NewClient(otlptracehttp.WithEndpointURL(u.String()), otlptracehttp.WithRetry(retry))}
	if err := t.client.Start(context.Background()); err != nil { // it only checks its settings
		return nil, fmt.Errorf("%s does not suit the other OTEL_EXPORTER_OTLP_ variables: %w", origin, err)
	}
	return t, t.readSampler()
}

func (t *Tracing) readSampler() (err error) {
	sampler, ratio := cmp.Or(word("OTEL_TRACES_SAMPLER"), "parentbased_always_on"), 1.0
	switch sampler, t.followCaller = strings.CutPrefix(sampler, "parentbased_"); sampler {
	case "always_on":
	case "always_off":
		ratio = 0
	case "traceidratio":
		text := cmp.Or(setting("OTEL_TRACES_SAMPLER_ARG"), "1")
		if ratio, err = strconv.ParseFloat(text, 64); err != nil || !(ratio >= 0 && ratio <= 1) {
			return fmt.Errorf("OTEL_TRACES_SAMPLER_ARG takes a number from 0 to 1, not %q", text)
		}
	default:
		return fmt.Errorf("OTEL_TRACES_SAMPLER takes always_on, always_off or traceidratio, or one of them after parentbased_, not %q", setting("OTEL_TRACES_SAMPLER"))
	}
	t.ratio = sdktrace.TraceIDRatioBased(ratio)
	return nil
}

// samples depends only on what all work of a trace shares, so peers with equal settings decide alike.
func (t *Tracing) samples(caller trace.SpanContext, id trace.TraceID) bool {
	if t.followCaller && caller.IsValid() {
		return caller.IsSampled()
	}
	return t.ratio.ShouldSample(sdktrace.SamplingParameters{TraceID: id}).Decision == sdktrace.RecordAndSample
}
