package backbone

import (
	"slices"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/test"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func TestEvictingAnyMembersKeepsTheQuorumAtEveryStep(t *testing.T) {
	const size = 6
	for voters := 1; voters <= size; voters++ {
		for dead := 0; dead < 1<<size; dead += 2 { // the first leads, so it is up
			for chosen := 1; chosen < 1<<size; chosen++ {
				members, going := make([]standing, size), map[transport.PeerID]bool{}
				for i := range members {
					up := dead>>i&1 == 0
					members[i] = standing{id: transport.PeerID(rune('0' + i)), leader: i == 0, up: up, able: up, eligible: up}
					if going[members[i].id] = chosen>>i&1 == 1; i < voters {
						members[i].role = Voter
					}
				}
				if quorate(members) {
					evictAll(t, members, going)
				}
			}
		}
	}
}

func quorate(members []standing) bool {
	lead := 0
	for _, m := range members {
		if m.role == Voter && m.up {
			lead++
		} else if m.role == Voter {
			lead--
		}
	}
	return lead > 0
}

func evictAll(t *testing.T, members []standing, going map[transport.PeerID]bool) {
	at := func(id transport.PeerID) *standing { return &members[id[0]-'0'] }
	for range 3 * len(members) {
		step, err := nextEviction(members, going)
		switch {
		case err != nil:
			if slices.ContainsFunc(members, func(m standing) bool { return m.up && !going[m.id] }) {
				t.Fatalf("%+v without %v: %v", members, going, err)
			}
			return
		case step.promote != nil:
			at(step.promote[0]).role = Voter
		case step.demote != "":
			at(step.demote).role = Learner
		case step.evict != "":
			at(step.evict).role = Outside
		case step.crown != "":
			at("0").leader, at(step.crown).leader = false, true
		case slices.ContainsFunc(members, func(m standing) bool { return going[m.id] && m.role != Outside }):
			t.Fatalf("%+v still has some of %v", members, going)
		default:
			return
		}
		if !quorate(members) {
			t.Fatalf("%+v cost the quorum: %+v", step, members)
		}
	}
	t.Fatalf("%+v never gets rid of %v", members, going)
}

func TestALostSeatLeavesNothingAndGetsNothing(t *testing.T) {
	l := founded(t)
	second := Admission{Cluster: "c", SecretHash: []byte("good"), Member: Member{Name: "second", ID: test.RandPeerIDFatal(t)}}
	l.add(Command{Time: noon, Join: &second})
	kept, lost := ident.New(1, 1), ident.New(1, 2)
	claim := func(key, instance string) string {
		return l.add(Command{Claim: []cluster.Claim{{Process: "p", Key: key, Instance: instance}}}).Holders[0].Instance
	}
	acquire := func(seat wire.Seat, owner string) Result {
		request := locks.Request{Number: 1, Kind: locks.Acquire, Owner: owner, Names: locks.Names{Writes: []string{"n"}}}
		return l.add(Command{Exchange: &locks.Exchange{Seat: seat, Requests: []locks.Request{request}}})
	}
	claim("mine", kept)
	claim("theirs", lost)
	acquire(2, lost)
	acquire(1, kept)
	l.state.Starting[lost] = time.Now()
	_, polled := l.peek(poll{Seat: 1})

	removal := Command{Reseat: &seating.Change{Remove: []seating.Peer{2}}}
	index := l.add(removal).Roster.Index
	if again := l.add(removal).Roster; again.Index != index || len(again.Former) != 1 {
		t.Errorf("a repeated removal was news: %+v", again)
	}
	select {
	case <-polled:
	default:
		t.Error("the poll was not woken")
	}
	if reply, _ := l.peek(poll{Seat: 1}); len(reply.Verdicts) != 1 || len(l.state.Starting) != 0 {
		t.Errorf("the waiter got %+v, and %v are starting", reply, l.state.Starting)
	}
	if got := []string{claim("new", lost), claim("mine", lost), claim("theirs", kept)}; !slices.Equal(got, []string{"", kept, kept}) {
		t.Errorf("the keys are held by %q", got)
	}
	if acquire(2, lost).Refusal == nil || l.state.Locks.LocksOf(lost) != nil {
		t.Error("a lost seat waits for a name")
	}
	if l.add(Command{Time: noon, Join: &second}).Refusal == nil {
		t.Error("a removed key joined again")
	}
}
