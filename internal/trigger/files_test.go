package trigger

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// inbox is a folder, and the feed of a source on it.
type inbox struct {
	*memoryFeed
	t         *testing.T
	home, dir string
}

func newInbox(t *testing.T) *inbox {
	t.Parallel()
	home := t.TempDir()
	in := &inbox{newFeed(), t, home, filepath.Join(home, "in box")}
	must(t, os.Mkdir(in.dir, 0o700))
	return in
}

func (in *inbox) trigger(more string) *Trigger {
	return mustLoad(in.t, in.home, "files {\ndir = \"in box\"\nsettle = \"50ms\"\n"+more+"\n}")
}

func (in *inbox) watch(more string) (stop func()) { return in.run(in.t, in.trigger(more)) }

func (in *inbox) path(name string) string { return filepath.Join(in.dir, name) }

// put makes a file appear at once, so that however slow the test is, it is one change.
func (in *inbox) put(name, text string) {
	write(in.t, in.path("../new"), text)
	must(in.t, os.MkdirAll(filepath.Dir(in.path(name)), 0o700))
	in.move("../new", name)
}

func (in *inbox) move(from, to string) { must(in.t, os.Rename(in.path(from), in.path(to))) }

type fileEvent struct {
	Path, Change string
	Size         int64
}

func (in *inbox) taken() (events []fileEvent) {
	for _, raw := range in.events {
		var event fileEvent
		must(in.t, json.Unmarshal(raw, &event))
		events = append(events, event)
	}
	in.events = nil
	return events
}

// expect checks the next events, in any order.
func (in *inbox) expect(want ...string) {
	in.t.Helper()
	var got []string
	in.await(in.t, fmt.Sprint("these events come: ", want), func() bool {
		for _, e := range in.taken() {
			got = append(got, fmt.Sprintf("%s %s %d", e.Change, filepath.ToSlash(strings.TrimPrefix(e.Path, below(in.dir))), e.Size))
		}
		return len(got) >= len(want) && !strings.Contains(in.description, "settling")
	})
	slices.Sort(got)
	if slices.Sort(want); !slices.Equal(got, want) {
		in.t.Fatalf("got %q, want %q", got, want)
	}
}

func TestFilesAndFoldersComeAndGo(t *testing.T) {
	in := newInbox(t)
	in.put("old ü", "1")
	in.watch("")
	in.expect("created old ü 1")
	in.put("a/b/new", "22")
	in.expect("created a/b/new 2")
	in.move("a", "c")
	in.expect("removed a/b/new 0", "created c/b/new 2")
	in.put("c/b/new", "333")
	in.expect("changed c/b/new 3")
	in.move("c", "../away")
	in.expect("removed c/b/new 0")
	must(t, os.Remove(in.path("old ü")))
	in.put("old ü/inner", "")
	in.expect("removed old ü 0", "created old ü/inner 0")
}

func TestChangesWhileStoppedAreFoundOnce(t *testing.T) {
	in := newInbox(t)
	for _, name := range []string{"same", "gone", "touched", "swapped"} {
		in.put(name, "1")
	}
	stop := in.watch("")
	in.expect("created same 1", "created gone 1", "created touched 1", "created swapped 1")
	stop()
	before, err := os.Stat(in.path("swapped"))
	must(t, err)
	in.put("swapped", "2")
	if runtime.GOOS != "windows" { // only its identity tells
		must(t, os.Chtimes(in.path("swapped"), time.Time{}, before.ModTime()))
	}
	must(t, os.Chtimes(in.path("touched"), time.Time{}, time.Unix(1e9, 0)))
	must(t, os.Remove(in.path("gone")))
	in.watch("")
	in.expect("removed gone 0", "changed touched 1", "changed swapped 1")
}

func TestAnotherPatternForgetsSilently(t *testing.T) {
	in := newInbox(t)
	in.put("a.txt", "")
	in.put("b.csv", "")
	stop := in.watch(`pattern = "*.txt"`)
	in.expect("created a.txt 0")
	stop()
	stop = in.watch(`pattern = "*.csv"`)
	in.expect("created b.csv 0")
	stop()
	in.watch("")
	in.expect("created a.txt 0")
}

// idle returns a watch that the test moves by hand.
func (in *inbox) idle() *watch {
	w := newWatch(in.trigger("").Source.(*files), in.dir, in)
	in.t.Cleanup(w.notifier.close)
	return w
}

func (in *inbox) settleAll(w *watch) {
	for waiting := w.queue.Front(); waiting != nil; waiting = waiting.Next() {
		waiting.Value.(*unsettledFile).due = time.Time{}
	}
	must(in.t, w.reportSettled())
}

func TestAFileIsReportedOnlyOnceItStaysTheSame(t *testing.T) {
	in := newInbox(t)
	w := in.idle()
	w.settle = time.Hour
	in.put("growing", "1")
	in.put("fleeting", "1")
	must(t, w.work(t.Context()))
	in.put("growing", "12")
	must(t, os.Remove(in.path("fleeting")))
	in.settleAll(w)
	in.expect()
	in.settleAll(w)
	in.expect("created growing 2")
}

func TestARescanFindsWhatNoNoticeTold(t *testing.T) {
	in := newInbox(t)
	w := in.idle()
	must(t, w.rescan(t.Context()))
	for i := range batchSize + 1 {
		in.put(fmt.Sprint("sub/", i), "")
	}
	must(t, w.rescan(t.Context()))
	for _, want := range []int{batchSize, 1, 0} {
		if in.settleAll(w); len(in.events) != want {
			t.Errorf("a commit has %d events, want %d", len(in.events), want)
		}
		in.events = nil
	}
}

func TestAMissingFolderRemovesNothing(t *testing.T) {
	in := newInbox(t)
	in.put("sub/kept", "")
	in.watch("")
	in.expect("created sub/kept 0")
	in.move(".", "../away")
	in.awaitProblem(t, "cannot read")
	in.put("../away/new", "")
	in.move("../away", ".")
	in.expect("created new 0")
	in.awaitProblem(t, "<nil>")
}

func TestAnEmptyMountPointRemovesNothing(t *testing.T) {
	in := newInbox(t)
	in.position[in.path("sub/far")] = wire.Encode(stamp{Exists: true, Device: 1<<63 + 1})
	in.watch("")
	in.awaitProblem(t, "mount their disk")
	in.expect()
	in.put("any", "")
	in.expect("created any 0", "removed sub/far 0")
}

func TestARemountChangesNothing(t *testing.T) {
	before := stamp{Exists: true, Size: 1, Modified: 2, Identity: 3, Device: 4}
	after := stamp{Exists: true, Size: 1, Modified: 2, Identity: 5, Device: 6}
	if change := after.changeFrom(before); change != "" {
		t.Errorf("the file is %s", change)
	}
}

func TestThePeersOwnFolderIsLeftOut(t *testing.T) {
	in := newInbox(t)
	in.put("data/store.db", "")
	in.put("file", "")
	in.dataDir = in.path("data")
	in.watch("")
	in.expect("created file 0")
}

func TestEventsAddUpToTheFolder(t *testing.T) {
	in := newInbox(t)
	random := rand.New(rand.NewPCG(1, 2))
	folder := func() string { return []string{"a", "b", "a/c", "b/c", "a/c/d"}[random.IntN(5)] }
	stop := in.watch("")
	for i := range 600 {
		switch file := fmt.Sprint(folder(), "/", random.IntN(8)); random.IntN(12) {
		case 0:
			_ = os.Rename(in.path(folder()), in.path(folder())) // many cannot be done
		case 1:
			must(t, os.RemoveAll(in.path(file)))
		case 2:
			time.Sleep(20 * time.Millisecond) // lets some files settle
		default:
			write(t, in.path(file), strings.Repeat("x", i))
		}
		if i%150 == 75 {
			stop()
			stop = in.watch("")
		}
	}
	want, got := map[string]int64{}, map[string]int64{}
	must(t, filepath.Walk(in.dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			want[path] = info.Size()
		}
		return err
	}))
	in.await(t, "the events add up to the folder", func() bool {
		for _, e := range in.taken() {
			if _, known := got[e.Path]; known == (e.Change == "created") {
				t.Fatalf("%+v is out of turn", e)
			}
			if got[e.Path] = e.Size; e.Change == "removed" {
				delete(got, e.Path)
			}
		}
		return fmt.Sprint(got) == fmt.Sprint(want)
	})
}
