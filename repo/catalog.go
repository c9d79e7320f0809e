package repo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/rules"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/catalog"
)

// The keys of cluster.CatalogBucket begin with one of these, which a name follows.
const (
	privateKeys      = "private/"      // a backbone.Document
	subscriptionKeys = "subscription/" // a rule's text
	triggerKeys      = "trigger/"      // likewise
)

// peerCatalog implements cluster.Catalog: this peer's private documents and rules, and its view of what they select.
type peerCatalog struct {
	*repo
	leader catalogLeader
	inbox  catalog.Inbox                     // of the view
	wanted atomic.Pointer[map[string]string] // see topics

	changing sync.Mutex // keeps the store and what follows in the same order
	stating  sync.Mutex

	// held guards what follows. Once open, it is not taken under repo.mu, since a lookup may hold it for long.
	held      sync.Mutex
	view      *catalog.View
	private   map[string]backbone.Document
	rules     map[string]subscribedRule // by key
	pending   map[*subscribedRule]bool  // not stored, since their matches are on their way
	followers map[*catalog.Follower]bool
	stirred   chan struct{} // closed and replaced when the view or a follower has changed
}

type subscribedRule struct {
	*rules.Rule
	text, topic string
}

func parseRule(text string) (subscribedRule, error) {
	rule, err := rules.Parse(text)
	if err != nil {
		return subscribedRule{}, api.Errorf(api.CodeInvalid, "%v", err)
	}
	return subscribedRule{rule, text, catalog.Topic(rule)}, nil
}

func (r *repo) Catalog() cluster.Catalog { return r.catalog }

func newCatalog(r *repo) (*peerCatalog, error) {
	c := &peerCatalog{
		repo: r, private: map[string]backbone.Document{}, rules: map[string]subscribedRule{},
		pending: map[*subscribedRule]bool{}, followers: map[*catalog.Follower]bool{}, stirred: make(chan struct{}),
	}
	c.leader.init(r)
	return c, datadir.Load(r.config.DB, "the catalog", func(tx *bbolt.Tx) error {
		bucket := tx.Bucket([]byte(cluster.CatalogBucket))
		if bucket == nil {
			return nil
		}
		return bucket.ForEach(func(key, value []byte) (err error) {
			if name, private := strings.CutPrefix(string(key), privateKeys); private {
				var d backbone.Document
				err = wire.Decode(value, &d)
				c.private[name] = d
			} else {
				c.rules[string(key)], err = parseRule(string(value))
			}
			return err
		})
	})
}

// open comes between the opening of the replica and the first choice of subscriptions.
func (c *peerCatalog) open() {
	c.held.Lock()
	defer c.held.Unlock()
	c.view = catalog.NewView(c.replica)
	for name, d := range c.private {
		c.view.SetPrivate(name, catalog.Decode(d.Content))
	}
	c.selectTopics()
	c.restateSoon()
	c.spawn(c.leader.levelForever)
}

// store writes values by key, and removes those that are nil.
func (c *peerCatalog) store(values map[string][]byte) error {
	err := c.config.DB.Update(func(tx *bbolt.Tx) error {
		bucket, err := tx.CreateBucketIfNotExists([]byte(cluster.CatalogBucket))
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if err != nil {
				break
			} else if values[key] == nil {
				err = bucket.Delete([]byte(key))
			} else {
				err = bucket.Put([]byte(key), values[key])
			}
		}
		return err
	})
	if err != nil {
		return datadir.Explain(c.config.Dir, fmt.Errorf("store the catalog: %w", err))
	}
	return nil
}

// topics returns the rules' texts by topic, or nil until the catalog is open.
func (c *peerCatalog) topics() map[string]string {
	if wanted := c.wanted.Load(); wanted != nil {
		return *wanted
	}
	return nil
}

// changed reads a rule's topic at once, so that no state of it that was flushed passes unseen. The
// rest waits for a lookup.
func (c *peerCatalog) changed(topic string) {
	c.leader.changed(topic)
	if wanted := c.topics(); wanted[topic] == "" {
		if c.inbox.Add(topic); wanted != nil && catalog.States(c.replica, c.host.ID(), topic) {
			c.restateSoon()
		}
		return
	}
	c.held.Lock()
	defer c.held.Unlock()
	c.view.Read(topic)
	for f := range c.followers {
		f.Read(topic)
	}
	c.stir()
}

// stir needs c.held.
func (c *peerCatalog) stir() {
	close(c.stirred)
	c.stirred = make(chan struct{})
}

// graph returns all that this peer holds. It needs c.held.
func (c *peerCatalog) graph() *rdf.Graph {
	for {
		whole := catalog.HoldsAll(c.replica)
		c.view.SetWhole(whole)
		for _, topic := range c.inbox.Take() {
			c.view.Read(topic)
		}
		if catalog.HoldsAll(c.replica) == whole { // or records were let go while they were read
			return c.view.Graph()
		}
	}
}

func (c *peerCatalog) Lookup(ctx context.Context, query api.Lookup) (api.Resources, error) {
	rule, err := parseRule(query.Rule)
	if err != nil {
		return api.Resources{}, err
	}
	if query.Backbone {
		return c.leader.lookupRoute.Insist(ctx, query, backbone.Patience)
	}
	c.held.Lock()
	defer c.held.Unlock()
	return lookUp(rule, c.graph(), query.Limit)
}

func lookUp(rule subscribedRule, graph *rdf.Graph, limit int) (found api.Resources, err error) {
	matches, err := rules.Lookup(rule.Rule, graph)
	if err != nil {
		return found, api.Errorf(api.CodeTooLarge, "%v", err)
	}
	if limit > 0 && limit < len(matches) {
		matches, found.More = matches[:limit], len(matches)-limit
	}
	found.Resources = make([]api.Resource, len(matches))
	for i, match := range matches {
		found.Resources[i] = *shownResource(match)
	}
	return found, nil
}

func shownResource(r *rdf.Resource) *api.Resource {
	if r == nil {
		return nil
	}
	shown := &api.Resource{ID: r.ID, Class: rdf.AnyClass, Classes: append([]string{}, r.Classes...), Properties: map[string]json.RawMessage{}}
	if len(r.Classes) > 0 {
		shown.Class = r.Classes[0]
	}
	for _, p := range r.Properties {
		shown.Properties[p.Name] = p.JSON()
	}
	return shown
}

func (c *peerCatalog) Explain(_ context.Context, text string) (api.Explanation, error) {
	rule, err := parseRule(text)
	if err != nil {
		return api.Explanation{}, err
	}
	return rule.Explain(), nil
}

func (c *peerCatalog) Contents(ctx context.Context) (api.Contents, error) {
	documents, err := c.leader.documentsRoute.Try(ctx, struct{}{}, readTime)
	if err != nil {
		documents = shownDocuments(catalog.Documents(c.replica), false)
	}
	c.held.Lock()
	defer c.held.Unlock()
	contents := api.Contents{
		Documents: append(documents, shownDocuments(slices.Collect(maps.Values(c.private)), true)...),
		Whole:     catalog.HoldsAll(c.replica), Partial: err != nil,
	}
	slices.SortStableFunc(contents.Documents, func(a, b api.Document) int { return strings.Compare(a.Name, b.Name) })
	for _, key := range slices.Sorted(maps.Keys(c.rules)) {
		contents.Subscriptions = append(contents.Subscriptions, c.shownRule(key))
	}
	slices.SortStableFunc(contents.Subscriptions, func(a, b api.Subscription) int { return strings.Compare(a.Name, b.Name) })
	return contents, nil
}

func shownDocuments(documents []backbone.Document, private bool) (shown []api.Document) {
	for _, d := range documents {
		if !d.Removed() {
			shown = append(shown, api.Document{Name: d.Name, Private: private, Resources: d.Resources, Size: len(d.Content), Added: d.Added})
		}
	}
	return shown
}

// shownRule needs c.held.
func (c *peerCatalog) shownRule(key string) api.Subscription {
	rule := c.rules[key]
	_, name, _ := strings.Cut(key, "/")
	matches, err := rules.Lookup(rule.Rule, c.graph())
	shown := api.Subscription{Name: name, Rule: rule.text, Trigger: strings.HasPrefix(key, triggerKeys), Matches: len(matches)}
	if err = cmp.Or(c.view.Problem(rule.topic), err); err != nil {
		shown.Problem = err.Error()
	}
	return shown
}

// await calls done under c.held at each change, until it returns something other than catalog.ErrAwaited.
func (c *peerCatalog) await(ctx context.Context, done func() error) error {
	for {
		c.held.Lock()
		err, stirred := done(), c.stirred
		c.held.Unlock()
		if !errors.Is(err, catalog.ErrAwaited) {
			return err
		}
		select {
		case <-stirred:
		case <-ctx.Done():
			return err
		case <-c.ctx.Done():
			return err
		}
	}
}
