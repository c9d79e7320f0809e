//go:build unix

package e2e

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const turns = `
process "turn" {
  writes = ["floor"]
  step "speak" { service = "speak" }
  wait "done" { signal = "done" }
}`

// queue starts an instance on each home. The first holds the name, and the others wait in order.
func queue(homes ...*peer) (ids []string) {
	for i, home := range homes {
		ids = append(ids, home.start("turn", "{}"))
		if i == 0 {
			home.waitsAt(ids[0], "done", "signal")
		} else {
			home.waitsAt(ids[i], "", "held to write by "+ids[0])
		}
	}
	return ids
}

// takeTurns checks that each instance runs only once the one before has ended.
func (c *cluster) takeTurns(p *peer, ids []string) {
	for i, id := range ids {
		p.waitsAt(id, "done", "signal")
		var spoke []string
		for _, e := range c.calls("speak") {
			spoke = append(spoke, e.instance)
		}
		equal(c.t, "those that have run", strings.Join(slices.Compact(spoke), " "), strings.Join(ids[:i+1], " "))
		p.osiris("signal", id, "done")
		p.ends(id, api.Completed)
	}
	testbed.Eventually(c.t, "no name is in use", func() bool { return !strings.Contains(p.osiris("locks", "--json"), "floor") })
}

func TestNamesAndTheirQueueOutliveAKillOfEveryPeer(t *testing.T) {
	c := newCluster(t)
	voter, home := c.add("voter", "speak"), c.add("home")
	home.load("deploy", turns)
	ids := queue(home, home, voter, home)
	crash(home)
	crash(home, voter)

	want := "NAME MODE INSTANCE STATE floor write " + ids[0] + " holds write " + ids[1] + " waits (1) write " + ids[2] +
		" waits (2) write " + ids[3] + " waits (3)"
	equal(t, "osiris locks", strings.Join(strings.Fields(home.osiris("locks")), " "), want)
	var listing api.Locks
	testbed.Must(t, json.Unmarshal([]byte(home.osiris("locks", "--json", "--prefix", "other")), &listing))
	equal(t, "names with another prefix", len(listing.Locks), 0)
	if text := home.osiris("inspect", ids[0]); !strings.Contains(text, "Holds\n  write  floor") {
		t.Errorf("inspect shows:\n%s", text)
	}
	c.takeTurns(home, ids)
}

func TestANameThatIsGrantedWhileTheHomeIsDeadReachesItLater(t *testing.T) {
	c := newCluster(t)
	voter, home := c.add("voter", "speak"), c.add("home")
	home.load("deploy", turns)
	ids := queue(voter, home)
	home.Kill()
	voter.osiris("signal", ids[0], "done")
	testbed.Eventually(t, "the name passes on", func() bool { return !strings.Contains(voter.osiris("locks"), ids[0]) })
	home.up()
	home.waitsAt(ids[1], "done", "signal")
}

func TestNamesAndTheirQueueOutliveTheLeader(t *testing.T) {
	c := newCluster(t)
	leader, b, d := c.add("leader"), c.add("b", "speak"), c.add("d")
	c.awaitVoters(3)
	b.load("deploy", turns)
	ids := queue(b, d, b, d)
	leader.Kill()
	c.takeTurns(d, ids)
}
