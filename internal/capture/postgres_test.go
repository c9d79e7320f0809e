//go:build unix

package capture

import (
	"fmt"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

const ownSlots = "pg_replication_slots WHERE database = current_database()"

func TestALargeValueThatIsLeftOutIsNotNull(t *testing.T) {
	r := newRig(t, database.Postgres(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY, n int, big text); ALTER TABLE a ALTER big SET STORAGE EXTERNAL; INSERT INTO a VALUES (1, 0, repeat('x', 9000))")
	r.begin("a")
	r.Exec("UPDATE a SET n = 1; ALTER TABLE a REPLICA IDENTITY FULL; UPDATE a SET n = 2")
	changes, big := r.drain(), strings.Repeat("x", 9000)
	r.expect(changes, "update a {id:1} {id:1,n:1}", fmt.Sprintf("update a {id:1,n:1,big:%s} {id:1,n:2,big:%[1]s}", big))
	if changes[0].Table != changes[1].Table {
		t.Errorf("the key has changed: %v", changes[1].Table.Columns)
	}
}

func TestATableWithNoKeyNeedsItsFullIdentity(t *testing.T) {
	r := newRig(t, database.Postgres(t))
	r.Exec("CREATE TABLE a (n int); INSERT INTO a VALUES (1), (1)")
	r.open("a")
	_, err := r.log.Begin(t.Context())
	says(t, err, "ALTER TABLE a REPLICA IDENTITY FULL")
	r.Exec("UPDATE a SET n = 2; ALTER TABLE a REPLICA IDENTITY FULL") // a publication would have made the update fail
	r.expect(r.drain(), "truncate a", "insert a {n:2}", "insert a {n:2}")
	r.Exec("DELETE FROM a")
	changes := r.drain()
	if r.expect(changes, "delete a {n:2}", "delete a {n:2}"); changes[0].Table.Columns[0].Key {
		t.Error("the column is taken for a key")
	}
}

func TestPartitionsAreOneTable(t *testing.T) {
	r := newRig(t, database.Postgres(t))
	r.Exec(`CREATE SCHEMA s; CREATE TABLE s."Odd %s" (id int PRIMARY KEY, twice int GENERATED ALWAYS AS (2 * id) STORED) PARTITION BY RANGE (id);
		CREATE TABLE low PARTITION OF s."Odd %s" FOR VALUES FROM (0) TO (10); CREATE TABLE high PARTITION OF s."Odd %s" DEFAULT; INSERT INTO low VALUES (1)`)
	r.open("s.Odd %s")
	r.expect(r.drain(), "truncate s.Odd %s", "insert s.Odd %s {id:1}")
	r.Exec(`UPDATE s."Odd %s" SET id = 11`)
	r.expect(r.drain(), "delete s.Odd %s {id:1}", "insert s.Odd %s {id:11}")
}

func TestOnlyWhatIsDurableIsConfirmed(t *testing.T) {
	r := newRig(t, database.Postgres(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY)")
	r.begin("a")
	first := r.at
	r.Exec("INSERT INTO a VALUES (1)")
	says(t, r.log.Follow(t.Context(), first, func(b Batch) error {
		if !b.Behind && len(b.Changes) == 0 { // the server has had a report since the change
			return errEnough
		}
		return nil
	}), "enough")
	r.expect(r.drain(), "insert a {id:1}")

	testbed.Must(t, r.follow(func(Batch) bool {
		return r.Query("SELECT confirmed_flush_lsn > '" + first.String() + "' FROM " + ownSlots)[0][0] != "t"
	}))
	r.at = first
	r.gap("ahead of the position")
	testbed.Eventually(t, "the slot is dropped", func() bool {
		_, err := r.Try("SELECT pg_drop_replication_slot(slot_name) FROM " + ownSlots)
		return err == nil
	})
	r.gap("is gone")
}

func TestASlotIsDroppedOnceItsDatabaseIsBack(t *testing.T) {
	r := newRig(t, database.Postgres(t))
	r.Exec("CREATE TABLE a (id int PRIMARY KEY)")
	r.begin("a")
	if report := r.keeper.Examine(t.Context(), r.source); report.Logs != 1 || len(report.Findings) != 1 || !strings.Contains(report.Findings[0].Cause, "nothing reads it") {
		t.Errorf("a slot that is not read gives %+v", report)
	}
	r.Server.Stop(t)
	testbed.Must(t, r.keeper.Drop(t.Context(), r.keeper.Owners("test/")[0]))
	r.source = nil // it is unregistered too
	if r.restart(); len(r.keeper.Undropped()) != 1 || len(r.keeper.Owners("")) != 0 {
		t.Fatalf("after a restart the keeper has %+v", r.keeper.state)
	}
	r.Server.Start(t)
	go r.keeper.Run(t.Context())
	testbed.Eventually(t, "the slot is dropped", func() bool { return len(r.keeper.Undropped()) == 0 })
	if left := r.Query("SELECT slot_name FROM " + ownSlots + " UNION SELECT pubname FROM pg_publication"); len(left) > 0 {
		t.Errorf("the database still has %v", left)
	}
}
