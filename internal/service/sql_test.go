package service

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/source"
)

func TestTheOutcomesOfAStatement(t *testing.T) {
	const endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT max(n) FROM c"
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a.db"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		dsn, query, args string
		timeout          time.Duration
		cancel           bool
		want             call.Outcome
	}{
		"bad statement": {dsn: `"a.db"`, query: "SELECT * FROM absent", args: "[]", want: call.Outcome{Kind: call.Permanent, Code: "sql_42P01"}},
		"bad args":      {dsn: `"a.db"`, query: "SELECT ?", args: "[input.absent.n]", want: call.Outcome{Kind: call.Permanent, Code: call.CodeExpression}},
		"large":         {dsn: `"a.db"`, query: "SELECT zeroblob(13000000)", args: "[]", want: call.Outcome{Kind: call.Permanent, Code: call.CodeTooLarge}},
		"no database":   {dsn: `"b.db"`, query: "SELECT 1", args: "[]", want: call.Outcome{Kind: call.Transient, Code: call.CodeConnection}},
		"no variable":   {dsn: `env("OSIRIS_UNSET_DSN")`, query: "SELECT 1", args: "[]", want: call.Outcome{Kind: call.Unavailable, Code: call.CodeNoProvider}},
		"late":          {dsn: `"a.db"`, query: endless, args: "[]", timeout: 50 * time.Millisecond, want: call.Outcome{Kind: call.Transient, Code: call.CodeTimeout, Unknown: true}},
		"cancelled":     {dsn: `"a.db"`, query: endless, args: "[]", cancel: true, want: call.Outcome{Kind: call.Transient, Code: call.CodeCancelled, Unknown: true}},
	} {
		stored := source.Stored{Dir: dir, Text: fmt.Sprintf("source \"a\" {\ndriver = \"sqlite\"\ndsn = %s\n}\n"+
			"service \"s\" {\nsql {\nsource = \"a\"\nquery = %q\nargs = %s\n}\n}", c.dsn, c.query, c.args)}
		from, err := source.Load(stored, data.Decode)
		if err != nil {
			t.Fatal(err)
		}
		s, err := source.Load(stored, Decode)
		if err != nil {
			t.Fatal(err)
		}
		s.SQL.Find = func(string) *data.Source { return from }
		done := make(chan call.Outcome, 1)
		if interrupt := s.Start(call.Request{Input: []byte("{}"), Timeout: c.timeout}, func(o call.Outcome) { done <- o }); c.cancel {
			interrupt()
		}
		if got := <-done; got.Kind != c.want.Kind || got.Code != c.want.Code || got.Unknown != c.want.Unknown {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
		from.Close()
	}
}
