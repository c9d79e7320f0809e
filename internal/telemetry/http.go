package telemetry

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/osiris-hdb/osiris/internal/api"
)

// MetricsPath is where Prometheus looks by default.
const MetricsPath = "/metrics"

// maxScrapes bounds the work that can be asked for without a token.
const maxScrapes = 8

// Metrics returns a handler that serves MetricsPath, and nothing else.
func (r *Recorder) Metrics() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET "+MetricsPath, promhttp.HandlerFor(r.metrics.registry, promhttp.HandlerOpts{
		MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError,
		ErrorLog: r.config.Logger.Named("metrics").StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}))
	return mux
}

// Instrument counts a handler's requests, and puts their `traceparent` in their context.
func (r *Recorder) Instrument(handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if values := request.Header["Traceparent"]; len(values) == 1 {
			request = request.WithContext(WithTraceparent(request.Context(), values[0]))
		}
		arrived, answer := time.Now(), &statusWriter{ResponseWriter: w}
		handler.ServeHTTP(answer, request)
		route := routeOf(request)
		r.metrics.requests.WithLabelValues(route, methodOf(request), answer.code()).Inc()
		r.metrics.requestDuration.WithLabelValues(route).Observe(time.Since(arrived).Seconds())
	})
}

// routeOf returns the pattern that a mux has matched, and never what the client wrote.
func routeOf(request *http.Request) string {
	switch {
	case strings.HasPrefix(request.URL.Path, api.HookPrefix):
		return api.HookPrefix + "{name}"
	case request.Pattern == "" || request.Pattern == "/":
		return labelOther
	}
	return request.Pattern
}

func methodOf(request *http.Request) string {
	switch request.Method {
	case http.MethodGet, http.MethodHead, http.MethodPost, http.MethodPut, http.MethodDelete:
		return request.Method
	}
	return labelOther
}

type statusWriter struct {
	http.ResponseWriter
	status int
}

func (w *statusWriter) WriteHeader(status int) {
	w.status = status
	w.ResponseWriter.WriteHeader(status)
}

// Unwrap is for http.ResponseController.
func (w *statusWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func (w *statusWriter) code() string {
	if cmp.Or(w.status, http.StatusOK) == http.StatusOK {
		return "200" // without an allocation
	}
	return strconv.Itoa(w.status)
}
