package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/source"
)

// withSubcommands completes a command that only groups others.
func withSubcommands(command *cobra.Command, subcommands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, subcommand := range subcommands {
		names = append(names, subcommand.Name())
	}
	command.Args = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return fmt.Errorf("unknown command %q.%s", args[0], source.Hint(args[0], names))
	}
	command.RunE = func(command *cobra.Command, _ []string) error { return command.Help() }
	command.AddCommand(subcommands...)
	return command
}
