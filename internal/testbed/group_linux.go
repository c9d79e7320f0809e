package testbed

import "syscall"

// ownGroup also ties the process to the test's, which runs no cleanups if it is killed or times out.
func ownGroup() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
