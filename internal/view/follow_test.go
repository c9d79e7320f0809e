package view

import (
	"fmt"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/view/internal/query"
)

type noSources struct{ cluster.Repo }

func (noSources) Sources() []cluster.Source { return nil }

func TestALargeTransactionDoesNotSwallowTheNext(t *testing.T) {
	q, err := query.Parse("SELECT id, photo FROM s.t")
	testbed.Must(t, err)
	k := &Keeper{Config: Config{Dir: t.TempDir(), Repo: noSources{}, Source: func(string) *data.Source { return nil }}, life: t.Context()}
	v, err := k.openView(&Block{Name: "v", query: q})
	testbed.Must(t, err)
	defer v.close()
	a := &applier{follower: v.followers[0]}
	defer a.abort()

	shapes := []shape{{Columns: []query.Column{{Name: "id", Type: "int4", Key: true}, {Name: "photo", Type: "text"}}}}
	row := [][]byte{[]byte("1"), fmt.Appendf(nil, `"%s"`, strings.Repeat("x", 7<<20))}
	testbed.Must(t, a.apply(t.Context(), []batch{{Shapes: shapes, Changes: []change{{Truncate: true}}, Position: []byte("loaded")}}))
	testbed.Must(t, a.apply(t.Context(), []batch{
		{Shapes: shapes, Changes: []change{{After: row}}, Partial: true, Position: []byte("amid")},
		{Position: []byte("inserted")},
		{Shapes: shapes, Changes: []change{{Before: row, Last: true}}, Position: []byte("deleted")},
	}))
	if state := v.store.State(); state.Head != 2 || state.Rows != 0 {
		t.Errorf("an insert and a delete give %d changes and %d rows", state.Head, state.Rows)
	}
}
