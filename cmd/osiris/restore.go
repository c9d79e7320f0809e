package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/backup"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/node"
)

func (a *app) restoreCommand() *cobra.Command {
	var onlyBlocks bool
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a new peer from a backup",
		Long: `Make a new peer from a backup, in a data folder that is empty. FILE may be - for stdin.

The peer has the old one's name, a new key and token, and a new cluster of its own, which others can
join. It has the definitions, registrations and history of the backup. If the old cluster had no other
peer, instances in flight resume, and work done since the backup may be done again. If it had, they
end as lost.

To replace a peer of a cluster that still lives, use --registrations, and join that cluster.`,
		Example: `  osiris restore office.backup --data restored
  gunzip < office.backup.gz | sudo -u osiris osiris restore - --data /var/lib/osiris`,
		Args: takes("FILE"),
		RunE: func(command *cobra.Command, args []string) error {
			return a.restore(command.Context(), args[0], onlyBlocks)
		},
	}
	command.Flags().BoolVar(&onlyBlocks, "registrations", false, "restore only the services, triggers, sources and views, for a peer that is to join a cluster")
	return command
}

func (a *app) restore(ctx context.Context, path string, onlyBlocks bool) error {
	if a.addrFlag != "" {
		return usagef("restore makes a new peer's folder: give --data, not --addr")
	}
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	from, name := os.Stdin, "on stdin"
	if path != "-" {
		if from, err = os.Open(path); err != nil {
			return usagef("cannot read the backup %s: %v", path, errors.Unwrap(err))
		}
		defer from.Close()
		name = path
	}
	if info, err := from.Stat(); err == nil && info.IsDir() || isTerminal(from) {
		return usagef("%s is not a backup; give a file that `osiris backup` wrote", path)
	}
	ctx, stop := tidy(ctx)
	defer stop()
	restored, err := node.Restore(ctx, dir, readUntil(ctx, from), name, onlyBlocks)
	if err != nil && ctx.Err() != nil {
		return exitf(exitInterrupted, "Interrupted; nothing was restored.")
	} else if err != nil {
		return err
	}
	if !onlyBlocks {
		a.warnIfStale(restored.Origin)
	}
	return a.show(restored, func() { a.printRestored(restored, dir, path, onlyBlocks) })
}

// readUntil returns a reader that fails when the context ends, even while a pipe keeps it waiting.
func readUntil(ctx context.Context, from io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, from)
		writer.CloseWithError(err)
	}()
	return reader
}

func (a *app) printRestored(r backup.Restored, dir, path string, onlyBlocks bool) {
	say := func(text string) { a.out.Message(render.Cell{}, text) }
	names := func(label string, names []string) {
		if len(names) > 0 {
			a.out.Linef("  %-10s %s", label, strings.Join(names, ", "))
		}
	}
	a.out.Linef("Restored %s as of %s into %s", r.Peer, r.Taken.Local().Format(time.DateTime+" MST"), dir)
	names("processes", r.Processes)
	names("services", r.Services)
	names("triggers", r.Triggers)
	names("sources", r.Sources)
	names("views", r.Views)
	switch {
	case onlyBlocks:
		say("\nThat is all that it holds: its triggers begin afresh. To take the old peer's place, run on a member:")
		a.out.Linef("  osiris peer remove %s", r.Peer)
		say("  osiris invite\nand then here:")
		a.out.Linef("  %s", a.suggest("up", "--name", r.Peer, "--join", "TICKET"))
		return
	case r.Members == 1:
		a.out.Linef("  instances  %d finished, %d to resume", r.Finished, r.Resumed)
		say("\nWork done since the backup may be done again, with the same keys, even in later at_most_once steps.\n" +
			"Calls that were running or waiting are in doubt. Make sure that the old peer no longer runs.")
	default:
		a.out.Linef("  instances  %d finished, %d unfinished and now lost", r.Finished, r.Lost)
		a.out.Linef("")
		a.out.Linef("%s was one of %d peers, so nothing resumes, and nothing is undone. If that cluster still lives,", r.Peer, r.Members)
		say("this peer would fire its schedules a second time. To replace the old peer there, use instead:")
		a.out.Linef("  osiris restore %s --registrations --data NEW_FOLDER", shellWord(path))
	}
	say("\nIt is a new peer, with a new token, alone in a new cluster. To start it, add its usual flags to:")
	a.out.Linef("  %s", a.suggest("up"))
}
