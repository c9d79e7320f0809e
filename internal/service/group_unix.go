//go:build unix

package service

import (
	"os/exec"
	"runtime"
	"syscall"
)

// runGroup runs cmd in a process group of its own, and kills the group if cmd's context ends.
func runGroup(cmd *exec.Cmd) error {
	// Linux sends the parent-death signal when the starting thread ends, so the thread must outlive the child.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = groupAttributes()
	cmd.Cancel = func() error {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // fails if the program has left its group
		return cmd.Process.Kill()
	}
	return cmd.Run()
}
