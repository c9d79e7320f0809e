//go:build unix

package testbed

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

// Disk is a small tmpfs in a mount namespace of its own. A process holds it, so the kernel removes it
// however the test ends.
type Disk struct {
	t testing.TB
	// Dir leads into it from any process.
	Dir string
}

// NewDisk mounts a disk, or skips the test if it cannot.
func NewDisk(t testing.TB, mebibytes int) *Disk {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Lacks(t, "root on Linux, to make mount namespaces")
	}
	if output, err := exec.Command("unshare", "--mount", "true").CombinedOutput(); err != nil {
		Lacks(t, "util-linux and the right to make mount namespaces: %v: %s", err, output)
	}
	dir := t.TempDir()
	holder := Start(t, "a disk's holder", exec.Command("unshare", "--mount", "sh", "-c",
		`mount -t tmpfs -o "size=$1m" disk "$2" && echo mounted && exec sleep infinity`, "sh", fmt.Sprint(mebibytes), dir))
	Eventually(t, "the disk is mounted", func() bool {
		if holder.Exited() {
			Lacks(t, "the right to mount a tmpfs: %s", holder.Output())
		}
		return strings.Contains(holder.Output(), "mounted\n")
	})
	return &Disk{t: t, Dir: fmt.Sprintf("/proc/%d/root%s", holder.cmd.Process.Pid, dir)}
}

// Fill takes all that is free now, but for some bytes.
func (d *Disk) Fill(leave int64) {
	d.t.Helper()
	file, err := os.OpenFile(d.filler(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	Must(d.t, err)
	defer file.Close()
	for chunk := make([]byte, 1<<16); err == nil; {
		var s syscall.Statfs_t
		Must(d.t, syscall.Statfs(d.Dir, &s))
		excess := int64(s.Bavail)*int64(s.Bsize) - leave //nolint:unconvert // not on every system
		if excess <= 0 {
			return
		}
		_, err = file.Write(chunk[:min(excess, int64(len(chunk)))])
	}
	if !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

// Free gives back all that Fill took.
func (d *Disk) Free() {
	d.t.Helper()
	Must(d.t, os.Remove(d.filler()))
}

func (d *Disk) filler() string { return filepath.Join(d.Dir, "filler") }
