//go:build unix

package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// LAN is a bridge in a network namespace of its own, with no way out.
type LAN struct {
	hub      *Machine
	machines int
}

// Machine is a network namespace. It has no name in the file system: a process holds it, so the
// kernel removes it and its devices however the test ends.
type Machine struct {
	t      testing.TB
	holder int
}

// NewLAN makes a bridge, or skips the test if it cannot.
func NewLAN(t testing.TB) *LAN {
	t.Helper()
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		Lacks(t, "root on Linux, to make network namespaces")
	}
	for _, program := range []string{"ip", "unshare", "nsenter"} {
		if _, err := exec.LookPath(program); err != nil {
			Lacks(t, "iproute2 and util-linux: %v", err)
		}
	}
	if output, err := exec.Command("unshare", "--net", "true").CombinedOutput(); err != nil {
		Lacks(t, "the right to make network namespaces: %v: %s", err, output)
	}
	hub := newMachine(t)
	hub.ip("link add lan up type bridge mcast_snooping 0")
	return &LAN{hub: hub}
}

// Add plugs in a machine with an address such as "192.0.2.1/24". It has IPv4 only, so that no
// link-local address outlives a change of that one.
func (l *LAN) Add(address string) *Machine {
	l.hub.t.Helper()
	m := newMachine(l.hub.t)
	l.machines++
	l.hub.ip("link add port%d type veth peer name eth0 netns %d", l.machines, m.holder)
	l.hub.ip("link set port%d master lan up", l.machines)
	m.ip("link set eth0 mtu 1279") // below what IPv6 needs
	m.ip("link set eth0 up")
	m.ip("link set lo up")
	m.SetAddress(address)
	return m
}

func newMachine(t testing.TB) *Machine {
	t.Helper()
	holder := Start(t, "a namespace's holder", exec.Command("unshare", "--net", "sleep", "infinity"))
	m := &Machine{t: t, holder: holder.cmd.Process.Pid}
	outside, err := os.Readlink("/proc/self/ns/net")
	Must(t, err)
	Eventually(t, "the namespace exists", func() bool {
		inside, err := os.Readlink(fmt.Sprintf("/proc/%d/ns/net", m.holder))
		Must(t, err)
		return inside != outside
	})
	return m
}

// SetAddress replaces the machine's address.
func (m *Machine) SetAddress(address string) {
	m.t.Helper()
	m.ip("address flush dev eth0")
	m.ip("address add %s dev eth0", address)
}

// Command is exec.Command for a program on this machine.
func (m *Machine) Command(program string, args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--target", strconv.Itoa(m.holder), "--net", "--", program}, args...)...)
}

func (m *Machine) ip(format string, args ...any) {
	m.t.Helper()
	line := fmt.Sprintf(format, args...)
	if output, err := m.Command("ip", strings.Fields(line)...).CombinedOutput(); err != nil {
		m.t.Fatalf("ip %s: %v: %s", line, err, output)
	}
}
