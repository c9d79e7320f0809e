package locks

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// script plays lines such as "a writes x y", and gives the verdicts of each: "+a" grants, "!a" refuses.
func script(t *testing.T, lines ...string) {
	t.Helper()
	table, heard := New(), uint64(0)
	for i, line := range lines {
		action, want, _ := strings.Cut(line, " -> ")
		words := strings.Fields(action)
		r := Request{Number: uint64(i + 1), Kind: Acquire, Owner: words[0], Pivoted: words[0] == "pivoted"}
		switch words[1] {
		case "reads":
			r.Names.Reads = words[2:]
		case "writes":
			r.Names.Writes = words[2:]
		case "restarts":
			r.Kind = Restart
		case "ends":
			r.Kind = Release
		}
		var got []string
		exchange := Exchange{Seat: 1, Requests: []Request{r}, Heard: heard}
		table.Apply(exchange)
		for _, v := range table.Apply(exchange).Verdicts {
			heard, got = v.Number, append(got, map[bool]string{false: "+", true: "!"}[v.Victim]+v.Owner)
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("%s: got %v", line, got)
		}
	}
}

func TestReadersShareAndAWriterIsNotOvertaken(t *testing.T) {
	script(t, "a reads x -> +a", "b reads x -> +b", "c writes x", "d reads x", "e reads x", "f writes y -> +f",
		"a ends", "b ends -> +c", "c ends -> +d +e")
}

func TestNamesAreTakenAllAtOnce(t *testing.T) {
	script(t, "a writes x -> +a", "b writes x y", "c writes y", "a ends -> +b", "b ends -> +c")
}

func TestAnOwnerDoesNotQueueBehindThoseThatWaitForIt(t *testing.T) {
	script(t, "a reads x -> +a", "b writes x", "a reads x -> +a", "a writes x -> +a", "a ends -> +b")
	script(t, "a writes x -> +a", "b writes x", "c writes x", "b writes x", "a ends -> +b +b", "b ends -> +c")
}

func TestTheYoungestGivesWayAndKeepsItsAge(t *testing.T) {
	script(t, "a writes x -> +a", "b writes y -> +b", "c writes z -> +c", "b writes x", "a writes y -> !b",
		"b restarts -> +a", "a ends", "b writes y -> +b", "c writes y", "b writes z -> !c")
}

func TestTwoReadersThatBothWriteDeadlock(t *testing.T) {
	script(t, "a reads x -> +a", "b reads x -> +b", "a writes x", "b writes x -> !b", "b restarts -> +a")
}

func TestBystandersAndPivotedOwnersAreSpared(t *testing.T) {
	script(t, "a writes x -> +a", "b writes y -> +b", "c writes y", "a writes y", "b writes x -> !b", "b restarts -> +c")
	script(t, "a writes x -> +a", "pivoted writes y -> +pivoted", "a writes y", "pivoted writes x -> !a")
}

// Owners ask at random, and end once they wait for nothing. So if any is left, it was deadlocked or forgotten.
func TestRandomOwnersExcludeEachOtherAndAllGetThrough(t *testing.T) {
	victims := 0
	for seed := range uint64(400) {
		dice := rand.New(rand.NewPCG(seed, 0))
		table, number, heard := New(), uint64(0), uint64(0)
		waiting, holding := map[string]map[uint64]Names{}, map[string]Names{}
		send := func(r Request) {
			number++
			r.Number = number
			if r.Kind == Acquire {
				waiting[r.Owner][number] = r.Names
			}
			twin, err := Restore(table.Snapshot())
			exchange := Exchange{Seat: 1, Requests: []Request{r}, Heard: heard}
			reply := table.Apply(exchange)
			if err != nil || !reflect.DeepEqual(twin.Apply(exchange).Verdicts, reply.Verdicts) && len(reply.Verdicts) > 0 ||
				!bytes.Equal(twin.Snapshot(), table.Snapshot()) {
				t.Fatalf("seed %d: a restored table acts otherwise (%v)", seed, err)
			}
			for _, v := range reply.Verdicts {
				for _, ticket := range v.Tickets {
					if names, held := waiting[v.Owner][ticket], holding[v.Owner]; v.Victim {
						victims++
					} else {
						holding[v.Owner] = Names{append(held.Reads, names.Reads...), append(held.Writes, names.Writes...)}
					}
					delete(waiting[v.Owner], ticket)
				}
				heard = v.Number
			}
			for a, mine := range holding {
				for b, theirs := range holding {
					for _, name := range mine.Writes {
						if a != b && (slices.Contains(theirs.Writes, name) || slices.Contains(theirs.Reads, name)) {
							t.Fatalf("seed %d: %s and %s both have %s", seed, a, b, name)
						}
					}
				}
			}
		}
		end := func(id string) {
			delete(holding, id)
			delete(waiting, id)
			send(Request{Kind: Release, Owner: id})
		}
		some := func() (names []string) {
			for range dice.IntN(3) {
				names = append(names, fmt.Sprint("n", dice.IntN(5)))
			}
			return names
		}
		const owners = 6
		for range 40 {
			id := fmt.Sprint(dice.IntN(owners))
			if waiting[id] == nil {
				waiting[id] = map[uint64]Names{}
			}
			switch n := dice.IntN(8); n {
			case 0:
				end(id)
			case 1:
				ticket := number - min(number, uint64(dice.IntN(3)))
				delete(waiting[id], ticket)
				send(Request{Kind: Withdraw, Owner: id, Ticket: ticket})
			default:
				send(Request{Kind: Acquire, Owner: id, Names: Names{some(), some()}})
			}
		}
		for i := range owners * owners {
			if id := fmt.Sprint(i % owners); len(waiting[id]) == 0 {
				end(id)
			}
		}
		if len(waiting) > 0 || len(table.owners)+len(table.names) > 0 || table.Peek(1, heard).More {
			t.Fatalf("seed %d: left over: %v in %+v", seed, waiting, table.Locks())
		}
	}
	if victims == 0 {
		t.Error("no deadlock arose")
	}
}
