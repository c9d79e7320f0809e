package locks

import (
	"fmt"
	"reflect"
	"testing"
)

func TestReportsOfALongQueueAreBoundedAndCountTheRest(t *testing.T) {
	const owners = 100_000
	x := Exchange{Seat: 1}
	for i := range owners {
		for _, name := range []string{fmt.Sprint("own/", i), "shared"} {
			number := uint64(len(x.Requests) + 1)
			x.Requests = append(x.Requests, Request{Number: number, Kind: Acquire, Owner: fmt.Sprint(i), Names: Names{Writes: []string{name}}})
		}
	}
	table := New()
	table.Apply(x)

	listing := table.List("")
	if len(listing.Locks) != ListedNames || listing.More != owners+1-ListedNames {
		t.Fatalf("%d names, and %d more", len(listing.Locks), listing.More)
	}
	shared := listing.Locks[ListedNames-1]
	if len(shared.Lock.Waiters) != ListedOwners || shared.MoreWaiters != owners-1-ListedOwners {
		t.Errorf("the last name is %q, with %d waiters and %d more", shared.Lock.Name, len(shared.Lock.Waiters), shared.MoreWaiters)
	}
	if got := table.List("own/9999"); len(got.Locks) != 11 || got.More != 0 {
		t.Errorf("with a prefix: %+v", got)
	}

	ahead := []Waiter{{"1", true, 4}, {"2", true, 6}, {"3", true, 8}}
	want := Standing{Holds: []Hold{{"own/99999", true}}, Obstacles: map[uint64]Listed{
		2 * owners: {Lock: Lock{Name: "shared", Holders: []string{"0"}, Written: true, Waiters: ahead}, MoreWaiters: owners - 5},
	}}
	if got := table.Standing("99999", []uint64{1, 2 * owners}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
