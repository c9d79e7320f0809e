package locks

import (
	"bytes"
	"reflect"
	"testing"

	"github.com/osiris-hdb/osiris/internal/wire"
)

func writing(number uint64, owner, name string) Request {
	return Request{Number: number, Kind: Acquire, Owner: owner, Names: Names{Writes: []string{name}}}
}

func TestAForgottenHomeIsGrantedNothingOnItsWayOut(t *testing.T) {
	table := New()
	table.Apply(Exchange{Seat: 1, Requests: []Request{writing(1, "holds", "n"), writing(2, "waits", "n")}})
	table.Apply(Exchange{Seat: 2, Requests: []Request{writing(1, "also waits", "n")}})
	table.Apply(Exchange{Seat: 3, Requests: []Request{writing(1, "stays", "n")}})
	table.Forget(func(seat wire.Seat) bool { return seat < 3 })
	if got := table.Locks(); !reflect.DeepEqual(got, []Lock{{Name: "n", Holders: []string{"stays"}, Written: true}}) || len(table.homes) != 1 {
		t.Errorf("left %+v and %d homes", got, len(table.homes))
	}
}

func TestARecoveredTableCatchesUpWithHomesThatAreAhead(t *testing.T) {
	table := New()
	table.Apply(Exchange{Seat: 1, Requests: []Request{writing(1, "ended", "a"), writing(2, "runs", "b"), writing(3, "gave up", "b")}})
	table.Recover(7)
	stored := table.Snapshot()
	if table, _ = Restore(stored); !bytes.Equal(table.Snapshot(), stored) {
		t.Fatal("the snapshot lost something")
	}
	want := func(got, want Reply) {
		t.Helper()
		if !bytes.Equal(wire.Encode(got), wire.Encode(want)) {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
	want(table.Peek(2, 5), Reply{Era: 7, Restate: true})
	want(table.Apply(Exchange{Seat: 1, Heard: 30, Requests: []Request{writing(40, "new", "a")}}), Reply{Mark: 40, Era: 7, Restate: true})

	statement := Request{Number: 41, Kind: Restate, Statement: &Statement{Era: 7, Heard: 30, Owners: []string{"runs", "new", "next"}}}
	x := Exchange{Seat: 1, Heard: 30, Requests: []Request{writing(40, "new", "a"), statement, writing(42, "new", "a"), writing(43, "next", "b")}}
	for range 2 {
		want(table.Apply(x), Reply{Mark: 43, Era: 7, More: true, Verdicts: []Verdict{{Number: 31, Owner: "new", Tickets: []uint64{42}}}})
	}
	want(table.Apply(Exchange{Seat: 1, Heard: 31, Requests: []Request{{Number: 44, Kind: Release, Owner: "runs"}}}),
		Reply{Mark: 44, Era: 7, Verdicts: []Verdict{{Number: 32, Owner: "next", Tickets: []uint64{43}}}})
}
