package node

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/client"
	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
)

// sqliteSource returns a source block for a new, empty database.
func sqliteSource(t testing.TB, name, more string) string {
	path := filepath.Join(t.TempDir(), name+" #1.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf("source %q {\n driver = \"sqlite\"\n dsn = %q\n %s\n}\n", name, path, more)
}

func sqlService(name, source, query string) string {
	return fmt.Sprintf("service %q {\n sql {\n source = %q\n query = %q\n args = input.args\n}\n}\n", name, source, query)
}

func registerText(t *testing.T, n *Node, text string) api.Registered {
	return must(n.peer.Register(t.Context(), []api.File{{Name: "f.hcl", Dir: t.TempDir(), Text: text}}))
}

// gathered returns the rows in the order of their text, and the missing as "source@peer: error".
func gathered(ctx context.Context, n *Node, topic, statement string, args ...any) (rows, missing string, err error) {
	var all []string
	gaps, err := n.Query(ctx, topic, statement, func(row json.RawMessage) error {
		all = append(all, string(row))
		return nil
	}, args...)
	for _, m := range gaps {
		missing += m.Source + "@" + m.Peer + ": " + m.Error + "\n"
	}
	slices.Sort(all)
	return strings.Join(all, ""), missing, err
}

const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT n FROM c"

func TestSourcesAndQueries(t *testing.T) {
	t.Parallel()
	configA := loopback(t, "a", nil)
	a := start(t, configA)
	configB, configC := loopback(t, "b", a), loopback(t, "c", a)
	configB.OffBackbone, configC.OffBackbone = true, true
	b, c := start(t, configB), start(t, configC)
	registerText(t, a, sqliteSource(t, "north", `topics = ["lifts"]`))
	registerText(t, b, sqliteSource(t, "south", `topics = ["lifts", "far"]`)+sqlService("south.ask", "south", "SELECT ? AS n"))
	expect := func(t *testing.T, ctx context.Context, wantRows, wantMissing string) {
		t.Helper()
		rows, missing, err := gathered(ctx, c, "lifts", "SELECT ? AS n", 9007199254740993)
		if rows = strings.ReplaceAll(rows, `,"n":9007199254740993`, ""); rows != wantRows || missing != wantMissing || err != nil {
			t.Errorf("got %s, missing %q, error %v; want %s, missing %q", rows, missing, err, wantRows, wantMissing)
		}
	}
	const north, south = `{"_source":"north"}`, `{"_source":"south"}`
	callAs := func(ctx context.Context, service, input string) api.Instance {
		return must(c.peer.Start(ctx, api.StartRequest{Service: service, Input: json.RawMessage(input)}, patience))
	}

	t.Run("a peer with no source asks them all", func(t *testing.T) {
		expect(t, t.Context(), north+south, "")
		_, _, err := gathered(t.Context(), c, "lift", "SELECT 1")
		refusal(t, err, api.CodeNotFound, `Did you mean "lifts"`)
	})
	t.Run("rows stream until the reader has had enough", func(t *testing.T) {
		remote := must(client.New(client.Config{URL: c.URL(), Token: c.Token()}))
		defer remote.Close()
		enough := errors.New("enough")
		for range 10 { // more than a source has connections
			count := 0
			_, err := remote.Query(t.Context(), "far", endless, func(row json.RawMessage) error {
				if count++; string(row) != fmt.Sprintf(`{"_source":"south","n":%d}`, count) {
					return fmt.Errorf("row %d is %s", count, row)
				} else if count == 15_000 {
					return enough
				}
				return nil
			})
			if !errors.Is(err, enough) {
				t.Fatal(err)
			}
		}
	})
	t.Run("a source that is late is named", func(t *testing.T) {
		result := must(c.peer.Query(t.Context(), api.Query{Topic: "far", Query: endless + " WHERE n = 1", Timeout: 200 * time.Millisecond},
			func([]json.RawMessage) error { return nil }))
		if len(result.Missing) != 1 || !strings.HasSuffix(result.Missing[0].Error, "it did not finish within 200ms") {
			t.Errorf("missing: %+v", result.Missing)
		}
	})
	t.Run("a process asks", func(t *testing.T) {
		got := callAs(t.Context(), "osiris.query", `{"topic":"far","query":"SELECT ? AS n","args":["x"]}`)
		if want := `{"rows":[{"_source":"south","n":"x"}],"missing":[]}`; string(got.Output) != want {
			t.Errorf("got %s and %+v, want %s", got.Output, got.Error, want)
		}
		for input, code := range map[string]string{
			`{"topic":"far","sql":"SELECT 1"}`:    codeBadInput,
			`{"topic":"none","query":"SELECT 1"}`: api.CodeNotFound,
			`{"topic":"far","query":"WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT 1 FROM c) SELECT zeroblob(1000000) FROM c"}`: api.CodeTooLarge,
		} {
			if got := callAs(t.Context(), "osiris.query", input); got.Error == nil || got.Error.Code != code {
				t.Errorf("%s: got %+v, want %s", input, got.Error, code)
			}
		}
	})
	t.Run("the catalog lists them", func(t *testing.T) {
		found := must(c.Lookup(t.Context(), "search Source s register s where s.topics? = 'far' AND s.driver = 'sqlite' AND s.peers?.name = 'b'", true))
		if len(found) != 1 || found[0].ID != "osiris://sources/south" {
			t.Errorf("found %+v", found)
		}
	})
	t.Run("allow holds for queries and services", func(t *testing.T) {
		registerText(t, b, sqliteSource(t, "vault", "topics = [\"lifts\", \"money\"]\nallow = [\"finance\"]")+sqlService("vault.ask", "vault", "SELECT 1")+
			strings.Replace(sqlService("vault.wide", "vault", "SELECT 1"), " sql {", "allow = [\"operator\"]\nsql {", 1))
		clerk := access.With(t.Context(), &access.Caller{Name: "clerk", Roles: []string{access.Operator}})
		treasurer := access.With(t.Context(), &access.Caller{Name: "treasurer", Roles: []string{"finance", access.Operator}})
		expect(t, treasurer, north+south+`{"_source":"vault"}`, "")
		expect(t, clerk, north+south, "vault@b: denied: it needs the role finance, and clerk has only operator\n")
		_, _, err := gathered(clerk, c, "money", "SELECT 1")
		refusal(t, err, api.CodeDenied, "finance")
		for service, input := range map[string]string{"osiris.query": `{"topic":"money","query":"SELECT 1"}`, "vault.ask": `{"args":[]}`, "vault.wide": `{"args":[]}`} {
			got, err := c.peer.Start(clerk, api.StartRequest{Service: service, Input: json.RawMessage(input)}, patience)
			if !refusedAs(err, api.CodeDenied) && (got.Error == nil || got.Error.Code != "denied") {
				t.Errorf("%s for the clerk: %+v, %v", service, got.Error, err)
			}
			if got := callAs(treasurer, service, input); got.Status != api.Completed {
				t.Errorf("%s for the treasurer: %+v", service, got.Error)
			}
		}
		if err := b.peer.Unregister(t.Context(), "source:vault"); err != nil {
			t.Fatal(err)
		}
		expect(t, clerk, north+south, "")
	})
	t.Run("one that cannot be used is reported", func(t *testing.T) {
		registered := registerText(t, b, "source \"typo\" {\n driver = \"sqlite\"\n dsn = \"absent.db\"\n}\n"+sqlService("orphan", "nowhere", "SELECT 1"))
		if w := registered.Warnings; len(w) != 2 || !strings.Contains(w[0], "absent.db") || !strings.Contains(w[1], `"nowhere"`) {
			t.Errorf("warnings: %q", w)
		}
		findings := must(c.peer.Doctor(t.Context())).Findings
		if !slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Code == "source_down" && strings.Contains(f.Cause, `"typo" on b`) }) {
			t.Errorf("findings: %+v", findings)
		}
	})

	stop(t, b)
	expect(t, t.Context(), north, "south@b: the peer b is out of reach\n")
	configB.Join = ""
	start(t, configB)
	eventually(t, "the source answers after a restart", func() bool {
		_, missing, err := gathered(t.Context(), c, "lifts", "SELECT 1")
		return missing == "" && err == nil
	})
	if got := callAs(t.Context(), "south.ask", `{"args":[7]}`); string(got.Output) != `{"rows":[{"n":7}],"affected":0}` {
		t.Errorf("after a restart the service gives %s and %+v", got.Output, got.Error)
	}
	stop(t, a)
	if _, missing, err := gathered(t.Context(), c, "lifts", "SELECT 1"); !strings.HasPrefix(missing, "north@a: the peer a is out of reach\n") || err != nil {
		t.Errorf("with no backbone: missing %q, error %v", missing, err)
	}
}
