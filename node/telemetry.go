package node

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/telemetry"
)

func (p *peer) startTelemetry() error {
	p.telemetry = telemetry.New(telemetry.Config{Host: p.hostName})
	return nil
}

// census waits for no commit, so it answers on a full disk too.
func (p *peer) census(ctx context.Context) (engine.Census, error) {
	taken := make(chan engine.Census, 1)
	if err := p.driver.Ask(ctx, func(h *seats.Host) { taken <- h.Census() }); err != nil {
		return engine.Census{}, err
	}
	return <-taken, nil
}
