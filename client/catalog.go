package client

import (
	"context"
	"encoding/json"

	"github.com/osiris-hdb/osiris/internal/api"
)

// Resource is all that the catalog says about one subject.
type Resource struct {
	ID    string // its IRI
	Class string // the local name of its first class
	// Properties are by local name. Each is an IRI or a literal, or a list of those.
	Properties map[string]json.RawMessage
}

// AddDocument adds RDF/XML, Turtle or N-Triples to the catalog, in place of the document of that name. A
// private one stays on the peer. It needs the role admin, as do all changes to documents and subscriptions.
func (c *Client) AddDocument(ctx context.Context, name, text string, private bool) error {
	_, err := once(c, func(peer *api.Client) (api.AddedDocuments, error) {
		return peer.AddDocuments(ctx, []api.DocumentText{{Name: name, Text: text}}, private)
	})
	return err
}

// RemoveDocument removes the peer's private document of a name, or else the public one.
func (c *Client) RemoveDocument(ctx context.Context, name string) error {
	_, err := once(c, func(peer *api.Client) (api.RemovedDocument, error) { return peer.RemoveDocument(ctx, name, "") })
	return err
}

// Subscribe has the peer hold the matches of a rule, also across restarts, and returns once it does.
func (c *Client) Subscribe(ctx context.Context, name, rule string) error {
	_, err := once(c, func(peer *api.Client) (api.Subscription, error) { return peer.Subscribe(ctx, name, rule) })
	return err
}

// Unsubscribe ends a subscription.
func (c *Client) Unsubscribe(ctx context.Context, name string) error {
	_, err := once(c, func(peer *api.Client) (any, error) { return nil, peer.Unsubscribe(ctx, name) })
	return err
}

// Lookup returns the matches of a rule among what the peer holds, or with backbone in the whole public catalog.
func (c *Client) Lookup(ctx context.Context, rule string, backbone bool) ([]Resource, error) {
	found, err := once(c, func(peer *api.Client) (api.Resources, error) {
		return peer.Lookup(ctx, api.Lookup{Rule: rule, Backbone: backbone})
	})
	var resources []Resource
	for _, r := range found.Resources {
		resources = append(resources, Resource{ID: r.ID, Class: r.Class, Properties: r.Properties})
	}
	return resources, err
}
