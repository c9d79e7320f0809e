package main

import (
	"context"
	"fmt"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/bench"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/version"
	"github.com/osiris-hdb/osiris/node"
)

const (
	benchPeerName = "bench-peer"
	maxBenchPeers = 16
)

func (a *app) benchCommand() *cobra.Command {
	config := bench.Config{Version: version.Running().Version, Log: os.Stderr, Notef: a.log.Linef}
	command := &cobra.Command{
		Use:   "bench",
		Short: "Measure latency, throughput and memory on this machine",
		Long: `Start peers as separate processes and run a chain of five durable steps on them, each step on
another peer than the one before. After a warm-up, 1, 64 and 512 clients in turn start instances
over the HTTP API and wait for the results.

With --failover every commit goes to two peers. At the end the peer that leads the backbone is killed
with 1,000 instances on it, and the time until they go on elsewhere is measured.

With --retained the same cluster first runs that many instances. With a --retain shorter than that
takes, they expire while it is measured.

The figures depend on the disk under --dir. A folder in memory flatters them.`,
		Example:           "  osiris bench --dir /var/tmp --json",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	command.Flags().IntVar(&config.Peers, "peers", 3, "the `number` of peers")
	command.Flags().StringVar(&config.Dir, "dir", "", "keep the peers' temporary data in this `folder` (default: the system's)")
	command.Flags().BoolVar(&config.Failover, "failover", false, "run the chain with failover, and measure a takeover")
	command.Flags().IntVar(&config.Retained, "retained", 0, "first run this `many` instances, which the peers then keep")
	retain := newDurationFlag(command, "retain", "7d", "how long the peers keep finished instances")
	phase := newDurationFlag(command, "phase", bench.DefaultPhase.String(), "how long each phase starts instances")
	command.RunE = func(command *cobra.Command, _ []string) error {
		if config.Peers < 1 || config.Peers > maxBenchPeers {
			return usagef("--peers takes a number from 1 to %d", maxBenchPeers)
		}
		if config.Failover && config.Peers < seating.FailoverPeers {
			return usagef("--failover takes at least %d peers", seating.FailoverPeers)
		}
		if config.Retained < 0 {
			return usagef("--retained takes a number of instances, which cannot be negative")
		}
		self, err := os.Executable()
		if err != nil {
			return err
		}
		config.Phase, config.Retain, config.Command = *phase, *retain, []string{self, benchPeerName}
		ctx, stop := tidy(command.Context())
		defer stop()
		result, err := bench.Run(ctx, config)
		if ctx.Err() != nil {
			return exitf(exitInterrupted, "Interrupted.")
		} else if err != nil {
			return err
		}
		return a.showBench(result)
	}
	return command
}

func (a *app) showBench(result bench.Result) error {
	memory := "not reported by this system"
	if result.Resident > 0 {
		memory = fmt.Sprintf("%d MiB anonymous, %d MiB resident", result.Anonymous, result.Resident)
	}
	err := a.show(result, func() {
		rows := []render.Row{
			render.Cells("1 client", fmt.Sprintf("%.1f ms median, %.1f ms p99 (%d samples)", result.P50, result.P99, result.Samples)),
			render.Cells("64 clients", fmt.Sprintf("%.0f instances/s", result.Rate64)),
			render.Cells("512 clients", fmt.Sprintf("%.0f instances/s", result.Rate512)),
			render.Cells("Peak memory", memory),
		}
		if result.Takeover > 0 {
			rows = append(rows, render.Cells("Takeover", fmt.Sprintf("%.1f s after the kill of a peer", result.Takeover/1000)))
		}
		a.out.Table(nil, rows)
	})
	if err == nil && result.Failed > 0 {
		return fmt.Errorf("%s did not complete", render.Count(result.Failed, "instance", "instances"))
	}
	return err
}

func (a *app) benchPeerCommand() *cobra.Command {
	return &cobra.Command{
		Use:    benchPeerName,
		Hidden: true,
		Args:   takes(),
		RunE: func(command *cobra.Command, _ []string) error {
			return bench.ServePeer(command.Context(), os.Stdin, os.Stdout, startBenchPeer)
		},
	}
}

// startBenchPeer starts a peer that lasts as long as its process.
func startBenchPeer(ctx context.Context, spec bench.PeerSpec) (api.Endpoint, error) {
	config := loopbackPeer(spec.Name, spec.DataDir, spec.Ticket)
	config.Retain = spec.Retain
	config.Logger = (&logFlag{hclog.Error}).open().Named(spec.Name)
	for _, name := range spec.Services {
		config.Services = append(config.Services, node.Func(name, bench.Increment))
	}
	peer, err := node.Start(ctx, config)
	if err != nil {
		return api.Endpoint{}, err
	}
	return api.Endpoint{URL: peer.URL(), Token: peer.Token()}, nil
}
