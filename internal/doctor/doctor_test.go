package doctor

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/seating"
)

var roomy = disk.Usage{Total: 100 << 30, Free: 50 << 30}

// healthy is a cluster that a leads, whose last peer provides "pay", and whose second has a mirrored seat.
func healthy(names ...string) *Evidence {
	e := &Evidence{Now: time.Unix(1000, 0), Checkups: map[string]Checkup{}}
	for i, name := range names {
		e.Chart, _ = e.Chart.Admit(name)
		e.Peers = append(e.Peers, api.Peer{Name: name, Backbone: i == 0 || len(names) > 2, Leader: i == 0, Addresses: []string{name + ":7471"}})
		e.Checkups[name] = Checkup{Version: "v1", Disk: roomy, Store: Store{Checked: true}, Undialed: map[string]string{}}
	}
	e.Chart, _ = e.Chart.Apply(seating.Change{Swap: &seating.Swap{Seat: e.Chart.Mirror(2), Epoch: 1, Primary: 2, Standby: 1}})
	e.Processes.Processes = []api.Process{{Name: "order", Services: []string{"pay"}, Failover: true}}
	e.Services.Services = []api.Service{{Name: "pay", Providers: []api.Provider{{Peer: names[len(names)-1], Up: true}}}}
	return e
}

func (e *Evidence) kill(names ...string) {
	for _, name := range names {
		delete(e.Checkups, name)
		for _, c := range e.Checkups {
			c.Undialed[name] = "refused"
		}
	}
}

func edit(name string, change func(*Checkup)) func(*Evidence) {
	return func(e *Evidence) {
		c := e.Checkups[name]
		change(&c)
		e.Checkups[name] = c
	}
}

func expect(t *testing.T, d api.Diagnosis, want, words string) {
	t.Helper()
	var got []string
	for _, f := range d.Findings {
		if got = append(got, f.Severity+":"+f.Code); f.Command == "" || f.Remedy == "" || strings.Contains(f.Cause, "%!") {
			t.Errorf("%+v is not whole", f)
		}
		if !slices.ContainsFunc(d.Checks, func(c api.Check) bool { return c.Name == f.Check && rank(c.Status) >= rank(f.Severity) }) {
			t.Errorf("the checks %v do not show %s", d.Checks, f.Code)
		}
	}
	status, _, found := strings.Cut(want, ":")
	if !found {
		status = api.Healthy
	}
	if strings.Join(got, " ") != want || d.Status != status || !strings.Contains(fmt.Sprint(d), words) {
		t.Errorf("got %v\nwant %q with %q", d, want, words)
	}
}

func TestEachFindingOfACluster(t *testing.T) {
	away := func(until int64) func(*Evidence) {
		return func(e *Evidence) {
			e.Chart.Members[2].AwayUntil, e.Services.Services[0].Providers[0].Up = until*1e9, false
			e.kill("c")
		}
	}
	for _, c := range []struct {
		name        string
		fault       func(*Evidence)
		want, words string
	}{
		{"healthy", func(*Evidence) {}, "", "6 of 6 dials"},
		{"away", away(1001), "", "away as planned: c"},
		{"overdue", away(999), "problem:peer_down problem:providers_down", "osiris peer remove c"},
		{"silent", func(e *Evidence) { delete(e.Checkups, "c") }, "problem:peer_silent", "c runs"},
		{"leaving", func(e *Evidence) { e.Chart.Members[2].Leaving = true }, "warning:peer_leaving warning:few_peers", "c is leaving"},
		{"one way", func(e *Evidence) { e.Checkups["a"].Undialed["c"] = "refused" }, "warning:one_way", "a cannot dial c at c:7471 (refused)"},
		{"neither way", func(e *Evidence) {
			e.Checkups["b"].Undialed["c"], e.Checkups["c"].Undialed["b"] = "refused", "refused"
		}, "problem:no_route problem:no_route", "4 of 6"},
		{"quorum lost", func(e *Evidence) {
			e.kill("b", "c")
			e.Peers[0].Leader, e.Services.Partial = false, true
		}, "problem:peer_down problem:peer_down problem:no_quorum problem:dead_primary", "{services unchecked"},
		{"election", func(e *Evidence) { e.Peers[0].Leader = false }, "problem:no_leader", "3 of 3 voters"},
		{"one voter", func(e *Evidence) { e.Peers[1].Backbone, e.Peers[2].Backbone = false, false }, "warning:few_voters", "only a can vote"},
		{"recovered", func(e *Evidence) {
			e.kill("b", "c")
			e.Peers[1].Backbone, e.Peers[2].Backbone = false, false
		}, "problem:peer_down problem:peer_down problem:providers_down problem:dead_primary", "1 of 1 voter up"},
		{"clock ahead", edit("b", func(c *Checkup) { c.Offset = 5 * time.Second }), "warning:clock_skew", "of b is 5s ahead"},
		{"slow answer", edit("b", func(c *Checkup) { c.Offset, c.Slack = 3*time.Second, 2*time.Second }), "", "3s apart"},
		{"own clock", func(e *Evidence) {
			edit("b", func(c *Checkup) { c.Offset = time.Hour })(e)
			edit("c", func(c *Checkup) { c.Offset = time.Hour })(e)
		}, "problem:clock_skew", "of a is 1h0m0s behind"},
		{"versions", edit("c", func(c *Checkup) { c.Version = "v2" }), "warning:mixed_versions", "v1 on a, b; v2 on c"},
		{"little room", edit("b", func(c *Checkup) { c.Disk.Free = 500 << 20 }), "warning:disk_low", "500.0 MiB, on b"},
		{"small disk", edit("b", func(c *Checkup) { c.Disk = disk.Usage{Total: 1 << 30, Free: 500 << 20} }), "", ""},
		{"no room", edit("b", func(c *Checkup) { c.Refusal = "it is full" }), "problem:disk_full", "On b, it is full"},
		{"damage", edit("b", func(c *Checkup) { c.Store = Store{Fault: "page 7"} }), "problem:store_damaged", "page 7"},
		{"large store", edit("b", func(c *Checkup) { c.Store = Store{} }), "", "{stores unchecked"},
		{"backlog", edit("c", func(c *Checkup) { c.Backlogs = []string{"pay"} }), "problem:backlog_full", `"pay" that wait on c`},
		{"no provider", func(e *Evidence) { e.Services.Services = nil }, "problem:no_provider", `"pay", which is called by order`},
		{"broken provider", func(e *Evidence) { e.Services.Services[0].Providers[0].Up = false }, "problem:providers_down", "Bring back c"},
		{"stuck", func(e *Evidence) {
			edit("a", func(c *Checkup) { c.Stuck = Stuck{Count: 2, ID: "y"} })(e)
			edit("b", func(c *Checkup) { c.Stuck = Stuck{Count: 1, ID: "x"} })(e)
		}, "problem:stuck", "3 stuck instances. The newest is y"},
		{"trigger", edit("b", func(c *Checkup) {
			c.Triggers = []api.Trigger{{Name: "t", Failed: 2, ErrorID: "x", SourceError: "no folder"}}
		}), "problem:failed_events warning:source_hindered", "osiris cancel x"},
		{"two peers", func(e *Evidence) { *e = *healthy("a", "b") }, "warning:few_peers", "the cluster has 2"},
		{"no standby", func(e *Evidence) { e.Chart.Seats[4].Standby = 0 }, "warning:no_standby", "0 of 1 mirrored seat"},
		{"dead standby", func(e *Evidence) { e.kill("a") }, "problem:peer_down warning:no_standby", "on b"},
		{"dead primary", func(e *Evidence) { e.kill("b") }, "problem:peer_down problem:dead_primary", "begun on b"},
	} {
		t.Run(c.name, func(t *testing.T) {
			e := healthy("a", "b", "c")
			c.fault(e)
			expect(t, Judge(*e), c.want, c.words)
		})
	}
}

func TestEachFindingOfAFolder(t *testing.T) {
	sound := Store{Checked: true}
	for _, c := range []struct {
		folder      Folder
		want, words string
	}{
		{Folder{Store: sound, Disk: roomy}, "problem:peer_stopped", "are sound"},
		{Folder{Store: sound, Endpoint: true, Disk: disk.Usage{Total: 1 << 30}}, "problem:peer_died warning:disk_low", "killed"},
		{Folder{InUse: true, Endpoint: true}, "problem:peer_frozen", "{store unchecked"},
		{Folder{Store: sound, Expulsion: "it was removed"}, "problem:peer_expelled", "--join"},
		{Folder{Store: Store{Fault: "page 7"}}, "problem:store_damaged", "page 7"},
	} {
		c.folder.Up = "osiris up"
		expect(t, JudgeFolder(c.folder), c.want, c.words)
	}
}
