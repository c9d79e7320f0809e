package cluster

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/access"
)

// SourceOffer is all that a peer publishes about one of its source blocks.
type SourceOffer struct {
	Name   string       `cbor:"1,keyasint,omitempty"`
	Driver string       `cbor:"2,keyasint,omitempty"`
	Topics []string     `cbor:"3,keyasint,omitempty"`
	Allow  access.Allow `cbor:"4,keyasint,omitempty"`
}

// Source is a database, and the member that reaches it.
type Source struct {
	SourceOffer
	Peer Member
}

// SourceDirectory says which members have which sources. Every member holds all of it.
type SourceDirectory interface {
	// OfferSources replaces this peer's. It returns once the voters in reach have the change.
	OfferSources(ctx context.Context, offers []SourceOffer) error
	// Sources lists them by name and then by peer, including those of members that are down. Off the
	// backbone it may be a few seconds behind.
	Sources() []Source
	// FreshSources is Sources, after a moment's wait for what the voters have.
	FreshSources(ctx context.Context) []Source
}
