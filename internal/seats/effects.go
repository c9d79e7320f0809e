package seats

import (
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Envelope is what peers exchange in a session. It holds one of its fields.
type Envelope struct {
	Frame  *engine.Frame  `cbor:"1,keyasint,omitempty"`
	Mirror *mirror.Packet `cbor:"2,keyasint,omitempty"`
}

// Urgent reports whether the envelope should overtake the others. It may then be lost, too.
func (e Envelope) Urgent() bool { return e.Frame != nil && e.Frame.Stop != nil }

// Effects is what a driver is to do.
type Effects struct {
	Hosted   []Hosted
	Sends    []Send
	Released []Released
	// Effects has no Probes: they have become Wants.
	engine.Effects
	Wants []seating.Peer // to have a session with; the answer is Connected or Unreachable
	// Consult asks the backbone for its chart. If it answers with its quorum, call Reseat and Consulted.
	Consult bool
	Changes []seating.Change // to propose once each; they are repeated until the chart shows them
}

// Hosted says that a seat has begun to run here, or with no volume that it has ceased to.
type Hosted struct {
	Seat   wire.Seat
	Volume kv.Volume
}

// Send is an envelope for the present session with a peer. Without one it is dropped.
type Send struct {
	To seating.Peer
	Envelope
}

// Released is a batch that has landed. Its frames are among the Sends.
type Released struct {
	Seat wire.Seat
	engine.Batch
}

// Effects returns what has come up since it was last called.
func (h *Host) Effects() Effects {
	var all engine.Effects
	if all = h.group.Effects(); len(all.Probes) > 0 {
		for _, seat := range all.Probes {
			h.probe(seat)
		}
		all.Probes = nil
	}
	effects := h.effects
	effects.Effects, h.effects = all, Effects{}
	effects.Warnings, h.warnings = append(effects.Warnings, h.warnings...), nil
	return effects
}
