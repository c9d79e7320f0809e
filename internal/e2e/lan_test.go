//go:build unix

package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const roundTrip = `
process "round_trip" {
  step "one" { service = "sign.beta" }
  step "two" { service = "sign.gamma" }
  step "three" { service = "sign.alpha" }
  output = "${step.one} ${step.two} ${step.three}"
}`

// The peers run with their default addresses and mDNS, so they are reached only through the command.
func TestPeersFindEachOtherAfterAllAddressesChange(t *testing.T) {
	t.Parallel()
	lan := testbed.NewLAN(t)
	var peers []*peer
	var machines []*testbed.Machine
	for i, name := range []string{"alpha", "beta", "gamma"} {
		machine := lan.Add(fmt.Sprintf("192.0.2.%d/24", i+1))
		p := &peer{t: t, name: name, dir: filepath.Join(t.TempDir(), name), command: machine.Command}
		if i == 0 {
			p.up("--bootstrap")
		} else {
			p.up("--join", peers[0].osiris("invite"))
		}
		p.load("register", fmt.Sprintf(`
service "sign.%s" {
  exec {
    command = ["printenv", "OSIRIS_PEER"]
    output  = "text"
  }
}`, name))
		peers, machines = append(peers, p), append(machines, machine)
	}
	renumber := func(network string) {
		for i, machine := range machines {
			machine.SetAddress(fmt.Sprintf("%s%d/24", network, i+1))
		}
	}
	check := func(network string) {
		t.Helper()
		for _, p := range peers {
			awaitRoster(p, network)
		}
		// A changed definition needs the backbone, and has to reach every peer.
		peers[0].load("deploy", strings.Replace(roundTrip, `output = "`, `output = "`+network+" ", 1))
		for _, p := range peers {
			equal(t, "output on "+p.name, p.osiris("run", "round_trip"), `"`+network+` beta gamma alpha"`)
		}
	}
	check("192.0.2.")

	t.Log("all addresses change while the peers run")
	renumber("198.51.100.")
	check("198.51.100.")

	t.Log("all addresses change while the peers are down")
	for _, p := range peers {
		p.Kill()
	}
	renumber("203.0.113.")
	for _, p := range peers {
		p.up()
	}
	check("203.0.113.")
}

// awaitRoster waits until a peer lists three voters that are up, with addresses in the network.
func awaitRoster(p *peer, network string) {
	p.t.Helper()
	var roster api.Peers
	defer func() {
		if p.t.Failed() {
			p.t.Logf("roster of %s: %+v", p.name, roster)
		}
	}()
	testbed.Eventually(p.t, p.name+" sees all peers in "+network+"0/24", func() bool {
		roster = api.Peers{}
		testbed.Must(p.t, json.Unmarshal([]byte(p.osiris("peers", "--json")), &roster))
		return len(roster.Peers) == 3 && !slices.ContainsFunc(roster.Peers, func(member api.Peer) bool {
			moved := slices.ContainsFunc(member.Addresses, func(a string) bool { return strings.HasPrefix(a, network) })
			return !moved || !member.Backbone || member.Status != "up"
		})
	})
}
