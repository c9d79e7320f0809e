package main

import (
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) signalCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "signal ID NAME",
		Short: "Send a signal to an instance",
		Long: `Send a signal to an instance. It is on disk when the command returns, and is kept until a
wait block takes it. Without --input its payload is null.`,
		Example:           `  osiris signal "$id" approved --input '{"by": "finance"}' --key approval-1`,
		Args:              takes("ID", "NAME"),
		ValidArgsFunction: first(a.completeIDs(api.Filter{Active: true})),
	}
	input := newValueFlag(command, "input", "the payload")
	var key string
	addKeyFlag(command, &key, "drop the signal if one with this `key` came before")
	command.RunE = func(command *cobra.Command, args []string) error {
		payload, err := input.read()
		if err != nil {
			return err
		}
		client, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		return a.showReceipt(client.Signal(command.Context(), args[0], args[1], key, payload))
	}
	return command
}

func (a *app) showReceipt(receipt api.Receipt, err error) error {
	if err != nil {
		return err
	}
	return a.show(receipt, func() { a.out.Linef("%s: %s", receipt.ID, receipt.Message) })
}
