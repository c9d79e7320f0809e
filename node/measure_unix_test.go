//go:build unix

package node

import (
	"syscall"
	"time"
)

// cpuTime is what this process has used, without the programs that it ran.
func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // its arguments are valid
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
