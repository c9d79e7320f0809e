package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/doctor"
	"github.com/osiris-hdb/osiris/recovery"
	"github.com/osiris-hdb/osiris/repo"
)

// greetingTime is how long the doctor waits for a peer that may be frozen.
const greetingTime = 3 * time.Second

func (a *app) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Find what is wrong with the cluster, and how to mend it",
		Long: `Examine every peer: whether it is up and can dial each other one, the backbone's quorum, clocks,
versions, disks, stores, services without a provider, stuck instances, triggers and failover.
If this peer does not answer, examine its data folder instead. Nothing is changed.

It exits with 0 if there are only warnings or none, 1 for a problem, and 3 if no peer answers.`,
		Example: "  osiris doctor\n  osiris doctor --json --data /var/lib/osiris",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.doctor(command.Context()) },
	}
}

func (a *app) doctor(ctx context.Context) error {
	greeting, cancel := context.WithTimeout(ctx, greetingTime)
	defer cancel()
	client, err := a.connect(greeting)
	if errors.Is(err, context.DeadlineExceeded) {
		err = exitf(exitNoPeer, "the peer was silent for %s: it is frozen, or a firewall is in the way", greetingTime)
	}
	var diagnosis api.Diagnosis
	if err == nil {
		diagnosis, err = client.Doctor(ctx)
	}
	if err != nil {
		if a.address() == "" && (exitCode(err) == exitNoPeer || refused(err, api.CodeUnauthorized)) {
			return a.examineFolder(err)
		}
		return err
	}
	if err := a.showDiagnosis(diagnosis); err != nil || diagnosis.Status != api.Problem {
		return err
	}
	problems := 0
	for _, finding := range diagnosis.Findings {
		if finding.Severity == api.Problem {
			problems++
		}
	}
	return exitf(exitFailed, "found %s", doctor.Count(problems, "problem"))
}

// examineFolder returns the error of the connection if there is no peer's folder either.
func (a *app) examineFolder(unreached error) error {
	dir, err := a.dataDir()
	if err != nil || !datadir.Exists(dir) {
		return unreached
	}
	folder := doctor.Folder{Dir: dir, Up: a.suggest("up")}
	folder.Disk, _ = disk.Measure(dir) // without a size, it is not judged
	_, err = api.ReadEndpoint(dir)
	folder.Endpoint = err == nil
	reports, err := recovery.Check(dir)
	for _, report := range reports {
		folder.Store.Size += report.Size
	}
	if err == nil {
		folder.Expulsion, err = repo.StoredExpulsion(dir)
	}
	folder.InUse, folder.Store.Checked = refused(err, api.CodeConflict), err == nil
	if err != nil && !folder.InUse {
		folder.Store.Fault = err.Error()
	}
	if err := a.showDiagnosis(doctor.JudgeFolder(folder)); err != nil {
		return err
	}
	return exitf(exitNoPeer, "the peer does not answer, so only its folder was examined")
}

func (a *app) showDiagnosis(d api.Diagnosis) error {
	colours := map[string]render.Colour{api.Healthy: render.Green, api.Unchecked: render.Faint, api.Warning: render.Yellow, api.Problem: render.Red}
	labels := map[string]string{api.Warning: "Warning", api.Problem: "Problem"}
	return a.show(d, func() {
		var rows []render.Row
		for _, check := range d.Checks {
			rows = append(rows, render.Row{{Text: check.Status, Colour: colours[check.Status]}, {Text: check.Name}, {Text: check.Summary}})
		}
		a.out.Table(nil, rows)
		for _, f := range d.Findings {
			a.out.Linef("")
			a.out.Message(render.Cell{Text: labels[f.Severity], Colour: colours[f.Severity]}, f.Cause)
			a.out.Linef("  %s", f.Remedy)
			a.out.Linef("    %s", f.Command)
		}
	})
}
