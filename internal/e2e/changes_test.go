//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

func changesOf(table string) string {
	return fmt.Sprintf("changes {\nsource = \"plant\"\ntable = %q\n}", table)
}

func TestEachChangedRowGetsOneInstanceThroughKills(t *testing.T) {
	const rows, noted = 10_000, 50 // one transaction of many batches, of which some rows are noted
	for _, db := range []*database.DB{database.Postgres(t), database.MariaDB(t)} {
		c := &cluster{ledger: newLedger(t)} // not in parallel, since it stops servers that other tests use
		a := c.add("a", "note")
		db.Exec("CREATE TABLE alarms (id int PRIMARY KEY)")
		a.load("deploy", noteProcess)
		a.load("register", db.Source("plant")+noteTrigger(changesOf("alarms"),
			fmt.Sprintf("when = event.after.id %% %d == 0", rows/noted), "input = event.after.id", "order_by = event.table"))
		a.Kill()
		series := map[string]string{"postgres": "generate_series(1, %d) seq", "mysql": "seq_1_to_%d"}[db.Driver]
		db.Exec("INSERT INTO alarms SELECT seq FROM " + fmt.Sprintf(series, rows))
		for _, progress := range []uint64{1, rows / 3} {
			a.up()
			// Eventually pauses for so long that the transaction could end before the kill.
			for began := time.Now(); a.trigger().Events < progress; {
				if time.Since(began) > testbed.Patience {
					t.Fatalf("no change is reported: %+v", a.trigger())
				}
			}
			a.Kill()
		}
		db.Server.Stop(t)
		a.up()
		testbed.Eventually(t, "the trigger says that its database is down", func() bool { return strings.Contains(a.trigger().SourceError, "cannot connect") })
		db.Server.Start(t)
		db.Exec(fmt.Sprint("INSERT INTO alarms VALUES (", 2*rows, ")"))

		c.notedOnce(a, noted+1)
		equal(t, "events", a.trigger().Events, rows+1)
		equal(t, "the error", a.trigger().SourceError, "")
		var order []int
		for _, call := range c.calls("note") {
			id, err := strconv.Atoi(call.input)
			testbed.Must(t, err)
			order = append(order, id)
		}
		equal(t, "noted in order", slices.IsSorted(order), true)
		equal(t, "the password shows", strings.Contains(a.Output(), database.Password), false)
		a.Kill()
	}
}

func TestATriggerOnATableFromRegisterToUnregister(t *testing.T) {
	c, db := newCluster(t), database.Postgres(t)
	a := c.add("a", "note")
	db.Exec("CREATE TABLE alarms (id int PRIMARY KEY, level text, photo text); ALTER TABLE alarms ALTER photo SET STORAGE EXTERNAL")
	db.Exec("INSERT INTO alarms VALUES (1, 'low', repeat('x', 9000))")
	slots := func() int {
		return len(db.Query("SELECT 1 FROM pg_replication_slots WHERE database = current_database() AND slot_name LIKE 'osiris%'"))
	}
	a.load("deploy", noteProcess)
	_, err := a.client.Register(t.Context(), []api.File{{Name: "f.hcl", Text: db.Source("plant") + noteTrigger(changesOf("alarm"))}})
	equal(t, fmt.Sprint(err), err != nil && strings.Contains(err.Error(), `the source "plant": it has no table "alarm"`), true)

	block := db.Source("plant") + noteTrigger(changesOf("alarms"), "order_by = 1")
	a.load("register", block)
	db.Exec("UPDATE alarms SET id = 2, level = NULL; DELETE FROM alarms")
	a.load("register", block) // which keeps the position
	db.Exec("TRUNCATE alarms")
	c.notedOnce(a, 3)
	for i, want := range []string{
		`{"table":"alarms","op":"update","before":{"id":1},"after":{"id":2,"level":null}}`,
		`{"table":"alarms","op":"delete","before":{"id":2},"after":null}`,
		`{"table":"alarms","op":"truncate","before":null,"after":null}`,
	} {
		equal(t, "the event", c.calls("note")[i].input, want)
	}
	equal(t, "slots", slots(), 1)

	db.Exec("SELECT pg_create_logical_replication_slot('forgotten', 'pgoutput')")
	diagnosis, err := a.client.Doctor(t.Context())
	testbed.Must(t, err)
	held := slices.DeleteFunc(diagnosis.Findings, func(f api.Finding) bool { return f.Check != "changes" })
	equal(t, fmt.Sprint(held), len(held) == 1 && held[0].Code == "slot_holds_log" && strings.Contains(held[0].Cause, "forgotten"), true)

	db.Exec("DROP TABLE alarms; CREATE TABLE alarms (id int PRIMARY KEY)")
	a.load("register", block)
	testbed.Eventually(t, "the gap is shown with its remedy", func() bool { return strings.Contains(a.trigger().SourceError, "unregister the trigger") })
	a.osiris("unregister", "t")
	equal(t, "slots after unregister", slots(), 0)
}
