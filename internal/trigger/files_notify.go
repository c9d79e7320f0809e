package trigger

import (
	"runtime"

	"github.com/fsnotify/fsnotify"
)

const (
	noticeBuffer = 4096
	// maxOpenNotices is the size of the largest tree that is watched where that costs an open file for
	// each entry, as with kqueue.
	maxOpenNotices = 1000
)

// notifier gets the system's word of changes. It only makes a source quick: whatever it misses or
// cannot watch, a rescan finds. The zero value is off, and its channels are silent.
type notifier struct {
	watcher *fsnotify.Watcher
	notices <-chan fsnotify.Event
	gaps    <-chan error // notices were lost
}

// suit turns the notifier on or off for a tree of so many entries, or of an unknown number if negative.
func (n *notifier) suit(entries int) {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" && (entries < 0 || entries > maxOpenNotices) {
		n.close()
	} else if n.watcher == nil {
		if watcher, err := fsnotify.NewBufferedWatcher(noticeBuffer); err == nil {
			*n = notifier{watcher, watcher.Events, watcher.Errors}
		}
	}
}

func (n *notifier) add(dir string) (watched bool) {
	return n.watcher != nil && n.watcher.Add(dir) == nil
}

func (n *notifier) remove(dir string) {
	if n.watcher != nil {
		_ = n.watcher.Remove(dir) // the system may have dropped it already
	}
}

func (n *notifier) close() {
	if n.watcher != nil {
		_ = n.watcher.Close() // nothing was written
	}
	*n = notifier{}
}
