package main

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
)

const maxDevPeers = 26 // they are named a to z

func (a *app) devCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "dev PATH...",
		Short: "Try files on a throw-away cluster",
		Long: `Start peers a, b, c, ... on loopback, spread the files' services over them, deploy the files'
processes, and then register their triggers. Everything is removed on exit.

With --run, one instance runs as under "osiris run", and its outcome is the exit code; schedules
do not fire. Without it, the cluster serves other commands until Ctrl-C.`,
		Example: `  osiris dev . --run invoice --input '{"customer": 12}'
  osiris dev . --peers 5`,
		Args: takes("PATH..."),
	}
	size := command.Flags().Int("peers", 3, "the `number` of peers")
	process := command.Flags().String("run", "", "run this `process` once, then exit")
	input := newValueFlag(command, "input", "with --run, the input")
	logger := newLogFlag(command, hclog.Off)
	command.RunE = func(command *cobra.Command, paths []string) (err error) {
		if *size < 1 || *size > maxDevPeers {
			return usagef("--peers takes a number from 1 to %d", maxDevPeers)
		}
		if input.given && *process == "" {
			return usagef("--input is for the process that --run names: add --run")
		}
		request := api.StartRequest{Process: *process}
		if request.Input, err = input.read(); err != nil {
			return err
		}
		p, err := readProject(paths)
		if err != nil {
			return err
		}
		if *process != "" {
			if _, err := findProcess(p.processes, *process); err != nil {
				return err
			}
			p.files = withoutSchedules(p.files)
		}
		return a.dev(command.Context(), p, newDevCluster(p, *size, logger.open()), request)
	}
	return command
}

// withoutSchedules blanks the schedule blocks in the files' text. All else keeps its line.
func withoutSchedules(files []*source.File) (blanked []*source.File) {
	for _, original := range files {
		f := *original
		f.Text = slices.Clone(f.Text)
		for _, process := range f.Blocks("process") {
			if block := source.Child(process.Body, "schedule"); block != nil {
				text := block.Range().SliceBytes(f.Text)
				for i, c := range text {
					if c != '\n' {
						text[i] = ' '
					}
				}
			}
		}
		blanked = append(blanked, &f)
	}
	return blanked
}

func (a *app) dev(ctx context.Context, p project, cluster *devCluster, request api.StartRequest) (err error) {
	ctx, stop := tidy(ctx)
	defer stop()
	defer func() { err = cmp.Or(err, cluster.remove()) }()
	if err := a.prepare(ctx, p, cluster); err != nil && ctx.Err() != nil {
		if request.Process == "" { // Ctrl-C is how it is meant to end, however early
			return nil
		}
		return exitf(exitInterrupted, "Interrupted.")
	} else if err != nil {
		return err
	}
	if request.Process == "" {
		return a.serve(ctx, cluster)
	}
	a.log.Table(nil, cluster.rows())
	entry := cluster.peers[0].client
	instance, err := entry.Start(ctx, request, 0)
	if err != nil {
		return err
	}
	return (&watcher{app: a, client: entry, throwAway: true}).watchNew(ctx, instance)
}

func (a *app) prepare(ctx context.Context, p project, cluster *devCluster) error {
	if err := cluster.start(ctx); err != nil {
		return err
	}
	if len(p.processes) > 0 {
		deployment, err := cluster.peers[0].client.Deploy(ctx, holding(p.files, "process"))
		if err != nil {
			return err
		}
		a.warnOf(deployment.Warnings)
	}
	// The first peer comes last: its sources fire at once, and the others must see the calls that follow.
	for _, peer := range slices.Backward(cluster.peers) {
		if err := a.registerTriggers(ctx, peer); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) registerTriggers(ctx context.Context, peer *devPeer) error {
	if len(peer.triggers) == 0 {
		return nil
	}
	registered, err := peer.client.Register(ctx, excerpts(peer.triggers))
	if err != nil {
		return err
	}
	a.warnOf(registered.Warnings)
	listing, err := peer.client.Triggers(ctx)
	for _, t := range listing.Triggers {
		a.log.Linef("Trigger %s on peer %s: %s starts %s", t.Name, peer.name, cmp.Or(t.URL, t.Source), t.Process)
	}
	return err
}

func (a *app) serve(ctx context.Context, cluster *devCluster) error {
	var ready []readyPeer
	rows := cluster.rows()
	for i, peer := range cluster.peers {
		ready = append(ready, describe(peer.node, peer.dir))
		rows[i] = append(render.Cells(peer.name, peer.node.URL(), peer.dir), rows[i][1])
	}
	err := a.show(map[string][]readyPeer{"peers": ready}, func() {
		a.out.Table([]string{"PEER", "API", "DATA", "SERVICES"}, rows)
	})
	if err != nil {
		return err
	}
	a.log.Linef("Ready; Ctrl-C removes the cluster. In another terminal, try:")
	a.log.Linef("  osiris ui --data %s", shellWord(ready[0].Data))
	a.log.Linef("  osiris processes --data %s", shellWord(ready[0].Data))
	return cluster.wait(ctx)
}

// rows says which services each peer provides.
func (c *devCluster) rows() []render.Row {
	var rows []render.Row
	for _, peer := range c.peers {
		rows = append(rows, render.Cells("Peer "+peer.name+":", cmp.Or(strings.Join(peer.services, ", "), "no services")))
	}
	return rows
}
