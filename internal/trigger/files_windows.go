package trigger

import (
	"io/fs"
	"syscall"
)

// identify makes do with the time of creation, since a file's index is known only by opening it.
func identify(info fs.FileInfo) (device, identity uint64) {
	return 0, uint64(info.Sys().(*syscall.Win32FileAttributeData).CreationTime.Nanoseconds())
}
