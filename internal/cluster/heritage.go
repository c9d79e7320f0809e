package cluster

import "github.com/osiris-hdb/osiris/internal/seating"

// Heritage is what a backup keeps of a cluster, from which Restore founds another.
type Heritage struct {
	Self  seating.Peer  `cbor:"1,keyasint"`
	Chart seating.Chart `cbor:"2,keyasint"`
	// State is the backbone's: all of it if Self is the only member, and else its definitions.
	State []byte `cbor:"3,keyasint"`
	// Partial says that no leader gave it, so that definitions may be old or missing.
	Partial bool `cbor:"4,keyasint,omitempty"`
}

// Alone reports whether the cluster had no other member.
func (h Heritage) Alone() bool { return len(h.Chart.Members) == 1 }
