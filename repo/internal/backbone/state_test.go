package backbone

import (
	"bytes"
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/raft"
	"github.com/libp2p/go-libp2p/core/test"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/wire"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

type log struct {
	fsm
	index uint64
}

func founded(t *testing.T) *log {
	l := &log{fsm: fsm{state: newState()}}
	l.add(Command{Found: &Admission{Cluster: "c", Member: Member{Name: "first", ID: test.RandPeerIDFatal(t)}}})
	l.add(Command{Time: noon, Invite: &Invitation{SecretHash: []byte("good"), TTL: time.Hour}})
	return l
}

func (l *log) add(c Command) Result {
	l.index++
	return l.Apply(&raft.Log{Index: l.index, Data: wire.Encode(c)}).(Result)
}

func TestJoining(t *testing.T) {
	l := founded(t)
	id := test.RandPeerIDFatal(t)
	join := func(cluster, secret, name string, at time.Time) Result {
		return l.add(Command{Time: at, Join: &Admission{Cluster: cluster, SecretHash: []byte(secret), Member: Member{Name: name, ID: id}}})
	}
	for words, result := range map[string]Result{
		"another cluster": join("d", "good", "second", noon),
		"does not know":   join("c", "bad", "second", noon),
		"expired":         join("c", "good", "second", noon.Add(time.Hour)),
		"in use":          join("c", "good", "FIRST", noon),
		"cannot name":     join("c", "good", "two words", noon),
	} {
		if result.Refusal == nil || !strings.Contains(result.Refusal.Message, words) {
			t.Errorf("got %v, want a refusal with %q", result.Refusal, words)
		}
	}
	for _, at := range []time.Time{noon, noon.Add(48 * time.Hour)} {
		if got := join("c", "good", "second", at).Roster.Members; len(got) != 2 || got[1].Seat != 2 {
			t.Errorf("members after joining at %v: %+v", at, got)
		}
	}
	if got := join("c", "good", "third", noon).Refusal; got == nil || got.Code != api.CodeConflict {
		t.Errorf("a member joins under another name: %v", got)
	}
}

func TestVersionsAndRepeatedCommands(t *testing.T) {
	l := founded(t)
	deploy := func(id, hash string, want Deployed) {
		t.Helper()
		got := l.add(Command{ID: id, Deploy: []Definition{{Name: "order", Hash: hash, Plan: []byte(hash)}}}).Deployed
		if !slices.Equal(got, []Deployed{want}) {
			t.Errorf("command %s: got %+v, want %+v", id, got, want)
		}
	}
	deploy("1", "a", Deployed{1, true})
	deploy("1", "a", Deployed{1, true})
	deploy("2", "a", Deployed{1, false})
	deploy("3", "b", Deployed{2, true})
	if got := l.add(Command{ID: "4", Undeploy: "ordre"}).Refusal; got == nil || !strings.Contains(got.Message, `mean "order"`) {
		t.Errorf("a misspelt undeploy: %v", got)
	}
	for i, id := range []string{"5", "5", "6"} {
		if got := l.add(Command{ID: id, Undeploy: "order"}).Refusal; (got != nil) != (id == "6") {
			t.Errorf("undeploy %d: %v", i, got)
		}
	}
	deploy("7", "b", Deployed{3, true})
	if string(l.state.Plans["a"]) != "a" {
		t.Error("the first version's plan is gone")
	}
}

func TestASnapshotHoldsTheStateOfItsMoment(t *testing.T) {
	l := founded(t)
	l.add(Command{Time: noon, Deploy: []Definition{{Name: "p", Hash: "h", Plan: []byte("plan")}}})
	claim := cluster.Claim{Process: "p", Key: "k", Instance: "i"}
	l.add(Command{Claim: []cluster.Claim{claim}})
	want := l.state.clone()
	taken, _ := l.Snapshot()
	l.add(Command{Release: []cluster.Claim{claim}})

	store := raft.NewInmemSnapshotStore()
	sink, _ := store.Create(raft.SnapshotVersionMax, l.index, 1, raft.Configuration{}, 1, nil)
	if err := taken.Persist(sink); err != nil {
		t.Fatal(err)
	}
	_, source, _ := store.Open(sink.ID())
	var restored fsm
	if err := restored.Restore(source); err != nil || len(want.Claims) != 1 || !reflect.DeepEqual(restored.state, want) {
		t.Errorf("restored %+v, %v; want %+v", restored.state, err, want)
	}
	newer := wire.Encode(snapshot{Format: snapshotFormat + 1})
	if err := restored.Restore(io.NopCloser(bytes.NewReader(newer))); err == nil {
		t.Error("a snapshot of a newer format was read")
	}
}
