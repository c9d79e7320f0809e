//go:build unix

package e2e

import (
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"
)

// A peer needs its port back after a restart. These lie below the range that systems hand out by
// themselves, so no other test's connection takes one meanwhile.
const firstPort, ports = 20000, 12000

var portsTaken atomic.Int32

// reserveAddress returns a free loopback address that no other peer of this run gets.
func reserveAddress(t testing.TB) string {
	t.Helper()
	for range ports {
		offset := os.Getpid()*101 + int(portsTaken.Add(1)) // keeps simultaneous runs apart
		address := fmt.Sprintf("127.0.0.1:%d", firstPort+offset%ports)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
	t.Fatal("no loopback port is free")
	return ""
}
