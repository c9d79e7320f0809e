package main

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/backup"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/node"
)

// backedUp describes a backup that was written.
type backedUp struct {
	backup.Origin
	File string `json:"file"`
	Size int64  `json:"size"`
}

func (a *app) backupCommand() *cobra.Command {
	var force bool
	command := &cobra.Command{
		Use:   "backup FILE",
		Short: "Save a peer's state to a file",
		Long: `Save the peer's instances, history and registrations, and the cluster's definitions, as they are
at one moment. FILE may be - for stdout. A running peer goes on working; a stopped one is read from
its data folder, if it is a voter. "osiris restore --help" says what can be brought back.

The file holds any secrets that blocks and values do, so only its owner can read it.`,
		Example: "  osiris backup office.backup\n  osiris backup - | gzip > office.backup.gz",
		Args:    takes("FILE"),
		RunE: func(command *cobra.Command, args []string) error {
			ctx, stop := tidy(command.Context())
			defer stop()
			err := a.backup(ctx, args[0], force)
			if err != nil && ctx.Err() != nil {
				return exitf(exitInterrupted, "Interrupted; there is no new backup.")
			}
			return err
		},
	}
	command.Flags().BoolVar(&force, "force", false, "replace FILE if it exists")
	return command
}

func (a *app) backup(ctx context.Context, path string, force bool) (err error) {
	result, report := backedUp{File: path}, a.out
	copyTo := func(to io.Writer) (err error) {
		result.Origin, result.Size, err = a.copyBackup(ctx, to)
		return err
	}
	switch {
	case path != "-":
		err = writeWhole(path, force, copyTo)
	case a.json:
		return usagef("stdout cannot take both the backup and --json; name a file")
	case isTerminal(os.Stdout):
		return usagef("a backup is not text; name a file, or redirect stdout")
	default:
		report, err = a.log, copyTo(os.Stdout)
		path = "stdout"
	}
	if err != nil {
		return err
	}
	a.warnIfStale(result.Origin)
	return a.show(result, func() { report.Linef("Backed up %s to %s (%s)", result.Peer, path, disk.Size(result.Size)) })
}

func (a *app) warnIfStale(origin backup.Origin) {
	if origin.Partial {
		a.log.Warnf("the backup has the definitions that %s held, without word from the backbone: some may be old or missing", origin.Peer)
	}
}

// copyBackup checks the backup as it passes.
func (a *app) copyBackup(ctx context.Context, to io.Writer) (_ backup.Origin, size int64, err error) {
	from, err := a.openBackup(ctx)
	if err != nil {
		return backup.Origin{}, 0, err
	}
	defer from.Close()
	counter := &countingWriter{to: to}
	const name = "that the peer gave"
	data, err := datadir.CheckBackup(io.TeeReader(from, counter), name)
	if err != nil {
		return backup.Origin{}, 0, err
	}
	manifest, err := backup.Decode(data, name)
	return manifest.Origin(), counter.size, err
}

func (a *app) openBackup(ctx context.Context) (io.ReadCloser, error) {
	client, unreached := a.connect(ctx)
	if unreached == nil {
		return client.Backup(ctx)
	}
	dir, err := a.dataDir()
	if err != nil || a.address() != "" || !datadir.Exists(dir) {
		return nil, unreached
	}
	from, to := io.Pipe()
	go func() {
		err := node.Backup(ctx, dir, to)
		if refused(err, api.CodeConflict) && exitCode(unreached) == exitNoPeer {
			err = exitf(exitNoPeer, "the peer does not answer, and its folder cannot be backed up: %w", err)
		}
		to.CloseWithError(err)
	}()
	return from, nil
}

type countingWriter struct {
	to   io.Writer
	size int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	w.size += int64(n)
	return n, err
}

// writeWhole makes a file that only its owner can read, and gives it its name once it is durable.
func writeWhole(path string, replace bool, write func(io.Writer) error) error {
	mayWrite := func() error {
		switch info, err := os.Lstat(path); {
		case err != nil:
			return nil
		case !info.Mode().IsRegular():
			return usagef("%s is not an ordinary file; name a file to write, or - for stdout", path)
		case !replace:
			return usagef("%s exists; name another file, or replace it with --force", path)
		}
		return nil
	}
	if err := mayWrite(); err != nil {
		return err
	}
	dir := filepath.Dir(path)
	draft, err := os.CreateTemp(dir, ".osiris-*.partial")
	if err != nil {
		return usagef("cannot write in %s: %v", dir, errors.Unwrap(err))
	}
	defer os.Remove(draft.Name())
	if err = write(draft); err == nil {
		err = draft.Sync()
	}
	if err := errors.Join(err, draft.Close()); err != nil {
		return err
	}
	if err := mayWrite(); err != nil {
		return err
	}
	return errors.Join(os.Rename(draft.Name(), path), disk.SyncDir(dir))
}
