package trigger

import (
	"container/list"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/tidwall/btree"

	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// batchSize is the most files in one commit, which keeps the engine's other work moving.
	batchSize = 256
	// gather is how long a file that has settled waits for others to share its commit.
	gather = 10 * time.Millisecond

	// Rescans are apart by minRescan, and by idleFactor times what the last one took, up to maxRescan.
	minRescan  = 5 * time.Second
	maxRescan  = 10 * time.Minute
	idleFactor = 100
	// gapFactor stands in for idleFactor after notices were lost.
	gapFactor = 4
)

// watch is one run of a files source. A path whose stamp differs from the reported one is unsettled,
// and is reported once it has kept that stamp for the settle time.
type watch struct {
	*files
	root     string
	feed     Feed
	data     fs.FileInfo // the peer's own folder, which every event changes
	notifier notifier

	reported  btree.Map[string, *reportedFile] // equal to the position
	folders   btree.Map[string, int]           // the scan that last saw each
	unsettled map[string]*list.Element
	queue     list.List // of *unsettledFile, by due time

	scans    int
	entries  int           // that the last rescan met
	scanTime time.Duration // that it took
	rescanAt time.Time
	polled   bool  // some folder gives no notices
	problem  error // the first since the last rescan began
}

type reportedFile struct {
	stamp
	scan int // the last that saw it
}

type unsettledFile struct {
	stamp
	path string
	due  time.Time
}

func newWatch(f *files, root string, feed Feed) *watch {
	w := &watch{files: f, root: root, feed: feed, unsettled: map[string]*list.Element{}, entries: -1}
	w.data, _ = os.Stat(feed.DataDir()) // if it is not there, it is not in the tree
	return w
}

// load reads the position, and drops from it the files that an earlier dir or pattern selected.
func (w *watch) load() (err error) {
	var forgotten []kv.Write
	unread := w.feed.Position(func(path string, stored []byte) {
		file := new(reportedFile)
		if !w.selects(path) {
			forgotten = append(forgotten, kv.Write{Key: path})
		} else if damage := wire.Decode(stored, &file.stamp); damage != nil {
			err = fmt.Errorf("read what is stored on %q: %w", path, damage)
		} else {
			w.reported.Load(path, file)
		}
	})
	if unread != nil {
		return unread
	}
	for batch := range slices.Chunk(forgotten, batchSize) {
		if _, err := w.feed.Emit(nil, batch); err != nil {
			return err
		}
	}
	return err
}

func (w *watch) selects(path string) bool {
	relative, inside := strings.CutPrefix(path, below(w.root))
	return inside && w.pattern.matches(relative)
}

// below returns what the paths in a folder begin with.
func below(dir string) string {
	return strings.TrimSuffix(dir, string(filepath.Separator)) + string(filepath.Separator)
}

func (w *watch) run(ctx context.Context) error {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case notice := <-w.notifier.notices:
			w.noticed(ctx, notice)
			for range len(w.notifier.notices) {
				w.noticed(ctx, <-w.notifier.notices)
			}
		case <-w.notifier.gaps: //nolint:errcheck // a rescan mends any of them
			w.rescanWithin(gapFactor * w.scanTime)
		case <-timer.C:
			if err := w.work(ctx); err != nil {
				return err
			}
		}
		w.describe()
		timer.Reset(time.Until(w.nextWork()))
	}
}

func (w *watch) work(ctx context.Context) error {
	if !time.Now().Before(w.rescanAt) {
		if err := w.rescan(ctx); err != nil {
			return err
		}
	}
	return w.reportSettled()
}

func (w *watch) nextWork() time.Time {
	if first := w.queue.Front(); first != nil {
		if due := first.Value.(*unsettledFile).due.Add(gather); due.Before(w.rescanAt) {
			return due
		}
	}
	return w.rescanAt
}

func (w *watch) rescanWithin(wait time.Duration) {
	if at := time.Now().Add(wait); at.Before(w.rescanAt) {
		w.rescanAt = at
	}
}

func (w *watch) noticed(ctx context.Context, notice fsnotify.Event) {
	path := filepath.Clean(notice.Name)
	if !strings.HasPrefix(path, below(w.root)) {
		w.rescanWithin(gapFactor * w.scanTime) // it is about the root itself
		return
	}
	_, wasFolder := w.folders.Get(path)
	if wasFolder && notice.Op == fsnotify.Write { // its entries have notices of their own
		return
	}
	if info, err := os.Lstat(path); wasFolder || err == nil && info.IsDir() {
		w.scan(ctx, path)
	}
	if w.selects(path) {
		if notice.Has(fsnotify.Write) { // a coarse clock may give two writes one stamp
			w.dequeue(path)
		}
		w.examine(path)
	}
}

// note takes the stamp that a path has now.
func (w *watch) note(path string, now stamp) {
	if waiting := w.unsettled[path]; waiting != nil && waiting.Value.(*unsettledFile).stamp == now {
		return
	}
	w.dequeue(path)
	if now != w.lastReported(path) {
		w.unsettled[path] = w.queue.PushBack(&unsettledFile{stamp: now, path: path, due: time.Now().Add(w.settle)})
	}
}

func (w *watch) dequeue(path string) {
	if waiting := w.unsettled[path]; waiting != nil {
		w.queue.Remove(waiting)
		delete(w.unsettled, path)
	}
}

func (w *watch) lastReported(path string) stamp {
	if file, ok := w.reported.Get(path); ok {
		return file.stamp
	}
	return stamp{}
}

// reportSettled commits one batch of the files that are due and have not changed again.
func (w *watch) reportSettled() error {
	var events []json.RawMessage
	var position []kv.Write
	for now, looked := time.Now(), 0; looked < batchSize && w.queue.Len() > 0; looked++ {
		file := w.queue.Front().Value.(*unsettledFile)
		if file.due.After(now) {
			break
		}
		w.examine(file.path)
		if waiting := w.unsettled[file.path]; waiting == nil || waiting.Value != file {
			continue
		}
		w.dequeue(file.path)
		if change := file.changeFrom(w.lastReported(file.path)); change != "" {
			events = append(events, value.Object(
				value.Member{Key: "path", Value: value.String(file.path)},
				value.Member{Key: "change", Value: value.String(change)},
				value.Member{Key: "size", Value: strconv.AppendInt(nil, file.Size, 10)},
			))
		}
		position = append(position, w.advance(file))
	}
	if len(position) == 0 {
		return nil
	}
	_, err := w.feed.Emit(events, position)
	return err
}

// advance counts a file as reported, and returns the write that makes the position agree.
func (w *watch) advance(file *unsettledFile) kv.Write {
	if !file.Exists {
		w.reported.Delete(file.path)
		return kv.Write{Key: file.path}
	}
	w.reported.Set(file.path, &reportedFile{stamp: file.stamp})
	return kv.Write{Key: file.path, Value: wire.Encode(file.stamp)}
}

func (w *watch) describe() {
	text := fmt.Sprintf("%d files in %s", w.reported.Len(), w.root)
	if w.reported.Len() == 1 {
		text = "1 file in " + w.root
	}
	if n := w.queue.Len(); n > 0 {
		text += fmt.Sprintf(", %d settling", n)
	}
	if w.polled {
		text += ", by rescans"
	}
	w.feed.Describe(text)
	w.feed.Report(w.problem)
}
