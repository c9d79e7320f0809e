package datadir

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
)

const (
	reserveName = "osiris.reserve"
	// lowSpace is the room below which new work is refused; on a small disk, an eighth of that. The
	// reserve is half as much.
	lowSpace = 64 << 20

	idleLook = time.Second
	busyLook = 20 * time.Millisecond // between two looks that commits ask for
	// A failed commit makes bbolt walk the whole store. So one is tried again when more is free, and
	// otherwise only this often, for quotas and for pages that readers have let go.
	blindRetry = 5 * time.Second
	retryLook  = 100 * time.Millisecond
)

// Room is how a data folder stands for space.
type Room int32

const (
	// Fine means that there is room for new work, and the reserve is in place.
	Fine Room = iota
	// Low means that new work is to be refused, while the work in hand goes on.
	Low
	// Full means that the reserve is spent, and a commit waits for room.
	Full
)

func (r Room) String() string { return [...]string{"fine", "low", "full"}[r] }

// Space guards the room of a data folder. It holds some back in a file, which it gives up when the
// disk runs out, so that the work in hand can finish and old instances can be deleted.
type Space struct {
	store   *bbolt.DB
	dir     string
	changed func(*Space)
	stop    func()

	room         atomic.Int32
	free, wanted atomic.Int64 // as last measured; what must be free for Fine

	mu       sync.Mutex
	reserved bool
	waiting  int // commits
	looked   time.Time
}

// WatchSpace guards the folder of a store until Close. It calls changed at each new state, in order,
// and before it returns unless the first is Fine. That function must not block, or commit.
func WatchSpace(store *bbolt.DB, changed func(*Space)) *Space {
	s := &Space{store: store, dir: filepath.Dir(store.Path()), changed: changed}
	if info, err := os.Stat(s.reservePath()); err == nil && info.Size() > 0 {
		s.reserved = true
	}
	s.look(0)
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause(ctx, idleLook) {
			s.look(0)
		}
	})
	s.stop = func() { cancel(); watching.Wait() }
	return s
}

// Close ends the watch. The reserve stays, for the next start.
func (s *Space) Close() error {
	s.stop()
	return nil
}

// Room returns the present state, without blocking.
func (s *Space) Room() Room { return Room(s.room.Load()) }

// Free returns the bytes that were last free on the disk, and how many a state other than Fine needs
// to end. It does not block.
func (s *Space) Free() (free, wanted int64) { return s.free.Load(), s.wanted.Load() }

// Refusal returns an error for users if the state is the given one or worse. It does not block.
func (s *Space) Refusal(from Room) error {
	room := s.Room()
	if room < from {
		return nil
	}
	how := "is nearly full, so this peer takes no new work"
	if room == Full {
		how = "is full, so this peer can store nothing"
	}
	free, wanted := s.Free()
	return api.Errorf(api.CodeDiskFull, "the disk of the data folder %s %s: %s are free. Make room until %s are free, "+
		"also within any quota, and the peer goes on by itself", s.dir, how, disk.Size(free), disk.Size(wanted))
}

// Explain gives the error of a full disk its cause and remedy, and returns any other as it is.
func Explain(dir string, err error) error {
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.CodeDiskFull || !disk.NoSpace(err) {
		return err
	}
	usage, _ := disk.Measure(dir)
	return api.Errorf(api.CodeDiskFull, "the disk of the data folder %s is full, with %s free (%v). Nothing that was acknowledged is lost; "+
		"make room, and try again", dir, disk.Size(usage.Free), err)
}

// Update is db.Update, but on a full disk it spends the reserve, and then waits for room until ctx
// ends. It tries even if ctx has ended. Write may be called several times.
func (s *Space) Update(ctx context.Context, db *bbolt.DB, write func(*bbolt.Tx) error) error {
	again, err := attempt(db, write)
	if again && s.spendReserve() {
		again, err = attempt(db, write)
	}
	if !again {
		s.look(busyLook)
		return err
	}
	s.wait(1)
	defer s.wait(-1)
	for again && s.awaitRoom(ctx) {
		again, err = attempt(db, write)
	}
	return Explain(s.dir, err)
}

// attempt tells whether a commit failed for want of room, and in a way that is safe to repeat.
//
// bbolt writes with pwrite, and only to free pages until the header. It never reads the holes that
// growing leaves, and rebuilds its free list after a failure. But if the sync of the header fails,
// the commit is visible without being durable, and the pages of the one before are free too early.
func attempt(db *bbolt.DB, write func(*bbolt.Tx) error) (again bool, err error) {
	defer catchDamage(db.Path(), &err, debug.SetPanicOnFault(true))
	var id int
	if err = db.Update(func(tx *bbolt.Tx) error { id = tx.ID(); return write(tx) }); !disk.NoSpace(err) {
		return false, err
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok && failed.Op == "write" {
		return true, err
	}
	_ = db.View(func(tx *bbolt.Tx) error { again = tx.ID() < id; return nil }) // a store that cannot be read is not retried
	return again, err
}

func (s *Space) awaitRoom(ctx context.Context) bool {
	s.look(0)
	least := s.free.Load()
	for began := time.Now(); pause(ctx, retryLook); {
		s.look(0)
		free := s.free.Load()
		if free > least || time.Since(began) >= blindRetry {
			return true
		}
		least = free
	}
	return false
}

func (s *Space) wait(commits int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.waiting += commits
	s.judge()
}

func (s *Space) spendReserve() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.reserved {
		return false
	}
	s.release()
	s.measure()
	s.enter(max(Low, s.Room()))
	return true
}

// release keeps the name, as a sign that a peer lives here.
func (s *Space) release() {
	s.reserved = false
	if os.Truncate(s.reservePath(), 0) != nil {
		_ = os.Remove(s.reservePath()) // if that fails too, there is nothing more to give
	}
}

func (s *Space) look(unlessWithin time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if time.Since(s.looked) >= unlessWithin {
		s.judge()
	}
}

// measure takes a disk that will not tell its size for a large one. Then only commits show it full.
func (s *Space) measure() (free, low int64) {
	usage, err := disk.Measure(s.dir)
	if err != nil || usage.Total == 0 {
		usage = disk.Usage{Total: 8 * lowSpace, Free: 8 * lowSpace}
	}
	low = min(lowSpace, usage.Total/8)
	s.looked = time.Now()
	s.free.Store(usage.Free)
	s.wanted.Store(2 * low)
	return usage.Free, low
}

// judge sets the state. It needs s.mu.
func (s *Space) judge() {
	free, low := s.measure()
	reserve, needed := low/2, low
	if s.Room() != Fine {
		needed += low / 2 // so that the state does not flap
	}
	if s.reserved && free < low/16 {
		s.release() // for the log and the metadata, which do not wait for room
		free, _ = s.measure()
	}
	if !s.reserved {
		free -= reserve
	}
	// The file never shrinks, so a store that has filled the disk itself gets room only within.
	enough := free >= low/4 && free+int64(s.store.Stats().FreeAlloc) >= needed
	if enough && !s.reserved && s.waiting == 0 {
		err := disk.Occupy(s.reservePath(), reserve)
		s.reserved, enough = err == nil, !disk.NoSpace(err)
	}
	switch {
	case s.waiting > 0:
		s.enter(Full)
	case enough:
		s.enter(Fine)
	default:
		s.enter(Low)
	}
}

func (s *Space) enter(room Room) {
	if Room(s.room.Swap(int32(room))) != room {
		s.changed(s)
	}
}

func (s *Space) reservePath() string { return filepath.Join(s.dir, reserveName) }

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, wait time.Duration) bool {
	select {
	case <-time.After(wait):
		return true
	case <-ctx.Done():
		return false
	}
}
