//go:build unix

package node

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

// viewScene has a database at the peer "source", views on "viewer", and a reader that has neither.
type viewScene struct {
	*testing.T
	db                     *database.DB
	reader, source, viewer *Node
	configs                map[*Node]Config
	started                chan string // the input of each instance
}

func TestViews(t *testing.T) {
	t.Parallel()
	s := &viewScene{T: t, db: database.Postgres(t), configs: map[*Node]Config{}, started: make(chan string, 100)}
	s.db.Exec(`CREATE TABLE lifts (code int PRIMARY KEY, model text); CREATE TABLE repairs (id int PRIMARY KEY, code int, item text, note text);
		INSERT INTO lifts VALUES (1, 'old'), (2, 'new'); INSERT INTO repairs VALUES (1, 1, 'door')`)
	s.reader = start(t, loopback(t, "reader", nil, Func("note", func(_ context.Context, input json.RawMessage) (any, error) {
		s.started <- string(input)
		return nil, nil
	})))
	s.source, s.viewer = s.join("source"), s.join("viewer")
	s.register(s.source, s.db.Source("plant", `allow = ["fitter"]`))
	if warnings := s.view("v", "SELECT model, item FROM plant.lifts l JOIN plant.repairs r ON r.code = l.code"); len(warnings) > 0 {
		t.Fatal(warnings)
	}
	s.shows("v", `{"model":"old","item":"door"}`)
	newContract(t, s.reader).asks(200, "GET /v1/views/v?limit=1", "")

	s.leavingNamesWhatStays()
	s.changesReachWatchersAndTriggers()
	s.readersNeedTheSourcesRoles()
	s.mistakesAreNamedAndMended()
	s.pagesShowOneMoment()
	s.aSourceThatIsDownLagsAndIsLetGo()
}

func (s *viewScene) join(name string) *Node {
	config := loopback(s, name, s.reader)
	config.OffBackbone = true
	return s.startAs(config)
}

func (s *viewScene) startAs(config Config) *Node {
	n := start(s, config)
	s.configs[n] = config
	return n
}

func (s *viewScene) register(n *Node, text string) []string {
	return must(n.peer.Register(s.Context(), []api.File{{Name: "f.hcl", Text: text}})).Warnings
}

func (s *viewScene) view(name, query string) []string {
	return s.register(s.viewer, fmt.Sprintf("view %q { query = %q }", name, query))
}

func (s *viewScene) shows(name string, want ...string) {
	s.Helper()
	eventually(s.T, fmt.Sprint(name, " shows ", want), func() bool {
		view, err := s.reader.GetView(s.Context(), name)
		return err == nil && view.Lag == 0 && slices.EqualFunc(view.Rows, want, func(row json.RawMessage, want string) bool { return string(row) == want })
	})
}

// watch returns a function that checks the next event, and gives its id.
func (s *viewScene) watch(after string) func(want string) string {
	ctx, cancel := context.WithTimeout(s.Context(), patience)
	next, end := iter.Pull2(s.reader.WatchView(ctx, "v", after))
	s.Cleanup(func() { cancel(); end() })
	return func(want string) string {
		s.Helper()
		e, err, _ := next()
		if got := fmt.Sprintf("%s %s %s", e.Op, e.Before, e.After); err != nil || !strings.HasPrefix(got, want) {
			s.Fatalf("the watch gives %s, %v; want %s", got, err, want)
		}
		return e.ID
	}
}

func (s *viewScene) leavingNamesWhatStays() {
	for n, want := range map[*Node]string{s.source: "the sources of source do not move: plant", s.viewer: "the views of viewer do not move: v"} {
		eventually(s.T, "a peer that is about to leave warns that "+want, func() bool {
			outlook, err := n.peer.Departure(s.Context())
			return err == nil && strings.Contains(fmt.Sprint(outlook.Warnings), want)
		})
	}
}

func (s *viewScene) changesReachWatchersAndTriggers() {
	deploy(s, s.reader, `process "note" {
  step "note" {
    service = "note"
    input   = input
  }
}`)
	s.register(s.reader, `trigger "t" {
  process = "note"
  changes { view = "v" }
  input    = [event.table, event.op, try(event.after.item, null)]
  order_by = "all"
}`)
	next := s.watch("")
	next(`insert null {"model":"old","item":"door"}`)
	s.db.Exec("INSERT INTO repairs VALUES (2, 2, 'rope')")
	id := next(`insert null {"model":"new","item":"rope"}`)

	// What happens while the view's peer is down comes transaction by transaction, each as what it comes to.
	stop(s, s.viewer)
	_, err := s.reader.peer.ViewRows(s.Context(), api.ViewFilter{Name: "v"})
	refusal(s.T, err, api.CodeUnavailable, "no answer from viewer")
	s.db.Exec("UPDATE repairs SET item = 'draft' WHERE id = 2; UPDATE repairs SET item = 'cable' WHERE id = 2")
	s.db.Exec("UPDATE repairs SET note = 'not in the view'")
	s.db.Exec("DELETE FROM lifts WHERE code = 2")
	s.viewer = s.startAs(s.configs[s.viewer])
	s.shows("v", `{"model":"old","item":"door"}`)
	next = s.watch(id)
	next(`update {"model":"new","item":"rope"} {"model":"new","item":"cable"}`)
	id = next(`delete {"model":"new","item":"cable"} null`)
	eventually(s.T, "each change has started an instance", func() bool { return len(s.started) >= 3 })
	for _, want := range []string{`["v","insert","rope"]`, `["v","update","cable"]`, `["v","delete",null]`} {
		if got := <-s.started; got != want {
			s.Errorf("an instance has the input %s, want %s", got, want)
		}
	}

	s.view("v", "SELECT item FROM plant.repairs WHERE id = 1")
	next = s.watch(id)
	next("gap")
	next(`insert null {"item":"door"}`)
}

func (s *viewScene) readersNeedTheSourcesRoles() {
	as := func(roles ...string) context.Context {
		return access.With(s.Context(), &access.Caller{Name: "ann", Roles: roles})
	}
	_, err := s.reader.peer.ViewRows(as(access.Viewer), api.ViewFilter{Name: "v"})
	refusal(s.T, err, api.CodeDenied, "plant", "fitter")
	refusal(s.T, s.reader.peer.WatchView(as(access.Viewer), api.ViewWatch{Name: "v", OnlyChanges: true}, nil), api.CodeDenied)
	must(s.reader.peer.ViewRows(as(access.Viewer, "fitter"), api.ViewFilter{Name: "v"}))
}

func (s *viewScene) mistakesAreNamedAndMended() {
	_, err := s.viewer.peer.Register(s.Context(), []api.File{{Name: "f.hcl", Text: `view "v" { query = "SELECT id FROM plant.nowhere" }`}})
	refusal(s.T, err, api.CodeInvalid, "nowhere")
	s.shows("v", `{"item":"door"}`)
	if warnings := s.view("w", "SELECT id FROM nobody.repairs"); len(warnings) != 1 || !strings.Contains(warnings[0], "no peer has a source") {
		s.Errorf("an unknown source gives the warnings %q", warnings)
	}
	_, err = s.viewer.peer.Register(s.Context(), []api.File{{Name: "f.hcl", Text: `view "v" { query = "SELECT id, cost FROM plant.repairs" }`}})
	refusal(s.T, err, api.CodeInvalid, "no column cost in plant.repairs")
	s.shows("v", `{"item":"door"}`)
	s.db.Exec("ALTER TABLE repairs ADD cost numeric DEFAULT 1.50")
	s.view("w", "SELECT id, cost FROM plant.repairs WHERE id = 1")
	s.shows("w", `{"id":1,"cost":1.50}`)

	s.view("w", "SELECT * FROM plant.lifts")
	s.db.Exec("ALTER TABLE lifts ADD floors int DEFAULT 9; INSERT INTO lifts VALUES (3, 'tall', 40)")
	s.shows("w", `{"code":1,"model":"old","floors":9}`, `{"code":3,"model":"tall","floors":40}`)
}

func (s *viewScene) pagesShowOneMoment() {
	s.db.Exec("INSERT INTO lifts SELECT n, repeat('m', 100000) FROM generate_series(10, 59) n")
	var first api.ViewRows
	eventually(s.T, "the view has several pages", func() bool {
		first = must(s.reader.peer.ViewRows(s.Context(), api.ViewFilter{Name: "w"}))
		return first.Next != ""
	})
	s.db.Exec("TRUNCATE lifts")
	s.shows("w")
	rest := must(api.AllRows(s.Context(), s.reader.peer, api.ViewFilter{Name: "w", After: first.Next}))
	if rows := len(first.Rows) + len(rest.Rows); rows != 52 || rest.Count != 52 {
		s.Errorf("the pages have %d rows, and count %d", rows, rest.Count)
	}
	_, err := s.reader.peer.ViewRows(s.Context(), api.ViewFilter{Name: "w", After: first.Next})
	refusal(s.T, err, api.CodeConflict, "begin again")
}

func (s *viewScene) aSourceThatIsDownLagsAndIsLetGo() {
	slots := func(want string) {
		s.Helper()
		eventually(s.T, "the slots are "+want, func() bool {
			return s.db.Query("SELECT count(*) FROM pg_replication_slots WHERE database = current_database()")[0][0] == want
		})
	}
	slots("2")
	testbed.Must(s, s.viewer.peer.Unregister(s.Context(), "w"))
	slots("1")

	stop(s, s.source)
	eventually(s.T, "the view says that it lags", func() bool {
		view := must(s.reader.peer.ViewRows(s.Context(), api.ViewFilter{Name: "v"}))
		return view.State == api.ViewLagging && view.Lag > 0 && len(view.Rows) == 1 && slices.Equal(view.Errors(), []string{"plant: its peer source does not answer"})
	})
	testbed.Must(s, s.viewer.peer.Unregister(s.Context(), "view:v"))
	s.startAs(s.configs[s.source])
	slots("0")
	_, err := s.reader.peer.ViewRows(s.Context(), api.ViewFilter{Name: "v"})
	refusal(s.T, err, api.CodeNotFound)
}
