package telemetry

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
)

// scrapeTime is well within Prometheus's default time-out, so that a peer in trouble still reports.
const scrapeTime = 5 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

var (
	instancesLive  = describe("osiris_instances_live", "Instances with this peer as their home that have not ended.")
	instancesStuck = describe("osiris_instances_stuck", "Live instances that wait for a person to retry them.")
	callsRunning   = describe("osiris_calls_running", "Calls that are running on this peer.", "service")
	callsQueued    = describe("osiris_calls_queued", "Calls that wait for a place on this peer.", "service")
	callsDeferred  = describe("osiris_calls_deferred", "Calls on this peer that wait for a provider or for their next attempt.", "service")
	concurrency    = describe("osiris_service_concurrency", "Calls that may run at once on this peer.", "service")

	storeSize = describe("osiris_store_size_bytes", "Size of the store's file.")
	diskFree  = describe("osiris_disk_free_bytes", "Free space for the data folder.")
	diskLow   = describe("osiris_disk_low", "1 while new work is refused for want of space.")

	peers          = describe("osiris_peers", "Members of the cluster, as this peer is told.", "status")
	backboneVoters = describe("osiris_backbone_voters", "Members that are voters.", "status")
	backboneQuorum = describe("osiris_backbone_quorum", "1 if a leader of the backbone answers this peer.")
	backboneLeader = describe("osiris_backbone_leader", "1 if this peer is the leader.")

	triggerEvents  = describe("osiris_trigger_events_total", "Events that a trigger has observed since it was registered.", "trigger")
	triggerBacklog = describe("osiris_trigger_backlog_events", "Events that have not started their instance.", "trigger")
	triggerFailed  = describe("osiris_trigger_failed_events", "Events of the backlog that cannot start their instance.", "trigger")
)

// stateCollector gives the metrics that are read at each scrape.
type stateCollector struct {
	state func(context.Context) State

	mu sync.Mutex
	// The two are bounded apart, so that calls of mistyped names cannot crowd out real services.
	provided, wanted byName[string]
}

func newStateCollector(state func(context.Context) State) *stateCollector {
	same := func(label string) string { return label }
	return &stateCollector{state: state, provided: newByName(same), wanted: newByName(same)}
}

// Describe leaves the collector unchecked, since what it yields depends on what the peer can find out.
func (*stateCollector) Describe(chan<- *prometheus.Desc) {}

func (c *stateCollector) Collect(to chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), scrapeTime)
	defer cancel()
	state, out := c.state(ctx), gauges(to)
	if state.Census != nil {
		out.set(instancesLive, state.Census.Live)
		out.set(instancesStuck, state.Census.Stuck)
		for label, s := range c.byLabel(state.Census.Services) {
			out.set(callsRunning, s.Running, label)
			out.set(callsQueued, s.Queued, label)
			out.set(callsDeferred, s.Deferred, label)
			out.set(concurrency, s.Concurrency, label)
		}
	}
	if s := state.Storage; s != nil {
		to <- prometheus.MustNewConstMetric(storeSize, prometheus.GaugeValue, float64(s.Size))
		to <- prometheus.MustNewConstMetric(diskFree, prometheus.GaugeValue, float64(s.Free))
		out.set(diskLow, count(s.Low))
	}
	if state.Peers != nil {
		out.roster(state.Peers)
	}
	for _, t := range state.Triggers {
		to <- prometheus.MustNewConstMetric(triggerEvents, prometheus.CounterValue, float64(t.Events), t.Name)
		out.set(triggerBacklog, t.Backlog, t.Name)
		out.set(triggerFailed, t.Failed, t.Name)
	}
}

func (c *stateCollector) byLabel(services []engine.ServiceCensus) map[string]engine.ServiceCensus {
	c.mu.Lock()
	defer c.mu.Unlock()
	sums := map[string]engine.ServiceCensus{}
	for _, s := range services {
		labels := c.provided
		if s.Concurrency == 0 {
			labels = c.wanted
		}
		label := labels.get(s.Name)
		sum := sums[label]
		sums[label] = engine.ServiceCensus{
			Concurrency: sum.Concurrency + s.Concurrency, Running: sum.Running + s.Running, Queued: sum.Queued + s.Queued, Deferred: sum.Deferred + s.Deferred,
		}
	}
	return sums
}

type gauges chan<- prometheus.Metric

func (g gauges) set(metric *prometheus.Desc, value int, labels ...string) {
	g <- prometheus.MustNewConstMetric(metric, prometheus.GaugeValue, float64(value), labels...)
}

func (g gauges) roster(members []api.Peer) {
	all, voters, led, leading := map[string]int{}, map[string]int{}, false, false
	for _, m := range members {
		all[m.Status]++
		voters[m.Status] += count(m.Backbone)
		led, leading = led || m.Leader, leading || m.Leader && m.Self
	}
	for _, status := range []string{"up", "down", "away"} {
		g.set(peers, all[status], status)
		g.set(backboneVoters, voters[status], status)
	}
	g.set(backboneQuorum, count(led))
	g.set(backboneLeader, count(leading))
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
