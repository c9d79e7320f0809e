package main

import (
	"runtime"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/version"
)

type versionReport struct {
	Version  string `json:"version"`
	Commit   string `json:"commit"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "version",
		Short:             "Print the version and its commit",
		Example:           "  osiris version --json",
		Args:              takes(),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(*cobra.Command, []string) error {
			build := version.Running()
			report := versionReport{build.Version, build.Commit, runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
			return a.show(report, func() {
				name := report.Version
				if report.Commit != "" {
					name += ", commit " + report.Commit
				}
				a.out.Linef("osiris %s, built with %s for %s", name, report.Go, report.Platform)
			})
		},
	}
}
