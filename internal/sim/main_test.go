package sim

import (
	"runtime/debug"
	"testing"
)

// A run keeps little and discards much, so at its usual pace the collector takes a fifth of the time.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1600)
	debug.SetMemoryLimit(512 << 20)
	m.Run()
}
