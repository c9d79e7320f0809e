package trigger

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"
)

// rescan compares the whole tree with what was reported.
func (w *watch) rescan(ctx context.Context) error {
	if _, err := isEmpty(w.root); err != nil {
		return unreadable(w.root, err)
	}
	began := time.Now()
	w.notifier.suit(w.entries)
	w.entries, w.polled, w.problem = 0, false, nil
	w.scan(ctx, w.root)
	w.scanTime = time.Since(began)
	w.rescanAt = time.Now().Add(min(max(idleFactor*w.scanTime, minRescan), maxRescan))
	return ctx.Err()
}

// scan notes the files that are below a path, and those that were.
func (w *watch) scan(ctx context.Context, dir string) {
	w.scans++
	w.walk(ctx, dir)
	w.reported.Ascend(below(dir), func(path string, file *reportedFile) bool {
		inside := strings.HasPrefix(path, below(dir))
		if inside && file.scan != w.scans {
			w.examine(path)
		}
		return inside && ctx.Err() == nil
	})
	candidates := []string{dir}
	w.folders.Ascend(below(dir), func(path string, _ int) bool {
		inside := strings.HasPrefix(path, below(dir))
		if inside {
			candidates = append(candidates, path)
		}
		return inside
	})
	for _, path := range candidates {
		if scan, known := w.folders.Get(path); known && scan != w.scans {
			w.folders.Delete(path)
			w.notifier.remove(path)
		}
	}
}

// walk follows no link to a folder but the root, so it meets no loops.
func (w *watch) walk(ctx context.Context, dir string) {
	stat := os.Lstat
	if dir == w.root {
		stat = os.Stat
	}
	info, err := stat(dir)
	if err != nil || !info.IsDir() {
		w.cannotRead(dir, err)
		return
	}
	if w.data != nil && os.SameFile(info, w.data) {
		if dir == w.root {
			w.hinder(fmt.Errorf("%q is the peer's data folder, which every event would change; choose another dir", dir))
		}
		return
	}
	w.folders.Set(dir, w.scans)
	w.polled = !w.notifier.add(dir) || w.polled // before reading, so that nothing falls between the two
	entries, err := os.ReadDir(dir)
	w.cannotRead(dir, err)
	w.entries += len(entries)
	device, _ := identify(info)
	for _, entry := range entries {
		switch path := below(dir) + entry.Name(); {
		case ctx.Err() != nil:
			return
		case entry.IsDir():
			w.walk(ctx, path)
		case w.selects(path):
			w.meet(path, device)
		}
	}
}

// meet is examine for a path that its folder has just listed.
func (w *watch) meet(path string, device uint64) {
	if file, ok := w.reported.Get(path); ok {
		file.scan = w.scans
	}
	if info, err := os.Stat(path); err == nil && utf8.ValidString(path) {
		w.note(path, stampOf(info, device))
	} else {
		w.examine(path)
	}
}

// examine notes the state of one path. If that cannot be told, the path stays as it was reported.
func (w *watch) examine(path string) {
	now, err := w.look(path)
	if err != nil {
		w.hinder(err)
		w.dequeue(path)
		return
	}
	w.note(path, now)
}

func (w *watch) look(path string) (stamp, error) {
	info, err := os.Stat(path)
	switch {
	case absent(err):
		return stamp{}, w.confirmGone(path)
	case err != nil:
		return stamp{}, unreadable(path, err)
	case info.Mode().IsRegular() && !utf8.ValidString(path):
		return stamp{}, fmt.Errorf("the path %q is not UTF-8, so no event can hold it; rename it", path)
	}
	folder, err := os.Stat(filepath.Dir(path))
	if err != nil {
		return w.lastReported(path), nil // it is being moved or removed, which has a notice of its own
	}
	device, _ := identify(folder)
	return stampOf(info, device), nil
}

// confirmGone tells a file that was removed from one whose disk is away. Such a disk leaves no root, or
// an empty mount point on another device.
func (w *watch) confirmGone(path string) error {
	before := w.lastReported(path)
	if !before.Exists {
		return nil
	}
	dir := filepath.Dir(path)
	info, err := os.Stat(dir)
	for absent(err) && dir != w.root {
		dir = filepath.Dir(dir)
		info, err = os.Stat(dir)
	}
	if err == nil && dir == w.root && !info.IsDir() {
		err = syscall.ENOTDIR
	}
	if err != nil {
		w.rescanWithin(gapFactor * w.scanTime)
		return unreadable(dir, err)
	}
	if device, _ := identify(info); device != before.Device {
		if empty, _ := isEmpty(dir); empty {
			return fmt.Errorf("%q is empty, and on another device than its files were; mount their disk, "+
				"or put any file there to have them reported as removed", dir)
		}
	}
	return nil
}

// absent counts a link that leads nowhere as no file.
func absent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP)
}

func (w *watch) cannotRead(dir string, err error) {
	if err != nil && !absent(err) {
		w.hinder(unreadable(dir, err))
	}
}

func (w *watch) hinder(problem error) {
	if w.problem == nil {
		w.problem = problem
	}
}
