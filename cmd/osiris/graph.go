package main

import (
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/graph"
	"github.com/osiris-hdb/osiris/internal/plan"
)

type drawing struct {
	Process string `json:"process"`
	Format  string `json:"format"`
	Text    string `json:"text"`
}

func (a *app) graphCommand() *cobra.Command {
	formats := map[string]func(*plan.Process) string{"mermaid": graph.Mermaid, "dot": graph.DOT}
	command := &cobra.Command{
		Use:     "graph PATH...",
		Short:   "Draw processes as Mermaid or DOT",
		Long:    "Print a diagram of each process in the files, with no peer.",
		Example: "  osiris graph invoice.hcl --format dot | dot -Tsvg > invoice.svg",
		Args:    takes("PATH..."),
	}
	format := command.Flags().String("format", "mermaid", "the `language`: mermaid or dot")
	only := command.Flags().String("process", "", "draw only this `process`")
	completeChoices(command, "format", sortedKeys(formats)...)
	command.RunE = func(_ *cobra.Command, paths []string) error {
		draw := formats[*format]
		if draw == nil {
			return usagef("there is no format %q: use mermaid or dot", *format)
		}
		_, processes, err := readProcesses(paths)
		if err != nil {
			return err
		}
		if *only != "" {
			chosen, err := findProcess(processes, *only)
			if err != nil {
				return err
			}
			processes = []*plan.Process{chosen}
		}
		var drawings []drawing
		for _, p := range processes {
			drawings = append(drawings, drawing{Process: p.Name, Format: *format, Text: draw(p)})
		}
		return a.show(map[string][]drawing{"graphs": drawings}, func() {
			for i, d := range drawings {
				if i > 0 {
					a.out.Linef("")
				}
				a.out.Message(render.Cell{}, d.Text)
			}
		})
	}
	return command
}
