package main

import (
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) runCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "run PROCESS|FILE",
		Short: "Start an instance, show its progress and print its output",
		Long: `Start an instance, show its steps on stderr, and print its output on stdout as JSON.

An argument that ends in .hcl or holds a slash is a file. Its one process runs without being
deployed. Ctrl-C stops the watching, not the instance.`,
		Example: `  osiris run invoice --input @customer.json
  osiris run draft.hcl`,
		Args: takes("PROCESS or FILE"),
		ValidArgsFunction: first(func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
			names, _ := a.completeProcesses(command, args, typed)
			return names, cobra.ShellCompDirectiveDefault // files, if no name fits
		}),
	}
	flags := newStartFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		request, err := flags.request()
		if err != nil {
			return err
		}
		if !isPath(args[0]) {
			request.Process = args[0]
		} else if request.File, err = readAdHoc(args[0]); err != nil {
			return err
		}
		return a.startAndWatch(command.Context(), request)
	}
	return command
}

func isPath(argument string) bool {
	return argument == "." || strings.EqualFold(filepath.Ext(argument), ".hcl") ||
		strings.ContainsAny(argument, "/"+string(filepath.Separator))
}

func readAdHoc(path string) (*api.File, error) {
	files, processes, err := readProcesses([]string{path})
	if err != nil {
		return nil, err
	}
	if len(processes) > 1 {
		return nil, usagef("%s has more than one process (%s): deploy it, then run one by name",
			path, strings.Join(processNames(processes), ", "))
	}
	return &holding(files, "process")[0], nil
}
