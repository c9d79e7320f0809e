package main

import (
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/recovery"
)

// compactedFile gives sizes in bytes.
type compactedFile struct {
	Name   string `json:"name"`
	Before int64  `json:"before"`
	After  int64  `json:"after"`
}

func (a *app) compactCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "compact",
		Short: "Shrink a stopped peer's files",
		Long: `Give the disk back the unused space in a stopped peer's store and log.

A peer reuses that space, but its files never shrink, so this is of use after a burst of work or
a shorter --retain. It needs room for a copy of what is in use, and is safe to interrupt.`,
		Example: `  osiris compact --data /var/lib/osiris`,
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.compact() },
	}
}

func (a *app) compact() error {
	if a.addrFlag != "" {
		return usagef("compact works on a stopped peer's folder: give --data, not --addr")
	}
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	compacted, err := recovery.Compact(dir)
	if refused(err, api.CodeConflict) {
		return exitError{api.Errorf(api.CodeConflict, "the data folder %s is in use; stop its peer, and compact it then", dir), exitUsage}
	} else if err != nil {
		return err
	}
	var files []compactedFile
	var rows []render.Row
	for _, file := range compacted {
		files = append(files, compactedFile(file))
		rows = append(rows, render.Cells(file.Name, disk.Size(file.Before), disk.Size(file.After)))
	}
	return a.show(map[string]any{"files": files}, func() { a.out.Table([]string{"FILE", "BEFORE", "AFTER"}, rows) })
}
