//go:build unix

package disk

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
)

var noSpace = []syscall.Errno{syscall.ENOSPC, syscall.EDQUOT}

// Measure returns the usage of the file system that holds a folder.
func Measure(dir string) (Usage, error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(dir, &s); err != nil {
		return Usage{}, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return Usage{Total: int64(s.Blocks) * blockSize(&s), Free: int64(s.Bavail) * blockSize(&s)}, nil
}

// SyncDir makes the names in a folder durable.
func SyncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Replace puts a file in the place of another in one durable step, with that one's owner and mode.
// It closes old, which holds the other open, as late as the system allows.
func Replace(from, to string, old io.Closer) error {
	defer old.Close()
	info, err := os.Stat(to)
	if err != nil {
		return err
	}
	if owner := info.Sys().(*syscall.Stat_t); os.Geteuid() == 0 {
		err = os.Chown(from, int(owner.Uid), int(owner.Gid))
	}
	if err := errors.Join(err, os.Chmod(from, info.Mode())); err != nil {
		return err
	}
	if err := os.Rename(from, to); err != nil {
		return err
	}
	return SyncDir(filepath.Dir(to))
}
