//go:build unix

package trigger

import (
	"io/fs"
	"syscall"
)

func identify(info fs.FileInfo) (device, identity uint64) {
	stat := info.Sys().(*syscall.Stat_t)
	return uint64(stat.Dev), stat.Ino //nolint:unconvert // the type of Dev depends on the system
}
