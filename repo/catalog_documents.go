package repo

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/catalog"
)

// The limits of the documents that are added at one time.
const (
	maxAddition          = 64 << 20  // bounds an entry of the backbone's log
	maxStatementsAtATime = 1_000_000 // bounds the memory for checking them
)

func (c *peerCatalog) AddDocuments(ctx context.Context, texts []api.DocumentText, private bool) (api.AddedDocuments, error) {
	parsed, documents, err := parseDocuments(texts, private)
	if err == nil {
		err = c.checkSchema(ctx, parsed, private)
	}
	var changed []bool
	if err == nil && private {
		changed, err = c.addPrivate(documents)
	} else if err == nil {
		changed, err = c.writeDocuments(ctx, backbone.Command{AddDocuments: documents})
	}
	if err != nil {
		return api.AddedDocuments{}, err
	}
	added := make([]api.AddedDocument, len(documents))
	for i, d := range documents {
		added[i] = api.AddedDocument{Name: d.Name, Resources: d.Resources, Changed: changed[i]}
	}
	return api.AddedDocuments{Documents: added}, nil
}

func parseDocuments(texts []api.DocumentText, private bool) (parsed []*rdf.Document, documents []backbone.Document, err error) {
	seen, size, statements := map[string]bool{}, 0, 0
	for _, given := range texts {
		if refusal := backbone.CheckDocumentName(given.Name); refusal != nil {
			return nil, nil, refusal
		} else if seen[given.Name] {
			return nil, nil, api.Errorf(api.CodeInvalid, "two documents are named %q, and one would replace the other; rename one", given.Name)
		}
		seen[given.Name] = true
		scope := url.PathEscape(given.Name)
		if private {
			scope = privateKeys + scope
		}
		d, err := rdf.Parse(given.Name, scope, given.Text)
		if err != nil {
			return nil, nil, refuseDocument(err)
		}
		content := catalog.Encode(d.Resources)
		if size, statements = size+len(content), statements+d.Statements(); size > maxAddition || statements > maxStatementsAtATime {
			return nil, nil, api.Errorf(api.CodeTooLarge, "these documents are past the limit of %d statements, or of %d MiB with their prefixes written out; "+
				"add less at a time", maxStatementsAtATime, maxAddition>>20)
		}
		parsed, documents = append(parsed, d), append(documents, backbone.Document{Name: d.Name, Content: content, Resources: len(d.Resources)})
	}
	return parsed, documents, nil
}

func refuseDocument(err error) error {
	if fault, ok := errors.AsType[*rdf.Error](err); ok && fault.TooLarge {
		return api.Errorf(api.CodeTooLarge, "%v", err)
	}
	return api.Errorf(api.CodeInvalid, "%v", err)
}

// checkSchema goes by the schema as it will be once the documents are added.
func (c *peerCatalog) checkSchema(ctx context.Context, documents []*rdf.Document, private bool) error {
	var names []string
	var declared []*rdf.Resource
	for _, d := range documents {
		names, declared = append(names, d.Name), append(declared, rdf.Declarations(d.Resources)...)
	}
	declares := len(declared) > 0
	var public []byte
	var err error
	if private { // which needs no backbone, and tells it nothing
		public, err = c.leader.schemaRoute.Try(ctx, nil, readTime)
		c.held.Lock()
		declared = append(declared, catalog.Declarations(c.graph(), nil, names)...)
		c.held.Unlock()
	} else {
		public, err = c.leader.schemaRoute.Insist(ctx, names, backbone.Patience)
	}
	if err != nil && !private {
		return err
	}
	schema := rdf.SchemaOf(append(declared, catalog.Decode(public).Resources...))
	if declares {
		if err := schema.Classes.Check(); err != nil {
			return api.Errorf(api.CodeTooLarge, "%v", err)
		}
	}
	for _, d := range documents {
		if err := schema.Check(d); err != nil {
			return refuseDocument(err)
		}
	}
	return nil
}

// writeDocuments returns once the subscribers in reach have the change. That it is committed is enough, though.
func (c *peerCatalog) writeDocuments(ctx context.Context, command backbone.Command) ([]bool, error) {
	result, err := c.backbone.Write(ctx, command)
	if err != nil {
		return nil, err
	}
	if _, err := c.leader.spreadRoute.Insist(ctx, struct{}{}, backbone.Patience); err != nil {
		c.log.Warn("a change to the catalog is committed, but some peers may hear of it late", "reason", err)
	}
	return result.Changed, nil
}

func (c *peerCatalog) PrivateDocuments() []string {
	c.held.Lock()
	defer c.held.Unlock()
	return slices.Sorted(maps.Keys(c.private))
}

func (c *peerCatalog) addPrivate(documents []backbone.Document) (changed []bool, err error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if refusal := backbone.CheckRoom(c.private, documents); refusal != nil {
		return nil, refusal
	}
	for _, d := range documents {
		changed = append(changed, !bytes.Equal(c.private[d.Name].Content, d.Content))
	}
	same := func(d backbone.Document) bool { return bytes.Equal(c.private[d.Name].Content, d.Content) }
	return changed, c.commitPrivate(slices.DeleteFunc(slices.Clone(documents), same)...)
}

// commitPrivate needs c.changing, which is enough to read c.private.
func (c *peerCatalog) commitPrivate(documents ...backbone.Document) error {
	values, contents, held := map[string][]byte{}, map[string]rdf.Source{}, maps.Clone(c.private)
	for _, d := range documents {
		d.Added = time.Now().UTC()
		values[privateKeys+d.Name], contents[d.Name], held[d.Name] = wire.Encode(d), catalog.Decode(d.Content), d
		if d.Removed() {
			values[privateKeys+d.Name] = nil
			delete(held, d.Name)
		}
	}
	if err := c.store(values); err != nil {
		return err
	}
	c.held.Lock()
	defer c.held.Unlock()
	c.private = held
	for name, content := range contents {
		c.view.SetPrivate(name, content)
	}
	for f := range c.followers {
		f.SetPrivate(contents)
	}
	c.stir()
	return nil
}

func (c *peerCatalog) RemoveDocument(ctx context.Context, name, scope string) (api.RemovedDocument, error) {
	if refusal := backbone.CheckDocumentName(name); refusal != nil {
		return api.RemovedDocument{}, refusal
	}
	if scope != api.ScopePublic {
		if found, err := c.removePrivate(name); found {
			return api.RemovedDocument{Removed: name, Private: true}, err
		} else if scope == api.ScopePrivate {
			return api.RemovedDocument{}, api.Errorf(api.CodeNotFound,
				"the peer %s has no private document %q; `osiris catalog list` lists them", c.Self().Name, name)
		}
	}
	_, err := c.writeDocuments(ctx, backbone.Command{RemoveDocument: name})
	return api.RemovedDocument{Removed: name}, err
}

func (c *peerCatalog) removePrivate(name string) (found bool, err error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	if _, found = c.private[name]; found {
		err = c.commitPrivate(backbone.Document{Name: name})
	}
	return found, err
}
