package telemetry

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"go.opentelemetry.io/otel/trace"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/wire"
)

var id = ident.New(ident.Stamp(0).Next(time.Now()), 1)

func recorder(log io.Writer, level hclog.Level, tracing *Tracing, state State) *Recorder {
	return New(Config{
		Peer: "a", Logger: hclog.New(&hclog.LoggerOptions{Output: log, Level: level}), Tracing: tracing,
		Host: func(wire.Seat) string { return "b" }, Process: func(string) string { return "p" }, State: func(context.Context) State { return state },
	})
}

func attempted(service string, failure *flow.Failure) engine.Observation {
	a := &engine.Attempt{Step: "s", Service: service, Key: id + "-1", Number: 1, Status: engine.AttemptCompleted, Failure: failure}
	if failure != nil {
		a.Status = engine.AttemptFailed
	}
	return engine.Observation{Of: engine.Attempted, Attempt: a, Token: &flow.Token{Instance: id}}
}

func life(process string) []engine.Observation {
	instance := &engine.Instance{ID: id, Process: process, Version: 1, Status: api.Completed}
	return []engine.Observation{
		{Of: engine.Began, Instance: instance}, {Of: engine.HandedOff, To: 2}, attempted(process, nil), {Of: engine.Finished, Instance: instance},
	}
}

func TestWorkThatGoesWellAllocatesNothing(t *testing.T) {
	r, batch, request := recorder(io.Discard, hclog.Info, nil, State{}), life("p"), &call.Request{Instance: id}
	allocations := testing.AllocsPerRun(100, func() {
		r.Started(nil)
		r.ForService(request)
		r.Observe(batch)
		Traceparent(WithTraceparent(t.Context(), ""))
	})
	if allocations > 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestNamesPastTheLimitShareASeries(t *testing.T) {
	census := &engine.Census{}
	r := recorder(io.Discard, hclog.Info, nil, State{Census: census})
	for i := range maxNames + 7 {
		r.Observe(life(fmt.Sprint("p", i)))
		census.Services = append(census.Services, engine.ServiceCensus{Name: fmt.Sprint("typo", i), Deferred: 1})
	}
	census.Services = append(census.Services, engine.ServiceCensus{Name: "real", Concurrency: 4})
	answer := httptest.NewRecorder()
	r.Metrics().ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, MetricsPath, nil))
	for text, want := range map[string]int{
		"osiris_instances_started_total{":                         maxNames + 1,
		"osiris_call_duration_seconds_count{":                     maxNames + 1,
		`osiris_instances_started_total{process="(other)"} 7`:     1,
		`osiris_calls_deferred{service="(other)"} 7`:              1,
		`osiris_service_concurrency{service="real"} 4`:            1,
		`osiris_call_duration_seconds_count{service="(other)"} 7`: 1,
	} {
		if got := strings.Count(answer.Body.String(), text); got != want {
			t.Errorf("%d of %s, want %d", got, text, want)
		}
	}
}

func TestAFloodOfFailuresHidesNoOther(t *testing.T) {
	const flood = 5 * logBurst
	huge := &flow.Failure{Code: strings.Repeat("é", 1<<16), Message: strings.Repeat("é", 1<<16)}
	for level, want := range map[hclog.Level]int{hclog.Info: logBurst, hclog.Debug: flood, hclog.Error: 0} {
		var log strings.Builder
		r := recorder(&log, level, nil, State{})
		for range flood {
			r.Observe([]engine.Observation{attempted("noisy", huge)})
		}
		r.Observe([]engine.Observation{attempted("rare", huge)})
		noisy, rare := strings.Count(log.String(), "service=noisy"), strings.Count(log.String(), "service=rare")
		if noisy != want || rare != min(want, 1) || log.Len() > (noisy+rare)*2*maxMessage {
			t.Errorf("at %s: %d and %d lines, in %d bytes", level, noisy, rare, log.Len())
		}
		o := attempted("noisy", huge)
		_, message := headline(o)
		if omitted, admitted := r.logs.admit(hclog.Warn, message, o, time.Now().Add(logEvery)); level == hclog.Info && (!admitted || omitted != flood-logBurst) {
			t.Errorf("the next line is admitted: %v, and tells of %d others", admitted, omitted)
		}
	}
}

func TestACollectorThatHangsOrFailsCostsOnlySpans(t *testing.T) {
	arrived, answer := make(chan struct{}), make(chan struct{})
	var requests atomic.Int64
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			close(arrived)
		}
		<-answer
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer collector.Close()
	tracing, err := TracingTo(collector.URL)
	testbed.Must(t, err)
	var log strings.Builder
	r := recorder(&log, hclog.Warn, tracing, State{})
	offer := func(spans int) {
		for range spans {
			r.Observe([]engine.Observation{attempted("s", nil)})
		}
	}
	offer(maxExport)
	<-arrived
	offer(2 * maxQueued)
	if dropped := testutil.ToFloat64(r.metrics.spansDropped); dropped < maxQueued {
		t.Errorf("only %v spans were dropped while the collector hung", dropped)
	}
	close(answer)
	testbed.Must(t, r.Close())
	if dropped := testutil.ToFloat64(r.metrics.spansDropped); dropped != maxExport+2*maxQueued || strings.Count(log.String(), "[WARN]") != 1 {
		t.Errorf("%v spans were dropped, and the log has\n%s", dropped, log.String())
	}
}

func TestCloseGivesUpOnASilentCollector(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_TIMEOUT", "0") // so nothing else ends the request
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	defer collector.Close()
	tracing, err := TracingTo(collector.URL)
	testbed.Must(t, err)
	r := recorder(io.Discard, hclog.Info, tracing, State{})
	r.Observe(life("p"))
	testbed.Must(t, r.Close())
	if dropped := testutil.ToFloat64(r.metrics.spansDropped); dropped != 2 {
		t.Errorf("%v spans were dropped", dropped)
	}
}

// Reading the settings dials nothing.
func TestTracingFromEnvironment(t *testing.T) {
	const base = "EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:1 "
	for settings, want := range map[string]string{
		"":                          "off",
		"EXPORTER_OTLP_HEADERS=a=b": "off",
		base:                        "http://127.0.0.1:1/v1/traces",
		"EXPORTER_OTLP_ENDPOINT=HTTPS://127.0.0.1:1/otel/":             "https://127.0.0.1:1/otel/v1/traces",
		base + "EXPORTER_OTLP_TRACES_ENDPOINT=http://127.0.0.1:2/mine": "http://127.0.0.1:2/mine",
		base + "SDK_DISABLED=TRUE":                                     "off",
		base + "TRACES_EXPORTER=none":                                  "off",
		base + "EXPORTER_OTLP_PROTOCOL=grpc":                           "over HTTP only",
		base + "TRACES_SAMPLER=xray":                                   "OTEL_TRACES_SAMPLER takes",
		base + "TRACES_SAMPLER=traceidratio TRACES_SAMPLER_ARG=NaN":    "a number from 0 to 1",
		"EXPORTER_OTLP_ENDPOINT=127.0.0.1:1":                           "such as http://",
		"EXPORTER_OTLP_ENDPOINT=http://me:sesame@127.0.0.1:1":          "put credentials in",
	} {
		t.Run(settings, func(t *testing.T) {
			t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "")
			for setting := range strings.FieldsSeq(settings) {
				name, value, _ := strings.Cut(setting, "=")
				t.Setenv("OTEL_"+name, value)
			}
			got := "off"
			if tracing, err := TracingFromEnvironment(); err != nil {
				got = err.Error()
			} else if tracing != nil {
				got = tracing.url
			}
			if !strings.Contains(got, want) || strings.Contains(got, "sesame") {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func TestSamplingFollowsTheCallerOrElseTheTraceID(t *testing.T) {
	t.Setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
	t.Setenv("OTEL_TRACES_SAMPLER_ARG", "0.25")
	tracing, err := TracingTo("http://127.0.0.1:1")
	testbed.Must(t, err)
	sampled := 0
	for i := range 10_000 {
		id := ids{"cluster"}.trace(trace.SpanContext{}, "", fmt.Sprint(i))
		sampled += count(tracing.samples(trace.SpanContext{}, id))
		caller := "00-" + id.String() + "-b7ad6b7169203331-0"
		if !tracing.samples(parse(caller+"1"), id) || tracing.samples(parse(caller+"0"), id) || id == (ids{"other"}).trace(trace.SpanContext{}, "", fmt.Sprint(i)) {
			t.Fatalf("the trace %s does not follow its caller, or is that of another cluster too", id)
		}
	}
	if sampled < 2300 || sampled > 2700 {
		t.Errorf("%d of 10,000 were sampled", sampled)
	}
}
