package testbed

import (
	"fmt"
	"strings"
	"sync/atomic"
)

// tables numbers the nftables tables. Each Drop has its own, so that they can overlap.
var tables atomic.Int64

const dropRule = `table ip %s {
  chain incoming {
    type filter hook input priority 0
    ip saddr { %s } numgen random mod 100 <= %d drop
  }
}
`

// NeedFirewall skips the test if its machines cannot Drop.
func (l *LAN) NeedFirewall() {
	l.hub.t.Helper()
	if err := l.hub.nft(fmt.Sprintf(dropRule, "trial", "192.0.2.1", 0) + "delete table ip trial\n"); err != nil {
		Lacks(l.hub.t, "nftables: %v", err)
	}
}

// Drop makes the machine lose a share of the packets from some addresses, until heal is called.
func (m *Machine) Drop(percent int, from ...string) (heal func()) {
	m.t.Helper()
	table := fmt.Sprint("drop", tables.Add(1))
	Must(m.t, m.nft(fmt.Sprintf(dropRule, table, strings.Join(from, ", "), percent-1)))
	return func() { Must(m.t, m.nft("delete table ip "+table+"\n")) }
}

func (m *Machine) nft(script string) error {
	cmd := m.Command("nft", "--file", "-")
	cmd.Stdin = strings.NewReader(script)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("nft: %w: %s", err, output)
	}
	return nil
}
