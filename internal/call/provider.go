package call

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Offer is all that a peer publishes about a service that it provides.
type Offer struct {
	Service     string            `cbor:"1,keyasint,omitempty"`
	Labels      map[string]string `cbor:"2,keyasint,omitempty"`
	Cost        float64           `cbor:"3,keyasint,omitempty"`
	Concurrency int               `cbor:"4,keyasint,omitempty"`
	Allow       access.Allow      `cbor:"5,keyasint,omitempty"`
}

// Load is a provider's own report on one service.
type Load struct {
	Calls  int   `cbor:"1,keyasint,omitempty"` // queued and running
	Broken bool  `cbor:"2,keyasint,omitempty"` // it cannot run the service for now
	Stamp  int64 `cbor:"3,keyasint,omitempty"` // grows with each report of that provider
	// Took is how long its recent calls ran; 0 before the first.
	Took time.Duration `cbor:"4,keyasint,omitempty"`
}

// Provider is one entry of a service's provider list.
type Provider struct {
	Offer
	Peer    string // its name
	Seat    wire.Seat
	Load    Load
	Suspect bool // a peer found it unreachable, and it has not refuted that
}
