package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
)

// validation is what validate prints as JSON.
type validation struct {
	Valid    bool             `json:"valid"`
	Problems []source.Problem `json:"problems"`
	Error    *api.Error       `json:"error,omitempty"`
}

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "validate PATH...",
		Short: "Check files, with no peer",
		Long: `Check the blocks of files, or of folders of *.hcl, and that every process can always end.
All errors are shown at once. Warnings alone leave the exit code 0.`,
		Example: "  osiris validate invoice.hcl services.hcl",
		Args:    takes("PATH..."),
		RunE: func(_ *cobra.Command, paths []string) error {
			p, _, err := readTests(paths)
			if err != nil {
				failed := newFailure(err)
				result := validation{Problems: append([]source.Problem{}, failed.Problems...), Error: failed.Error}
				return cmp.Or(a.show(result, func() {}), err)
			}
			return a.show(validation{Valid: true, Problems: source.Problems(p.warnings, p.files)}, func() {
				p.showWarnings(a.log)
				counts := render.Count(len(p.processes), "process", "processes")
				last := render.Count(len(p.services), "service", "services")
				if len(p.triggers) > 0 {
					counts, last = counts+", "+last, render.Count(len(p.triggers), "trigger", "triggers")
				}
				if len(p.sources) > 0 {
					counts, last = counts+", "+last, render.Count(len(p.sources), "source", "sources")
				}
				if len(p.views) > 0 {
					counts, last = counts+", "+last, render.Count(len(p.views), "view", "views")
				}
				a.out.Linef("Valid: %s and %s in %s", counts, last, render.Count(len(p.files), "file", "files"))
			})
		},
	}
}
