package backbone

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
)

const (
	// MaxCatalog bounds the content of all documents. Each voter has it in memory, and a backup takes it in one message.
	MaxCatalog      = 64 << 20
	maxDocumentName = 255
)

// Document is one of the catalog's. It outlives its removal, without content, so that a new leader withdraws it too.
type Document struct {
	Name      string    `cbor:"1,keyasint,omitempty"`
	Content   []byte    `cbor:"2,keyasint,omitempty"`
	Resources int       `cbor:"3,keyasint,omitempty"`
	Added     time.Time `cbor:"4,keyasint,omitzero"`
	Index     uint64    `cbor:"5,keyasint,omitempty"` // of the log entry that last changed it
	Command   string    `cbor:"6,keyasint,omitempty"` // that entry's ID, to know a repeat
}

// Removed tells whether it is no longer in the catalog.
func (d Document) Removed() bool { return len(d.Content) == 0 }

// CheckDocumentName refuses what could not be the base name of a file.
func CheckDocumentName(name string) *api.Error {
	if name == "" || len(name) > maxDocumentName || !utf8.ValidString(name) || strings.Contains(name, "/") || strings.ContainsFunc(name, unicode.IsControl) {
		return api.Errorf(api.CodeInvalid, "%.80q cannot name a document; give a file's name of up to %d bytes, without its folder", name, maxDocumentName)
	}
	return nil
}

// CheckRoom refuses documents that would take some others past MaxCatalog.
func CheckRoom(held map[string]Document, added []Document) *api.Error {
	size := 0
	for _, d := range held {
		size += len(d.Content)
	}
	for _, d := range added {
		size += len(d.Content) - len(held[d.Name].Content)
	}
	if size > MaxCatalog {
		return api.Errorf(api.CodeTooLarge, "the documents would be past the limit of %d MiB in all; `osiris catalog list` shows what could be removed", MaxCatalog>>20)
	}
	return nil
}

// Documents returns all, removed ones too, as far as this peer has applied the log.
func (b *Backbone) Documents() []Document {
	return read(b.fsm, func(s *state) []Document { return slices.Collect(maps.Values(s.Documents)) })
}

// FreshIndex returns, on the leader alone, an index above all that any leader has had before.
func (b *Backbone) FreshIndex(ctx context.Context) (uint64, error) {
	t := b.term.Load()
	if t == nil {
		return 0, errNotLeader
	}
	result, err := t.apply(ctx, Command{Tick: true})
	if err != nil {
		return 0, errNotLeader
	}
	return result.Index, nil
}

// addDocument takes a survivor's, if it is newer than the log's.
func (s *Salvage) addDocument(d Document) {
	if d.Index > s.state.Documents[d.Name].Index {
		s.state.Documents[d.Name] = d
	}
}

func (s *state) addDocuments(index uint64, c Command) Result {
	if refusal := CheckRoom(s.Documents, c.AddDocuments); refusal != nil {
		return Result{Refusal: refusal}
	}
	var result Result
	for _, d := range c.AddDocuments {
		if !bytes.Equal(s.Documents[d.Name].Content, d.Content) {
			d.Added, d.Index, d.Command = c.Time, index, c.ID
			s.Documents[d.Name] = d
		}
		result.Changed = append(result.Changed, s.Documents[d.Name].Command == c.ID)
	}
	return result
}

func (s *state) removeDocument(index uint64, c Command) Result {
	switch d := s.Documents[c.RemoveDocument]; {
	case !d.Removed():
		s.Documents[d.Name] = Document{Name: d.Name, Index: index, Command: c.ID}
	case d.Command != c.ID:
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(s.Documents)), func(name string) bool { return s.Documents[name].Removed() })
		return Result{Refusal: api.Errorf(api.CodeNotFound, "the catalog has no document %q; `osiris catalog list` lists them.%s",
			c.RemoveDocument, source.DidYouMean(c.RemoveDocument, names))}
	}
	return Result{}
}
