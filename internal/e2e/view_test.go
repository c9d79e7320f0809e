//go:build unix

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

var viewSeed = flag.Uint64("view-seed", 1, "the seed of the changes and kills under the views")

// Each source's tables are in a schema of its name at the judge, which so takes the same queries. Notes have no key.
const (
	factoryTables  = "CREATE TABLE lifts (code bigint PRIMARY KEY, model varchar(9), weight decimal(6,2)); CREATE TABLE bulk (id int PRIMARY KEY, round int);"
	workshopTables = "CREATE TABLE repairs (id int PRIMARY KEY, code int, cost decimal(8,3), status varchar(9)); CREATE TABLE notes (repair int, note varchar(9));"
	bulkRows       = 8000
)

var judgedViews = map[string]string{
	"open":   "SELECT l.code, l.model, r.cost FROM factory.lifts l JOIN workshop.repairs r ON r.code = l.code WHERE r.status <> 'done'",
	"noted":  "SELECT l.model, r.status, n.note FROM factory.lifts l LEFT JOIN workshop.repairs r ON r.code = l.code LEFT JOIN workshop.notes n ON n.repair = r.id",
	"priced": "SELECT r.id, l.weight FROM workshop.repairs r LEFT JOIN factory.lifts l ON l.weight = r.cost AND l.model LIKE 'm%' WHERE r.code IS NOT NULL",
	"bulk":   "SELECT round FROM factory.bulk",
}

// churn makes the same random changes to the sources and to the judge.
type churn struct {
	dice              *rand.Rand
	factory, workshop *database.DB
	judge             *database.DB
	last              int // of the keys
}

func (c *churn) exec(db *database.DB, script string) {
	db.Exec("BEGIN;" + script + "COMMIT")
	c.judge.Exec("SET search_path = factory, workshop;" + script)
}

func (c *churn) oneOf(values ...string) string { return values[c.dice.IntN(len(values))] }

func (c *churn) round() {
	near := func() int { return max(0, c.last-c.dice.IntN(30)) }
	amount := func() string { return c.oneOf("1.5", "2", "1000.25", "NULL") }
	for range 3 {
		var lifts, repairs string
		for range 8 {
			c.last++
			lifts += fmt.Sprintf("INSERT INTO lifts VALUES (%d, %s, %s);", c.last, c.oneOf("'m1'", "'m2'", "'x'", "NULL"), amount())
			lifts += c.oneOf(
				fmt.Sprintf("DELETE FROM lifts WHERE code = %d;", near()),
				fmt.Sprintf("UPDATE lifts SET code = -code WHERE code = %d;", near()),
				fmt.Sprintf("UPDATE lifts SET weight = %s WHERE code %% 9 = %d;", amount(), c.dice.IntN(9)))
			repairs += fmt.Sprintf("INSERT INTO repairs VALUES (%d, %s, %s, 'open');", c.last, c.oneOf(fmt.Sprint(near()), fmt.Sprint(near()), "NULL"), amount())
			repairs += fmt.Sprintf("INSERT INTO notes VALUES (%d, %s), (%[1]d, 'a');", near(), c.oneOf("'a'", "'b'", "NULL"))
			repairs += c.oneOf(
				fmt.Sprintf("DELETE FROM repairs WHERE code = %d; DELETE FROM notes WHERE repair = %d;", near(), near()),
				fmt.Sprintf("UPDATE repairs SET id = -id, code = %d WHERE id = %d;", near(), near()),
				fmt.Sprintf("UPDATE repairs SET status = %s WHERE id %% 7 = %d;", c.oneOf("'done'", "'late'", "NULL"), c.dice.IntN(7)),
				fmt.Sprintf("UPDATE notes SET repair = repair + 1 WHERE note = 'a' AND repair > %d;", near()))
		}
		c.exec(c.factory, lifts)
		c.exec(c.workshop, repairs)
	}
	c.factory.Exec("BEGIN; DELETE FROM lifts; ROLLBACK")
	if c.dice.IntN(4) == 0 {
		c.exec(c.workshop, "TRUNCATE notes;")
	}
}

// printed returns a view's rows as a database prints them, sorted.
func printed(view api.ViewRows) (rows []string) {
	for _, row := range view.Rows {
		var values map[string]json.RawMessage
		_ = json.Unmarshal(row, &values) // a wrong row fails the comparison
		var cells []string
		for _, column := range view.Columns {
			cells = append(cells, strings.Trim(strings.Replace(string(values[column]), "null", "NULL", 1), `"`))
		}
		rows = append(rows, strings.Join(cells, "|"))
	}
	slices.Sort(rows)
	return rows
}

func (c *churn) judgeViews(t *testing.T, at *peer, when string) {
	t.Helper()
	for name, query := range judgedViews {
		var want, got []string
		for _, row := range c.judge.Query(query) {
			want = append(want, strings.Join(row, "|"))
		}
		slices.Sort(want)
		var view api.ViewRows
		var err error
		defer func() {
			if t.Failed() && !slices.Equal(got, want) {
				t.Logf("seed %d: %+v, %v\n got %.2000s\nwant %.2000s", *viewSeed, view.View, err, fmt.Sprint(got), fmt.Sprint(want))
			}
		}()
		testbed.Eventually(t, fmt.Sprintf("the view %s equals its query %s", name, when), func() bool {
			view, err = api.AllRows(t.Context(), at.client, api.ViewFilter{Name: name})
			got = printed(view)
			return err == nil && slices.Equal(got, want) && view.Lag == 0
		})
	}
}

// It restarts the servers, so no other test here may use them while it runs.
func TestViewsEqualTheirQueriesThroughKills(t *testing.T) {
	peers := &cluster{ledger: newLedger(t)}
	c := &churn{dice: rand.New(rand.NewPCG(*viewSeed, 0)), factory: database.Postgres(t), workshop: database.MariaDB(t), judge: database.Postgres(t)}
	c.factory.Exec(factoryTables)
	c.workshop.Exec(workshopTables)
	c.judge.Exec("CREATE SCHEMA factory; CREATE SCHEMA workshop; SET search_path = factory;" + factoryTables + "SET search_path = workshop;" + workshopTables)
	c.exec(c.factory, fmt.Sprintf("INSERT INTO bulk SELECT n, 0 FROM generate_series(1, %d) n;", bulkRows))
	c.round()

	reader := peers.add("reader")
	add := func(name, blocks string) *peer {
		p := peers.addWith([]string{"--backbone=false"}, name)
		p.load("register", blocks)
		return p
	}
	var blocks string
	for name, query := range judgedViews {
		blocks += fmt.Sprintf("view %q { query = %q }\n", name, query)
	}
	a, b, viewer := add("a", c.factory.Source("factory")), add("b", c.workshop.Source("workshop")), add("viewer", blocks)
	defer watchForHalves(t, reader)()

	faults := []func(){
		func() { viewer.Kill(); c.round(); viewer.up() },
		func() { a.Kill(); c.round(); a.up() },
		func() { b.Kill(); c.round(); b.up() },
		func() { c.factory.Server.Restart(t) },
		func() { c.workshop.Server.Restart(t) },
	}
	for _, i := range c.dice.Perm(len(faults)) {
		c.round()
		c.exec(c.factory, "UPDATE bulk SET round = round + 1;")
		time.Sleep(time.Duration(c.dice.IntN(80)) * time.Millisecond) // to strike somewhere within that transaction
		faults[i]()
		c.round()
		c.judgeViews(t, reader, fmt.Sprint("after fault ", i))
	}
}

// watchForHalves fails the test if the rows of the view "bulk", which always change together, ever differ.
func watchForHalves(t *testing.T, at *peer) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var watching sync.WaitGroup
	watching.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(30 * time.Millisecond) {
			view, err := api.AllRows(ctx, at.client, api.ViewFilter{Name: "bulk"})
			if err == nil && (len(view.Rows) != bulkRows || slices.ContainsFunc(view.Rows, func(row json.RawMessage) bool { return !bytes.Equal(row, view.Rows[0]) })) {
				t.Errorf("the view shows a part of a transaction: %v in %d rows", slices.Compact(printed(view)), len(view.Rows))
				return
			}
		}
	})
	return func() { cancel(); watching.Wait() }
}
