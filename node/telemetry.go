package node

import (
	"context"
	"os"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/telemetry"
	"github.com/osiris-hdb/osiris/internal/version"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// configuredTracing only warns of the environment, which may be meant for other programs.
func configuredTracing(config Config) (*telemetry.Tracing, error) {
	if config.OTLP != "" {
		tracing, err := telemetry.TracingTo(config.OTLP)
		return tracing, invalid(err)
	}
	tracing, err := telemetry.TracingFromEnvironment()
	if err != nil {
		config.Logger.Warn("traces are off", "error", err)
		return nil, nil
	}
	return tracing, nil
}

// startTelemetry comes before the seats start, so that it closes after their last batch.
func (p *peer) startTelemetry(tracing *telemetry.Tracing) {
	store := p.db.Path()
	p.telemetry = telemetry.New(telemetry.Config{
		Peer: p.repo.Self().Name, Cluster: p.repo.Cluster(), Version: version.Running().Version, Logger: p.log, Tracing: tracing,
		Host: p.hostName, Process: p.processOf, State: func(ctx context.Context) telemetry.State { return p.state(ctx, store) },
	})
	p.onClose(p.telemetry.Close)
	p.adopted = map[wire.Seat]bool{}
	for _, placement := range p.repo.Chart().Seats {
		if placement.Adopted && placement.Primary == p.repo.Self().Peer {
			p.adopted[placement.Seat] = true
		}
	}
}

// countTakeover is told whenever an adopted seat begins to run here, which it also does after a restart
// and with each new standby.
func (p *peer) countTakeover(seat wire.Seat) {
	if !p.adopted[seat] {
		p.adopted[seat] = true
		p.telemetry.TookOver()
	}
}

func (p *peer) processOf(hash string) string {
	if held := p.repo.Plan(hash); held != nil {
		return held.Name
	}
	return ""
}

// census waits for no commit, so it answers on a full disk too.
func (p *peer) census(ctx context.Context) (engine.Census, error) {
	taken := make(chan engine.Census, 1)
	if err := p.driver.Ask(ctx, func(h *seats.Host) { taken <- h.Census() }); err != nil {
		return engine.Census{}, err
	}
	return <-taken, nil
}

// state reads one record for each trigger, and nothing else of the store.
func (p *peer) state(ctx context.Context, store string) (state telemetry.State) {
	var asking sync.WaitGroup
	asking.Go(func() {
		if roster, err := p.repo.Peers(ctx); err == nil {
			state.Peers = roster.Peers
		}
	})
	if census, err := p.census(ctx); err == nil {
		state.Census = &census
	}
	if triggers, err := p.Triggers(ctx); err == nil {
		state.Triggers = triggers.Triggers
	}
	if file, err := os.Stat(store); err == nil {
		free, _ := p.space.Free()
		state.Storage = &telemetry.Storage{Size: file.Size(), Free: free, Low: p.space.Room() != datadir.Fine}
	}
	asking.Wait()
	return state
}

// measuredStore tells the telemetry of each commit.
type measuredStore struct {
	*datadir.Volumes
	telemetry *telemetry.Recorder
}

func (s measuredStore) Commit(changes []kv.Change) error {
	began := time.Now()
	err := s.Volumes.Commit(changes)
	s.telemetry.Committed(changes, time.Since(began))
	return err
}
