package node

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/backup"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const mirroredHolder = `process "mirrored" {
  failover = true
  wait "go" { signal = "go" }
}`

func backUp(t *testing.T, n *Node) []byte {
	t.Helper()
	body, err := api.NewClient(n.peer.endpoint).Backup(t.Context())
	testbed.Must(t, err)
	defer body.Close()
	return must(io.ReadAll(body))
}

// revive restores a backup, and starts it with neither a name nor a way into a cluster.
func revive(t *testing.T, saved []byte, services ...Service) (at, backup.Restored) {
	t.Helper()
	config := loopback(t, "restored", nil, services...)
	config.Name, config.Bootstrap = "", false
	restored, err := Restore(t.Context(), config.DataDir, bytes.NewReader(saved), "saved", false)
	testbed.Must(t, err)
	return at{t, start(t, config)}, restored
}

func TestALonePeerResumesFromItsBackup(t *testing.T) {
	t.Parallel()
	calls := make(chan Call, 8)
	a := at{t, start(t, loopback(t, "a", nil, echo("echo"), held(calls, nil)))}
	deploy(t, a.Node, oneStep("p", "other", ""))
	deploy(t, a.Node, holder+"\n"+mirroredHolder+"\n"+oneStep("p", "echo", "")+oneStep("slow", "work", "")+scheduled("yearly", "0 0 1 1 *", "", waitForGo))
	register(t, a.Node, t.TempDir(), triggerBlock("t", hookSource))
	done := a.ends(must(a.Start(t.Context(), "p", "once", names{"n": 1})), api.Completed).ID
	first, second := a.holding(writes("x")), a.queued(writes("x"))
	mirrored, slow := a.holds(a.begin("mirrored", nil)).ID, a.begin("slow", nil)
	original := <-calls
	ticket := loopback(t, "late", a.Node)
	saved := backUp(t, a.Node)
	if identity := must(a.peer.loadIdentity()); bytes.Contains(saved, identity.Key) || bytes.Contains(saved, []byte(identity.Token)) {
		t.Error("the backup holds the peer's key or token")
	}

	release := make(chan struct{})
	close(release)
	r, restored := revive(t, saved, echo("echo"), held(calls, release))
	if got := fmt.Sprint(restored.Processes, restored.Triggers, restored.Finished, restored.Resumed, restored.Lost); got != "[holder mirrored p slow yearly] [t] 1 4 0" {
		t.Errorf("restored %s", got)
	}
	if r.Name() != "a" || r.Token() == a.Token() || r.peer.host.ID() == a.peer.host.ID() {
		t.Error("it should be a new peer with the old name")
	}
	if r.ends(slow, api.Completed); (<-calls).Key != original.Key {
		t.Error("the call was repeated under another key")
	}
	if again := must(r.Start(t.Context(), "p", "once", names{"n": 1})); again != done || len(r.ends(done, api.Completed).Steps) != 1 {
		t.Errorf("the key gives %s, want %s with its step", again, done)
	}
	if r.ends(fire(t, r.Node, "{}"), api.Completed).Version != 2 || nextFiring(t, r.Node, "yearly").IsZero() {
		t.Error("the version or the schedule was not kept")
	}
	r.waits(second, first)
	r.release(first, second, mirrored)

	b := start(t, loopback(t, "b", r.Node, echo("far")))
	deploy(t, b, oneStep("p", "far", ""))
	if instance := run(t, r.Node, "p", nil); instance.Status != api.Completed || instance.Version != 3 {
		t.Errorf("with a new member, got %+v", instance)
	}
	if start(t, ticket); len(r.peer.repo.Members()) != 2 {
		t.Error("a ticket of the old cluster led into the new one")
	}
}

func TestACallThatWasOnlyQueuedIsInDoubtAfterARestore(t *testing.T) {
	t.Parallel()
	provider := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer provider.Close()
	config := loopback(t, "a", nil)
	a := at{t, start(t, config)}
	register(t, a.Node, t.TempDir(), fmt.Sprintf("service \"rare\" {\n rate = \"1/h\"\n http { url = %q }\n}\n", provider.URL))
	deploy(t, a.Node, oneStep("p", "rare", "at_most_once = true"))
	a.ends(a.begin("p", nil), api.Completed)
	queued := a.begin("p", nil)
	running := backUp(t, a.Node)
	testbed.Must(t, a.Close()) // which sends the call to wait for another provider
	var stopped bytes.Buffer
	testbed.Must(t, Backup(t.Context(), config.DataDir, &stopped))

	for _, saved := range [][]byte{running, stopped.Bytes()} {
		r, _ := revive(t, saved)
		if failure := r.ends(queued, api.Failed).Error; !strings.Contains(failure.Code, "unknown") {
			t.Errorf("it failed with %+v", failure)
		}
	}
	at{t, start(t, config)}.ends(queued, api.Completed) // the folder itself has no such doubt
}

func TestBackupsUnderLoadAgreeWithTheirKeysAndNames(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil, echo("echo")))
	deploy(t, a, "process \"p\" {\n writes = [\"x\"]\n step \"s\" { service = \"echo\" }\n}")
	var (
		load    sync.WaitGroup
		started atomic.Int64
		enough  atomic.Bool
		backups [][]byte
	)
	for range 6 {
		load.Go(func() {
			for !enough.Load() {
				finish(t, a, must(a.Start(t.Context(), "p", fmt.Sprint(started.Add(1)), nil)))
			}
		})
	}
	for round := range int64(4) {
		eventually(t, "more instances started", func() bool { return started.Load() > 10*(round+1) })
		backups = append(backups, backUp(t, a))
	}
	enough.Store(true)
	load.Wait()
	for _, saved := range backups {
		r, _ := revive(t, saved, echo("echo"))
		keys := started.Load()
		for key := range keys {
			r.ends(must(r.Start(t.Context(), "p", fmt.Sprint(key+1), nil)), api.Completed)
		}
		if all := must(r.peer.Instances(t.Context(), api.Filter{Limit: api.MaxPage})).Instances; int64(len(all)) != keys {
			t.Errorf("%d keys have %d instances", keys, len(all))
		}
		r.table()
	}
}

func TestABackupThatIsNotReadHoldsNoTransaction(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil, echo("echo")))
	deploy(t, a, oneStep("p", "echo", ""))
	for range 8 { // more than sockets buffer
		run(t, a, "p", names{"text": strings.Repeat("x", 900<<10)})
	}
	body := must(api.NewClient(a.peer.endpoint).Backup(t.Context()))
	defer body.Close()
	eventually(t, "no read was open", func() bool { return a.peer.db.Stats().OpenTxN == 0 })
	run(t, a, "p", nil)
	if _, restored := revive(t, must(io.ReadAll(body))); restored.Finished != 8 {
		t.Errorf("it has %d instances, want the 8 from before", restored.Finished)
	}
}

func TestOnePeerOfSeveralKeepsItsHistoryAndResumesNothing(t *testing.T) {
	t.Parallel()
	a := at{t, start(t, loopback(t, "a", nil, echo("echo")))}
	config := loopback(t, "b", a.Node)
	config.OffBackbone = true
	b := at{t, start(t, config)}
	deploy(t, a.Node, oneStep("p", "echo", "")+oneStep("unused", "other", ""))
	deploy(t, a.Node, holder+"\n"+mirroredHolder+"\n"+oneStep("unused", "another", ""))
	register(t, b.Node, t.TempDir(), triggerBlock("t", hookSource))
	done, foreign := run(t, b.Node, "p", nil).ID, a.holds(a.begin("mirrored", nil)).ID
	unfinished := []string{b.holding(writes("x")), b.holds(b.begin("mirrored", nil)).ID}
	saved := backUp(t, b.Node)

	r, restored := revive(t, saved, echo("echo"))
	if got := fmt.Sprint(restored.Processes, restored.Finished, restored.Resumed, restored.Lost, restored.Partial); got != "[holder mirrored p unused] 1 0 2 false" {
		t.Errorf("restored %s", got)
	}
	r.ends(done, api.Completed)
	r.ends(foreign, api.Lost)
	for _, id := range unfinished {
		if why := r.ends(id, api.Lost).Error.Message; !strings.Contains(why, "b was backed up") {
			t.Errorf("it was lost with %q", why)
		}
	}
	if lost := must(r.peer.Instances(t.Context(), api.Filter{Status: api.Lost})).Instances; len(lost) != len(unfinished) {
		t.Errorf("listed as lost: %+v", lost)
	}
	if listed := must(r.peer.Instances(t.Context(), api.Filter{})); len(listed.Instances) != 3 || len(listed.Unreachable) > 0 {
		t.Errorf("listed %+v", listed)
	}
	if processes := must(r.peer.Processes(t.Context())).Processes; processes[3].Version != 2 {
		t.Errorf("got %+v", processes[3])
	}
	r.release(r.holding(writes("x")), r.holds(r.begin("mirrored", nil)).ID)
	c := at{t, start(t, loopback(t, "c", r.Node))}
	if c.ends(fire(t, r.Node, "{}"), api.Completed); c.peer.plainSeat() <= b.peer.plainSeat() {
		t.Error("a seat's number was given out again")
	}
	b.release(unfinished...) // the old cluster has noticed nothing

	replacement := loopback(t, "d", a.Node)
	must(Restore(t.Context(), replacement.DataDir, bytes.NewReader(saved), "saved", true))
	a.ends(fire(t, start(t, replacement), "{}"), api.Completed)

	stop(t, b.Node)
	refusal(t, Backup(t.Context(), config.DataDir, io.Discard), api.CodeInvalid, "is no voter")
}

func TestWithoutABackboneABackupHasWhatThePeerHolds(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b := start(t, loopback(t, "b", a, echo("echo")))
	deploy(t, a, oneStep("p", "echo", "")+holder)
	run(t, b, "p", nil)
	stop(t, a)
	r, restored := revive(t, backUp(t, b), echo("echo"))
	if !restored.Partial || !slices.Equal(restored.Processes, []string{"p"}) {
		t.Errorf("restored %+v", restored)
	}
	r.ends(r.begin("p", nil), api.Completed)
}

func TestABadBackupIsRefusedAndLeavesNothing(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil, echo("echo")))
	deploy(t, a, oneStep("p", "echo", ""))
	run(t, a, "p", nil)
	saved, root := backUp(t, a), t.TempDir()
	refused := func(data []byte, words string) {
		t.Helper()
		_, err := Restore(t.Context(), filepath.Join(root, "new", "data"), bytes.NewReader(data), "my file", false)
		refusal(t, err, api.CodeInvalid, "my file", words)
		if left := must(os.ReadDir(root)); len(left) > 0 {
			t.Fatalf("it left %v", left)
		}
	}
	const header = len("osiris backup\n")
	for _, i := range []int{header, header + 5, header + 8, header + 20, len(saved) / 2, len(saved) - 80, len(saved) - 40, len(saved) - 1} {
		refused(saved[:i], "cut short")
		flipped := bytes.Clone(saved)
		flipped[i] ^= 0x40
		refused(flipped, "is damaged")
	}
	refused(nil, "cut short")
	refused([]byte("\x1f\x8b"), "is not a backup")
	refused(append(bytes.Clone(saved), 0), "follow its end")
	for _, digit := range []int{1, 3} { // the formats of the file and of its records
		newer := bytes.Clone(saved)
		newer[header+digit]++
		binary.BigEndian.PutUint32(newer[header+4:], crc32.ChecksumIEEE(newer[header:header+4]))
		refused(newer, "use a newer osiris")
	}
	_, err := Restore(t.Context(), a.peer.config.DataDir, bytes.NewReader(saved), "my file", false)
	refusal(t, err, api.CodeInvalid, "only into an empty one")
}
