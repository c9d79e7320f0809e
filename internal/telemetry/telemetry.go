// Package telemetry turns what a peer's seats observe into counts.
package telemetry

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Config is what a Recorder needs.
type Config struct {
	// Host returns the name of the peer that hosts a seat.
	Host func(wire.Seat) string
}

// Recorder keeps the telemetry of one peer.
type Recorder struct {
	config Config
	tally  tally
}

// New returns a recorder that counts from now.
func New(config Config) *Recorder { return &Recorder{config: config, tally: newTally(time.Now())} }

// Observe takes the observations of a batch that has landed. It does not block.
func (r *Recorder) Observe(observations []engine.Observation) {
	r.tally.add(observations, r.config.Host)
}
