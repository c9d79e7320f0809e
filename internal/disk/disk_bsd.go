//go:build unix && !linux

package disk

import (
	"errors"
	"os"
	"syscall"
)

func blockSize(s *syscall.Statfs_t) int64 { return int64(s.Bsize) }

func allocate(*os.File, int64) error { return errors.ErrUnsupported }

// Unload is for Linux.
func Unload(uintptr, int64) {}
