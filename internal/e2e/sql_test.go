//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

// muffler stands between a peer and a database. While it is on, the answer to the commit of a repair never arrives.
type muffler struct {
	on   atomic.Bool
	addr string
}

func newMuffler(t *testing.T, server string) *muffler {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	m := &muffler{addr: listener.Addr().String()}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", server); err == nil {
				m.connect(near, far)
			}
		}
	}()
	return m
}

func (m *muffler) connect(near, far net.Conn) {
	forward := func(from, to net.Conn, passes func([]byte) bool) {
		defer to.Close()
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			if passes(buffer[:n]) {
				_, _ = to.Write(buffer[:n]) // the other direction meets the same failure
			}
		}
	}
	var inserted bool
	var muffled atomic.Bool
	go forward(near, far, func(sent []byte) bool {
		inserted = inserted || bytes.Contains(sent, []byte("INSERT INTO repairs"))
		if inserted && m.on.Load() && bytes.Contains(sent, []byte("COMMIT")) {
			muffled.Store(true)
		}
		return true
	})
	go forward(far, near, func([]byte) bool { return !muffled.Load() })
}

func TestExactlyOnceThroughAKillAfterTheDatabaseHasCommitted(t *testing.T) {
	a := newCluster(t).add("a")
	type trial struct {
		db              *database.DB
		id, output, all string
	}
	var trials []trial
	var mufflers []*muffler
	for _, once := range []bool{true, false} { // without it, the same kill repeats the row
		for _, db := range []*database.DB{database.Postgres(t), database.MariaDB(t)} {
			db.Exec("CREATE TABLE repairs (id serial, code text)")
			server := fmt.Sprint("127.0.0.1:", db.Server.Port)
			m := newMuffler(t, server)
			m.on.Store(true)
			a.load("register", strings.Replace(db.Source(db.Name), server, m.addr, 1)+fmt.Sprintf(`
service %[1]q {
  sql {
    source       = %[1]q
    query        = "INSERT INTO repairs (code) VALUES (%s) RETURNING id"
    args         = [input.code]
    exactly_once = %v
  }
}`, db.Name, map[string]string{"postgres": "$1", "mysql": "?"}[db.Driver], once))
			started, err := a.client.Start(t.Context(), api.StartRequest{Service: db.Name, Input: json.RawMessage(`{"code":"L7"}`)}, 0)
			testbed.Must(t, err)
			testbed.Eventually(t, "the database has committed", func() bool { return len(db.Query("SELECT id FROM repairs")) == 1 })
			next := trial{db, started.ID, `{"rows":[{"id":2}],"affected":1}`, "[[1] [2]]"}
			if once {
				next.output, next.all = `{"rows":[{"id":1}],"affected":1}`, "[[1]]"
			}
			trials, mufflers = append(trials, next), append(mufflers, m)
		}
	}

	a.Kill()
	for _, m := range mufflers {
		m.on.Store(false)
	}
	a.up()

	for _, trial := range trials {
		equal(t, "the output on "+trial.db.Driver, string(a.ends(trial.id, api.Completed).Output), trial.output)
		equal(t, "the rows on "+trial.db.Driver, fmt.Sprint(trial.db.Query("SELECT id FROM repairs ORDER BY id")), trial.all)
	}
	shown := a.Output() + a.osiris("sources", "--json") + a.osiris("catalog", "lookup", "search Source s register s", "--json")
	equal(t, "the password shows", strings.Contains(shown, database.Password), false)
}
