package repo

import (
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

// No step waits: each call returns only once the peers concerned have its change.
func TestTheFourKindsOfChange(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub", "first", "last", "other")
	edge := hub.addEdge("edge", "middle")
	same(t, "at first", edge.holds(), "middle=[edge]")

	p := chain("p", "first", "middle", "last")
	hub.deploy(p, chain("unrelated", "other", "first"))
	same(t, "a new process", edge.holds(), "p@1[s2] last=[hub] middle=[edge]")
	same(t, "only a fragment", edge.Plan(p.Hash).Fragment, true)
	same(t, "told", edge.told(cluster.Change{Plan: p.Hash}) && edge.told(cluster.Change{Service: "last"}), true)
	same(t, "held, subscribed or not", slices.Contains(edge.replica.Topics(), schema.ProvidersTopics+"first"), false)

	late := hub.addEdge("late", "last")
	same(t, "a new provider", edge.holds(), "p@1[s2] last=[hub late] middle=[edge]")
	same(t, "its own", late.holds(), "p@1[s3] last=[hub late]")
	late.offer()
	same(t, "a removed service", edge.holds(), "p@1[s2] last=[hub] middle=[edge]")
	same(t, "its own", late.Replica().Subscriptions, []string{schema.RosterTopic})

	late.deploy(chain("p", "first", "middle", "other"))
	same(t, "a changed process", edge.holds(), "p@2[s2] middle=[edge] other=[hub]")
	same(t, "on the backbone", hub.holds(), "p@2[s1 s3] unrelated@1[s1 s2] first=[hub] last=[hub] middle=[edge] other=[hub]")
	late.deploy(chain("p", "first"))
	same(t, "a process that no longer uses it", edge.holds(), "middle=[edge]")
}

func TestAStartSeesEachDeploy(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	edge := hub.addEdge("edge")
	same(t, "before any", edge.resolve("order"), cluster.Version{})
	for i, service := range []string{"a", "b", "a"} {
		p := chain("order", service)
		same(t, "deployed", hub.deploy(p), []api.Deployed{{Name: "order", Version: i + 1, Changed: true}})
		version, _ := edge.Current("order")
		same(t, "current", []any{version.Number, version.Plan.Hash, version.Plan.Fragment}, []any{i + 1, p.Hash, false})
		same(t, "told", edge.told(cluster.Change{Process: "order"}), true)
	}
	listed := must(edge.Processes(t.Context()))
	same(t, "listed", []any{listed.Partial, listed.Processes[0].Version, listed.Processes[0].Services}, []any{false, 3, []string{"a"}})

	refused(t, edge.Undeploy(t.Context(), "ordre"), api.CodeNotFound, `"order"`)
	_, err := hub.Deploy(t.Context(), []*plan.Process{chain("new", "a"), chain("new", "b")})
	refused(t, err, api.CodeInvalid, "twice")
	hub.ok(hub.Undeploy(t.Context(), "order"))
	same(t, "undeployed", edge.resolve("order"), cluster.Version{})
	same(t, "listed", must(edge.Processes(t.Context())).Processes, []api.Process{})

	hub.stop()
	same(t, "number after a restart", hub.up().deploy(chain("order", "a"))[0].Version, 4)
}

func TestPeersRestartAndStartWithNoBackbone(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	x, y, z := hub.addEdge("x", "x"), hub.addEdge("y", "y"), hub.addEdge("z", "z")
	parent := compile("process \"parent\" {\nstep \"s\" { process = \"child\" }\n}")
	hub.deploy(parent, chain("child", "x"), chain("unknown", "z"))
	x.resolve("parent")
	hub.deploy(chain("child", "y", "z"))
	for _, p := range []*peer{hub, x, y, z} {
		p.stop()
	}
	same(t, "after a restart", x.up().holds(), "child@2[] parent@1[] x=[x] y=[y]")
	same(t, "version", x.offer("x").resolve("child").Number, 2)

	z.up()
	eventually(t, "another peer gives a list", func() bool {
		providers, known := x.Providers("z")
		return known && len(providers) == 1
	})
	same(t, "partial", must(x.Processes(t.Context())).Partial, true)
	services := must(x.Services(t.Context()))
	same(t, "y, which is down", []any{services.Partial, services.Services[1].Providers[0].Up}, []any{true, false})
	_, err := x.Resolve(t.Context(), "unknown")
	refused(t, err, api.CodeUnavailable, "unknown")
	providers, known := x.offer("x", "new").Providers("new")
	same(t, "its own new service", known && len(providers) == 1, true)
}

func TestIdleDemandsEnd(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub", "a", "once", "often")
	edge := hub.addEdge("edge")
	hub.deploy(chain("p", "a"))
	edge.resolve("p")
	edge.resolve("typo")
	eventually(t, "both lists come", func() bool {
		_, once := edge.Providers("once")
		_, often := edge.Providers("often")
		return once && often
	})
	for range idleSweeps + 1 {
		edge.Providers("often")
		edge.sweep()
	}
	same(t, "subscriptions", edge.Replica().Subscriptions, []string{"process/p", "providers/a", "providers/often", "roster"})
}

func TestLoadAndSuspicion(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	caller, worker := hub.addEdge("caller", "a"), hub.addEdge("worker", "b")
	hub.deploy(chain("p", "a", "b"))
	seen := func(p *peer) call.Provider {
		list, _ := p.Providers("b")
		return append(slices.Clip(list), call.Provider{})[0]
	}
	shown := func() api.Provider { return must(caller.Services(t.Context())).Services[1].Providers[0] }

	worker.PublishLoad("b", call.Load{Calls: 6, Stamp: 1})
	eventually(t, "the load spreads", func() bool { return seen(caller).Load.Calls == 6 && shown().Load == 1.5 && shown().Up })
	eventually(t, "it is told", func() bool { return caller.told(cluster.Change{Service: "b", LoadOnly: true}) })
	worker.PublishLoad("b", call.Load{Broken: true, Stamp: 2})
	eventually(t, "it shows as broken", func() bool { return seen(caller).Load.Broken && !shown().Up })

	seat := worker.Self().Seat
	reported := func() int64 {
		list, _ := caller.lists.peek("b")
		return list.Reported[seat]
	}
	before := reported()
	caller.Suspect("b", seat)
	eventually(t, "a live provider refutes", func() bool { return reported() > before && !seen(caller).Suspect })

	worker.stop()
	caller.Suspect("b", seat)
	eventually(t, "others avoid it", func() bool { return seen(hub).Suspect && seen(caller).Suspect })
	worker.up()
	eventually(t, "a restart refutes", func() bool { return !seen(caller).Suspect && !seen(caller).Load.Broken && shown().Up })
}

func TestPlansStayUntilDropped(t *testing.T) {
	t.Parallel()
	hub := found(t, "hub")
	edge, home := hub.addEdge("edge", "a", "c"), hub.addEdge("home")
	first, second, third, adHoc := chain("p", "a", "b", "c", "d"), chain("p", "a"), chain("p", "c"), chain("q", "a")
	for _, p := range []*plan.Process{first, second, third} {
		hub.deploy(p)
	}
	for _, i := range []int{1, 3} {
		held, whole := edge.Plan(first.Hash).Body.Blocks[i], first.Body.Blocks[i]
		same(t, "an input in the merged fragments", wire.Encode(held.Input), wire.Encode(whole.Input))
	}

	home.Fetch(first.Hash, edge.Self().Seat)
	eventually(t, "the backbone gives an old version", func() bool { return home.plans.Whole(first.Hash) != nil })
	hub.stop()
	edge.Fetch(adHoc.Hash, home.Self().Seat)
	home.ok(home.Keep(t.Context(), adHoc))
	eventually(t, "the home gives its plan", func() bool { return edge.told(cluster.Change{Plan: adHoc.Hash}) })

	drop := func(since time.Time) []bool {
		edge.ok(edge.DropPlans(t.Context(), since, func() (map[string]bool, error) { return map[string]bool{first.Hash: true}, nil }))
		edge.stop()
		edge.up()
		return []bool{edge.Plan(first.Hash) != nil, edge.Plan(second.Hash) != nil, edge.Plan(third.Hash) != nil, edge.Plan(adHoc.Hash) != nil}
	}
	same(t, "asked for lately", drop(time.Now().Add(-time.Hour)), []bool{true, true, true, true})
	same(t, "in use or current", drop(time.Now().Add(time.Hour)), []bool{true, false, true, false})
}

func BenchmarkWhatAStepAsks(b *testing.B) {
	hub := found(b, "hub", "a")
	hub.deploy(chain("p", "a"))
	hash := hub.resolve("p").Plan.Hash
	b.ReportAllocs()
	for b.Loop() {
		hub.Current("p")
		hub.Plan(hash)
		hub.Providers("a")
		hub.Host(1)
	}
}
