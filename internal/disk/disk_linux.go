package disk

import (
	"os"
	"syscall"
)

func blockSize(s *syscall.Statfs_t) int64 { return int64(s.Frsize) } //nolint:unconvert // not on every architecture

func allocate(file *os.File, size int64) error {
	for {
		if err := syscall.Fallocate(int(file.Fd()), 0, 0, size); err != syscall.EINTR {
			return os.NewSyscallError("fallocate", err)
		}
	}
}

// Unload takes the pages of a file's read-only mapping off this process's account. They stay in the
// system's cache, and come back when they are read.
func Unload(mapping uintptr, size int64) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, mapping, uintptr(size), syscall.MADV_DONTNEED) // only advice
}
