package node

import (
	"syscall"
	"time"
)

// cpuTime is what this process has used, without the programs that it ran.
func cpuTime() time.Duration {
	var created, exited, kernel, user syscall.Filetime
	_ = syscall.GetProcessTimes(must(syscall.GetCurrentProcess()), &created, &exited, &kernel, &user) // its arguments are valid
	ticks := func(t syscall.Filetime) time.Duration {
		return time.Duration(t.HighDateTime)<<32 | time.Duration(t.LowDateTime)
	}
	return (ticks(kernel) + ticks(user)) * 100
}
