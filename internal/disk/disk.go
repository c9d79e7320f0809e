// Package disk is what differs between systems about room on a disk, and about replacing a file.
package disk

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"syscall"
)

// Usage is the size of a file system, and the part of it that an ordinary user may still fill.
type Usage struct {
	Total, Free int64
}

// NoSpace reports whether an error is that of a full disk or a used-up quota. It also goes by the
// words, because bbolt and Raft pass on some errors as text.
func NoSpace(err error) bool {
	return err != nil && slices.ContainsFunc(noSpace, func(code syscall.Errno) bool {
		return errors.Is(err, code) || strings.Contains(err.Error(), code.Error())
	})
}

// Occupy makes a file take up that many bytes. If it cannot, there is no file afterwards.
func Occupy(path string, size int64) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err = allocate(file, size); errors.Is(err, errors.ErrUnsupported) {
		_, err = io.CopyN(file, rand.NewChaCha8([32]byte{}), size) // zeros might be compressed away
	}
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

// Size writes a number of bytes for people.
func Size(bytes int64) string {
	switch {
	case bytes >= 1<<30:
		return fmt.Sprintf("%.1f GiB", float64(bytes)/(1<<30))
	case bytes >= 1<<20:
		return fmt.Sprintf("%.1f MiB", float64(bytes)/(1<<20))
	}
	return fmt.Sprintf("%d KiB", (bytes+1023)>>10)
}
