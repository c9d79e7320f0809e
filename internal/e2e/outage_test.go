//go:build unix

package e2e

import (
	"slices"
	"syscall"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestFrozenProviderIsPassedOver(t *testing.T) {
	c := newCluster(t)
	home, frozen := c.add("home", "first"), c.add("frozen", "second")
	home.load("deploy", relay)
	release := c.hold("second")
	held := home.start("relay", `"held"`)
	c.await("second", 1)
	c.add("spare", "second")
	c.awaitVoters(3)

	frozen.Signal(syscall.SIGSTOP)
	release()
	stranded := home.waitsAt(held, "second", "frozen, which does not answer")
	equal(t, "frozen is listed as unreachable", slices.Contains(stranded.Unreachable, "frozen"), true)
	testbed.Eventually(t, "frozen is listed as down", func() bool {
		roster, err := home.client.Peers(t.Context())
		return err == nil && slices.ContainsFunc(roster.Peers, func(p api.Peer) bool { return p.Name == "frozen" && p.Status == "down" })
	})

	const later = 20
	for range later {
		home.start("relay", `"later"`)
	}
	for _, e := range c.await("second", 1+later)[1:] {
		equal(t, "provider", e.peer, "spare")
		equal(t, "input", e.input, `"later"`) // the held call may have run, so it must not move
	}

	frozen.Signal(syscall.SIGCONT)
	equal(t, "output", string(home.ends(held, api.Completed).Output), `"held"`)
	equal(t, "requests", len(c.calls("second")), 1+later)
}

func TestStepsGoOnWithoutHomeAndBackbone(t *testing.T) {
	c := newCluster(t)
	founder, off := c.add("founder"), []string{"--backbone=false"}
	left, right := c.addWith(off, "left", "first", "third"), c.addWith(off, "right", "second")
	founder.load("deploy", `
process "zigzag" {
  step "first" { service = "first" }
  step "second" { service = "second" }
  step "third" {
    service = "third"
    input   = input
  }
}`)
	left.ends(left.start("zigzag", "0"), api.Completed) // left now knows the whole process
	release := c.hold("first")
	orphan := founder.start("zigzag", "1")
	c.await("first", 2)

	founder.Kill()
	release()
	equal(t, "the instance that reached its last step", c.await("third", 2)[1].instance, orphan)

	crash(left, right)
	equal(t, "output of a start with no backbone", string(left.ends(left.start("zigzag", "2"), api.Completed).Output), "2")

	founder.up()
	equal(t, "output once the home is back", string(right.ends(orphan, api.Completed).Output), "1")
}
