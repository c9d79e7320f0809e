package cluster

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/api"
)

// CatalogBucket has, in a peer's store, its private documents and its rules.
const CatalogBucket = "repo/catalog"

// Catalog is a peer's part in the catalog of RDF resources.
type Catalog interface {
	api.Catalog
	// PrivateDocuments returns their names in order.
	PrivateDocuments() []string
	// SetTriggers replaces the rules that are subscribed to for the peer's triggers, by their names. It
	// waits a moment for the matches of those that are new.
	SetTriggers(ctx context.Context, rules map[string]string) error
	// Follow tells of the matches of one of those rules, until ctx ends or there is an error: first of
	// all of them, and then by id of each that came or changed, or with nil went. It may tell of all again.
	Follow(ctx context.Context, rule string, tell func(all bool, matches map[string]*api.Resource) error) error
}
