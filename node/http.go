package node

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/console"
	"github.com/osiris-hdb/osiris/internal/telemetry"
)

// listen opens a listener for what is named, whose address the flag sets.
func (p *peer) listen(address, what, flag string) (net.Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cannot serve %s: %v; choose another address with %s", what, err, flag)
	}
	p.onClose(func() error { _ = listener.Close(); return nil }) // the server may have closed it
	return listener, nil
}

func (p *peer) localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if p.tls != nil {
		return "https://" + address.String()
	}
	return "http://" + address.String()
}

// serveHTTP serves everything on the first listener. The others, which may be nil, serve one thing alone.
func (p *peer) serveHTTP(listener, hooksListener, metricsListener net.Listener) error {
	log := p.log.Named("api")
	routes, hooks := api.NewHandler(p, p.endpoint.Token, p.repo.Keyring(), log), api.NewHookHandler(p.receiveHook, log)
	routes, hooks = p.telemetry.Instrument(routes), p.telemetry.Instrument(hooks)
	metrics := p.telemetry.Metrics()
	p.endpoint.URL = p.localURL(listener)
	if hooksListener != nil {
		p.hooksURL = p.localURL(hooksListener)
		p.serve(hooksListener, hooks, log)
	}
	if metricsListener != nil {
		log.Info("serving metrics", "url", p.localURL(metricsListener)+telemetry.MetricsPath)
		p.serve(metricsListener, metrics, log)
	}
	p.onClose(func() error { return api.RemoveEndpoint(p.config.DataDir) })
	p.serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case strings.HasPrefix(r.URL.Path, api.HookPrefix):
			hooks.ServeHTTP(w, r)
		case r.URL.Path == telemetry.MetricsPath:
			metrics.ServeHTTP(w, r)
		case console.Serves(r.URL.Path):
			console.Serve(w, r)
		default:
			routes.ServeHTTP(w, r)
		}
	}), log)
	p.onClose(p.bidFarewell)
	return api.WriteEndpoint(p.config.DataDir, p.endpoint)
}

func (p *peer) serve(listener net.Listener, handler http.Handler, log hclog.Logger) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: 10 * time.Second,
		IdleTimeout:       2 * time.Minute,
		ErrorLog:          log.StandardLogger(&hclog.StandardLoggerOptions{ForceLevel: hclog.Debug}),
	}
	go func() {
		if err := server.Serve(p.secured(listener)); !errors.Is(err, http.ErrServerClosed) {
			log.Error("an HTTP server has stopped", "address", listener.Addr(), "error", err)
		}
	}()
	p.onClose(func() error {
		ctx, cancel := context.WithTimeout(context.Background(), flushGrace)
		defer cancel()
		if server.Shutdown(ctx) != nil {
			_ = server.Close() // its only error is that of the listener, which is closed
		}
		return nil
	})
}
