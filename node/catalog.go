package node

import (
	"bytes"
	"context"
	"encoding/json"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/trigger"
)

// Resource is all that the catalog says about one subject.
type Resource struct {
	ID    string // its IRI
	Class string // the local name of its first class
	// Properties are by local name. Each is an IRI or a literal, or a list of those.
	Properties map[string]json.RawMessage
}

// AddDocument adds RDF/XML, Turtle or N-Triples to the catalog, in place of the document of that name.
// A private one stays on this peer. Here and in the other methods for the catalog, a refusal is an *Error
// with a code of the HTTP API, such as "invalid" or "unavailable".
func (n *Node) AddDocument(ctx context.Context, name, text string, private bool) error {
	_, err := n.peer.AddDocuments(ctx, []api.DocumentText{{Name: name, Text: text}}, private)
	return coded(err)
}

// RemoveDocument removes this peer's private document of a name, or else the public one.
func (n *Node) RemoveDocument(ctx context.Context, name string) error {
	_, err := n.peer.RemoveDocument(ctx, name, "")
	return coded(err)
}

// Subscribe has this peer hold the matches of a rule, also across restarts, and returns once it does.
func (n *Node) Subscribe(ctx context.Context, name, rule string) error {
	_, err := n.peer.Subscribe(ctx, name, rule)
	return coded(err)
}

// Unsubscribe ends a subscription.
func (n *Node) Unsubscribe(ctx context.Context, name string) error {
	return coded(n.peer.Unsubscribe(ctx, name))
}

// Lookup returns the matches of a rule among what this peer holds, or with backbone in the whole public catalog.
func (n *Node) Lookup(ctx context.Context, rule string, backbone bool) ([]Resource, error) {
	found, err := n.peer.Lookup(ctx, api.Lookup{Rule: rule, Backbone: backbone})
	var resources []Resource
	for _, r := range found.Resources {
		resources = append(resources, Resource{ID: r.ID, Class: r.Class, Properties: r.Properties})
	}
	return resources, coded(err)
}

func (p *peer) AddDocuments(ctx context.Context, texts []api.DocumentText, private bool) (api.AddedDocuments, error) {
	if err := p.admit(); err != nil {
		return api.AddedDocuments{}, err
	}
	return p.Catalog.AddDocuments(ctx, texts, private)
}

func (p *peer) Subscribe(ctx context.Context, name, rule string) (api.Subscription, error) {
	if err := p.admit(); err != nil {
		return api.Subscription{}, err
	}
	return p.Catalog.Subscribe(ctx, name, rule)
}

func (p *peer) callLookup(ctx context.Context, request call.Request) (any, error) {
	var input struct {
		Rule     string `json:"rule"`
		Backbone bool   `json:"backbone"`
	}
	decoder := json.NewDecoder(bytes.NewReader(request.Input))
	decoder.DisallowUnknownFields()
	if decoder.Decode(&input) != nil || input.Rule == "" {
		return nil, api.Errorf(api.CodeInvalid, `the input of %s must be such as { rule = "search Peer p register p" }, `+
			"perhaps with backbone = true, not %.200s", request.Service, request.Input)
	}
	found, err := p.Lookup(ctx, api.Lookup{Rule: input.Rule, Backbone: input.Backbone})
	return map[string]any{"resources": append([]api.Resource{}, found.Resources...)}, err
}

// subscribeTriggers has the catalog hold the matches of the registered triggers' rules.
func (r *registry) subscribeTriggers(ctx context.Context) error {
	rules := map[string]string{}
	for _, t := range r.triggers.sorted() {
		if match, ok := t.Source.(trigger.Match); ok {
			rules[t.Name] = match.Rule
		}
	}
	return r.peer.SetTriggers(ctx, rules)
}

// matchFeed implements trigger.Catalog.
type matchFeed struct {
	*feed
	placed func()
}

func (f matchFeed) Follow(ctx context.Context, rule string, tell func(bool, map[string]*api.Resource) error) error {
	return f.peer.Follow(ctx, rule, func(all bool, matches map[string]*api.Resource) error {
		f.placed()
		return tell(all, matches)
	})
}
