package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

// Catalog is the part of a Backend that keeps RDF documents, and subscriptions to their resources.
type Catalog interface {
	AddDocuments(ctx context.Context, texts []DocumentText, private bool) (AddedDocuments, error)
	// RemoveDocument takes ScopePrivate, ScopePublic, or "" for the private one if there is one.
	RemoveDocument(ctx context.Context, name, scope string) (RemovedDocument, error)
	Subscribe(ctx context.Context, name, rule string) (Subscription, error)
	Unsubscribe(ctx context.Context, name string) error
	Contents(ctx context.Context) (Contents, error)
	Lookup(ctx context.Context, query Lookup) (Resources, error)
	Explain(ctx context.Context, rule string) (Explanation, error)
}

// Where a document is kept.
const (
	ScopePublic  = "public"
	ScopePrivate = "private"
)

// DocumentText is a document as the client read it.
type DocumentText struct {
	Name string `json:"name" doc:"A file's base name. It replaces the document of that name. .rdf, .ttl or .nt at its end gives the syntax; otherwise the text shows it."`
	Text string `json:"text" doc:"RDF/XML, Turtle or N-Triples, of at most 4 MiB."`
}

type documentsBody struct {
	Documents []DocumentText `json:"documents" doc:"At least one."`
	Private   bool           `json:"private,omitempty" doc:"Keep them on this peer alone."`
}

// AddedDocuments is the outcome of adding some.
type AddedDocuments struct {
	Documents []AddedDocument `json:"documents" doc:"In the order given."`
}

// AddedDocument is the outcome of adding one.
type AddedDocument struct {
	Name      string `json:"name" doc:"As given."`
	Resources int    `json:"resources" doc:"How many it describes."`
	Changed   bool   `json:"changed" doc:"False if the catalog said the same already."`
}

// RemovedDocument names the one that was removed.
type RemovedDocument struct {
	Removed string `json:"removed" doc:"The name that was given."`
	Private bool   `json:"private" doc:"It was a private one."`
}

// Contents lists documents and subscriptions.
type Contents struct {
	Documents     []Document     `json:"documents" doc:"The public ones and this peer's private ones, by name."`
	Subscriptions []Subscription `json:"subscriptions" doc:"This peer's, by name."`
	Whole         bool           `json:"whole" doc:"This peer is on the backbone, and holds the whole public catalog."`
	Partial       bool           `json:"partial" doc:"The backbone did not answer, so public documents may be missing."`
}

// Document is one that the catalog has.
type Document struct {
	Name      string    `json:"name" doc:"As it was added."`
	Private   bool      `json:"private" doc:"It is on this peer alone."`
	Resources int       `json:"resources" doc:"How many it describes."`
	Size      int       `json:"size" doc:"The bytes that it takes."`
	Added     time.Time `json:"added" doc:"When it last changed."`
}

// Subscription is a rule whose matches a peer holds.
type Subscription struct {
	Name    string `json:"name" doc:"Its own, or its trigger's."`
	Rule    string `json:"rule" doc:"As it was given."`
	Trigger bool   `json:"trigger" doc:"It comes and goes with a trigger."`
	Matches int    `json:"matches" doc:"How many resources a lookup of the rule gives here."`
	Problem string `json:"problem,omitempty" doc:"Why the matches are not here."`
}

type ruleBody struct {
	Rule string `json:"rule" doc:"Such as: search Peer p register p"`
}

// Lookup asks for the matches of a rule.
type Lookup struct {
	Rule     string
	Backbone bool // among the whole public catalog, and not what the peer holds
	Limit    int  // if positive
}

// Resources are the matches of a rule.
type Resources struct {
	Resources []Resource `json:"resources" doc:"By id."`
	More      int        `json:"more" doc:"How many the limit has left out."`
}

// Resource is all that the documents say about one subject.
type Resource struct {
	ID         string                     `json:"id" doc:"Its IRI, or for a blank node a name that begins with _:"`
	Class      string                     `json:"class" doc:"The first of its classes, or Resource if it has none."`
	Classes    []string                   `json:"classes" doc:"The local names of those that are stated."`
	Properties map[string]json.RawMessage `json:"properties" doc:"By local name. Each is an IRI or a literal, or a list if it is repeated or a container. Literals are strings, unless their datatype is a number or a boolean."`
}

// Explanation is a rule, split up.
type Explanation struct {
	Subrules []Subrule `json:"subrules" doc:"Each comes after those that it needs."`
}

// The kinds of Subrule.
const (
	SubruleTriggering = "triggering"
	SubruleDependent  = "dependent"
	SubruleJoin       = "join"
)

// Subrule is an atomic part of a rule.
type Subrule struct {
	Name     string   `json:"name" doc:"What later subrules call it."`
	Kind     string   `json:"kind" enum:"triggering,dependent,join" doc:"A triggering one tests a class, a dependent one the results of another, and a join compares the results of others."`
	Text     string   `json:"text" doc:"The subrule, written as a rule."`
	Inputs   []string `json:"inputs" doc:"The subrules that it needs."`
	Terminal bool     `json:"terminal" doc:"Its results are matches of the rule."`
	Deferred bool     `json:"deferred" doc:"Its results are not kept: it is looked up only for what has passed the other input of its join."`
}

func (c Contents) filled() Contents {
	c.Documents, c.Subscriptions = list(c.Documents), list(c.Subscriptions)
	return c
}

func (r Resources) filled() Resources {
	r.Resources = fillEach(r.Resources)
	return r
}

func (r Resource) filled() Resource {
	if r.Classes = list(r.Classes); r.Properties == nil {
		r.Properties = map[string]json.RawMessage{}
	}
	return r
}

func (s *server) catalogRoutes() []route {
	const spread = "The subscribers in reach have the change."
	ruleParam := textParam("rule", "The rule, of at most 8 KiB. It is required.")
	return []route{{
		line: "GET /v1/catalog", id: "listCatalog", needs: viewer, handle: listing(s.backend.Contents),
		summary: "List documents and subscriptions",
		answer:  Contents{}, answers: "The public documents, and what is this peer's own.",
	}, {
		line: "POST /v1/catalog/documents", id: "addDocuments", needs: admin, handle: s.addDocuments,
		summary: "Add or replace RDF documents",
		about:   "If one is broken, or goes against the schema, nothing changes. Public ones need the backbone.",
		body:    documentsBody{}, answer: AddedDocuments{}, answers: spread,
	}, {
		line: "DELETE /v1/catalog/documents/{name}", id: "removeDocument", needs: admin, handle: s.removeDocument,
		summary: "Remove a document",
		params: []param{
			textParam("name", "The document."),
			choiceParam("scope", "Which to remove. The default is this peer's private one, if it has one of that name.", ScopePublic, ScopePrivate),
		},
		answer: RemovedDocument{}, answers: spread,
		refusals: when{CodeNotFound: "There is no such document."},
	}, {
		line: "PUT /v1/catalog/subscriptions/{name}", id: "subscribe", needs: admin, handle: s.subscribe,
		summary: "Have this peer hold the matches of a rule",
		about:   "The peer keeps the subscription across restarts. It replaces one of the same name.",
		params:  []param{textParam("name", "The subscription.")},
		body:    ruleBody{}, answer: Subscription{}, answers: "The matches are on this peer's disk.",
	}, {
		line: "DELETE /v1/catalog/subscriptions/{name}", id: "unsubscribe", needs: admin, handle: removal(s.backend.Unsubscribe),
		summary: "End a subscription",
		params:  []param{textParam("name", "The subscription.")},
		answer:  Removed{}, answers: "What no other rule selects is gone from this peer.",
		refusals: when{CodeNotFound: "This peer has no such subscription."},
	}, {
		line: "GET /v1/catalog/resources", id: "lookup", needs: viewer, handle: s.lookup,
		summary: "Find the resources that match a rule",
		params: []param{
			ruleParam,
			flagParam("backbone", "Search the whole public catalog, and not what this peer holds.", false),
			countParam("limit", "At most so many. The default is all."),
		},
		answer: Resources{}, answers: "The matches.",
	}, {
		line: "GET /v1/catalog/subrules", id: "explainRule", needs: viewer, handle: s.explainRule,
		summary: "Show how a rule is split up",
		params:  []param{ruleParam},
		answer:  Explanation{}, answers: "Its atomic subrules.",
	}}
}

func (s *server) addDocuments(r *request) (any, error) {
	var body documentsBody
	if r.decode(&body); len(body.Documents) == 0 {
		r.fail(Errorf(CodeInvalid, `no documents: send {"documents": [{"name": …, "text": …}]}`))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.AddDocuments(r.Context(), body.Documents, body.Private)
}

func (s *server) removeDocument(r *request) (any, error) {
	scope := r.text("scope")
	if scope != "" && scope != ScopePublic && scope != ScopePrivate {
		r.fail(Errorf(CodeInvalid, "scope must be %s or %s, not %q", ScopePublic, ScopePrivate, scope))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.RemoveDocument(r.Context(), r.PathValue("name"), scope)
}

func (s *server) subscribe(r *request) (any, error) {
	var body ruleBody
	r.decode(&body)
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Subscribe(r.Context(), r.PathValue("name"), body.Rule)
}

func (s *server) lookup(r *request) (any, error) {
	asked := Lookup{Rule: r.text("rule"), Backbone: r.flag("backbone", false), Limit: r.count("limit")}
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Lookup(r.Context(), asked))
}

func (s *server) explainRule(r *request) (any, error) {
	rule := r.text("rule")
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Explain(r.Context(), rule)
}

// AddDocuments adds or replaces documents.
func (c *Client) AddDocuments(ctx context.Context, texts []DocumentText, private bool) (AddedDocuments, error) {
	return ask[AddedDocuments](ctx, c, answerTime, http.MethodPost, "/v1/catalog/documents", documentsBody{texts, private})
}

// RemoveDocument removes one.
func (c *Client) RemoveDocument(ctx context.Context, name, scope string) (RemovedDocument, error) {
	return ask[RemovedDocument](ctx, c, answerTime, http.MethodDelete, "/v1/catalog/documents/"+segment(name)+query("scope", scope), nil)
}

// Subscribe returns once the peer holds the matches of a rule.
func (c *Client) Subscribe(ctx context.Context, name, rule string) (Subscription, error) {
	return ask[Subscription](ctx, c, answerTime, http.MethodPut, "/v1/catalog/subscriptions/"+segment(name), ruleBody{rule})
}

// Unsubscribe ends a subscription.
func (c *Client) Unsubscribe(ctx context.Context, name string) error {
	_, err := ask[Removed](ctx, c, answerTime, http.MethodDelete, "/v1/catalog/subscriptions/"+segment(name), nil)
	return err
}

// Contents lists documents and subscriptions.
func (c *Client) Contents(ctx context.Context) (Contents, error) {
	return ask[Contents](ctx, c, answerTime, http.MethodGet, "/v1/catalog", nil)
}

// Lookup returns the matches of a rule.
func (c *Client) Lookup(ctx context.Context, l Lookup) (Resources, error) {
	target := "/v1/catalog/resources" + query("rule", l.Rule, "backbone", unlessZero(l.Backbone), "limit", unlessZero(l.Limit))
	return ask[Resources](ctx, c, answerTime, http.MethodGet, target, nil)
}

// Explain returns the subrules of a rule.
func (c *Client) Explain(ctx context.Context, rule string) (Explanation, error) {
	return ask[Explanation](ctx, c, answerTime, http.MethodGet, "/v1/catalog/subrules"+query("rule", rule), nil)
}
