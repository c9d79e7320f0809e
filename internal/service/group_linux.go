package service

import "syscall"

// groupAttributes also has the program killed if the peer dies, so that it does not run beside its own repeat.
func groupAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
