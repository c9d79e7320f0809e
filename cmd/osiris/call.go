package main

import (
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) callCommand() *cobra.Command {
	command := &cobra.Command{
		Use:               "call SERVICE",
		Short:             "Call one service and print its output",
		Long:              "Call a service on its least loaded provider, as an instance of one step, and print its output as JSON.",
		Example:           `  osiris call word.count --input '{"text": "one two"}'`,
		Args:              takes("SERVICE"),
		ValidArgsFunction: first(a.completeServices),
	}
	inputFlag := newValueFlag(command, "input", "the input")
	command.RunE = func(command *cobra.Command, args []string) error {
		input, err := inputFlag.read()
		if err != nil {
			return err
		}
		return a.startAndWatch(command.Context(), api.StartRequest{Service: args[0], Input: input})
	}
	return command
}
