package disk

import (
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/windows"
)

var noSpace = []syscall.Errno{windows.ERROR_DISK_FULL, windows.ERROR_HANDLE_DISK_FULL, windows.ERROR_DISK_QUOTA_EXCEEDED}

// Measure returns the usage of the file system that holds a folder.
func Measure(dir string) (Usage, error) {
	var free, total uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, &total, nil)
	}
	if err != nil {
		return Usage{}, &os.PathError{Op: "GetDiskFreeSpaceEx", Path: dir, Err: err}
	}
	return Usage{Total: int64(total), Free: int64(free)}, nil
}

// SyncDir does nothing: Windows cannot sync a folder, and NTFS journals its names.
func SyncDir(string) error { return nil }

// Replace puts a file in the place of another in one step. It first closes old, which holds the
// other open, and fails if anyone else has opened that since.
func Replace(from, to string, old io.Closer) error {
	if err := old.Close(); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// allocate relies on NTFS giving a file its clusters when it is extended.
func allocate(file *os.File, size int64) error { return file.Truncate(size) }

// Unload is for Linux.
func Unload(uintptr, int64) {}
