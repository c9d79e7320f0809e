// Package bench measures a cluster of real peer processes with the chain5 workload: a process of
// five durable steps, started over the HTTP API by clients that each wait for their result.
package bench

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"
)

// DefaultPhase is how long clients start instances in each measured phase.
const DefaultPhase = 10 * time.Second

const warmUpClients = 8

// Config says what to measure.
type Config struct {
	Peers    int
	Failover bool          // the chain has failover, and at the end a peer is killed
	Retained int           // instances to run before measuring
	Retain   time.Duration // of the peers; 0 for the default
	Dir      string        // in which a temporary folder holds the peers' data; "" for the system's
	Phase    time.Duration // the warm-up takes a fifth of it
	Command  []string      // runs one peer, by calling ServePeer
	Version  string
	Log      io.Writer // takes the peers' stderr
	Notef    func(format string, args ...any)
}

// Result is what a run measured. Times are those of one client alone; memory is the peak total of
// the peers and the clients, and zero where the system does not report it.
type Result struct {
	Peer       string  `json:"peer"`
	Version    string  `json:"version"`
	Peers      int     `json:"peers"`
	P50        float64 `json:"p50_ms"`
	P99        float64 `json:"p99_ms"`
	Samples    int     `json:"latency_samples"`
	Rate64     float64 `json:"per_s_64"`
	Rate512    float64 `json:"per_s_512"`
	Failed     int     `json:"failed"`
	Resident   int     `json:"rss_mb"`
	Anonymous  int     `json:"anon_mb"`
	Durability string  `json:"durability"`
	Retained   int     `json:"retained,omitempty"`
	Takeover   float64 `json:"takeover_ms,omitempty"` // from the kill of a peer until an instance of it has ended elsewhere
}

// Run starts the peers, measures them and removes them.
func Run(ctx context.Context, config Config) (result Result, err error) {
	peers, err := newCluster(config)
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, peers.remove()) }()
	if err := peers.start(ctx); err != nil {
		return result, err
	}
	once := func(ctx context.Context) error { return runChain(ctx, peers.entry) }
	if err := fill(ctx, config, once); err != nil {
		return result, err
	}
	meter := startMeter(peers.pids())
	result, err = measure(ctx, config, once)
	peak := meter.stop()
	result.Resident, result.Anonymous = peak.resident>>10, peak.anonymous>>10
	if err == nil && config.Failover {
		var took time.Duration
		took, err = peers.takeover(ctx)
		result.Takeover, result.Durability = milliseconds(took), "every start and hand-off is synced to bbolt on two peers before it counts"
	}
	return result, err
}

func measure(ctx context.Context, config Config, once func(context.Context) error) (Result, error) {
	result := Result{
		Peer: "osiris", Version: config.Version, Peers: config.Peers, Retained: config.Retained,
		Durability: "every start and hand-off is synced to bbolt before it counts (the default)",
	}
	if _, err := load(ctx, warmUpClients, config.Phase/5, once); err != nil {
		return result, err
	}
	tallies := map[int]tally{}
	for _, clients := range []int{1, 64, 512} {
		t, err := load(ctx, clients, config.Phase, once)
		if err != nil {
			return result, err
		}
		if len(t.latencies) == 0 {
			return result, fmt.Errorf("no instance completed with %d at a time: %w", clients, t.firstFailure)
		}
		config.Notef("%3d at a time: %d completed and %d failed in %.1f s", clients, len(t.latencies), t.failed, t.elapsed.Seconds())
		if t.failed > 0 {
			config.Notef("the first failure: %v", t.firstFailure)
		}
		tallies[clients] = t
		result.Failed += t.failed
	}
	alone := tallies[1]
	result.P50, result.P99 = milliseconds(alone.percentile(50)), milliseconds(alone.percentile(99))
	result.Samples = len(alone.latencies)
	result.Rate64, result.Rate512 = oneDecimal(tallies[64].rate()), oneDecimal(tallies[512].rate())
	return result, nil
}

func milliseconds(d time.Duration) float64 { return oneDecimal(float64(d) / float64(time.Millisecond)) }

func oneDecimal(x float64) float64 { return math.Round(10*x) / 10 }
