package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) startCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "start PROCESS",
		Short: "Start an instance and print its id",
		Long: `Start an instance of a deployed process, and print its id once the start is on disk.

With --key the command is safe to repeat, on any peer: the same process, key and input give the
same instance. Another input is a conflict.`,
		Example:           `  osiris start invoice --input '{"customer": 12}' --key invoice-12`,
		Args:              takes("PROCESS"),
		ValidArgsFunction: first(a.completeProcesses),
	}
	flags := newStartFlags(command)
	command.RunE = func(command *cobra.Command, args []string) error {
		request, err := flags.request()
		if err != nil {
			return err
		}
		request.Process = args[0]
		_, instance, err := a.start(command.Context(), request)
		if err != nil {
			return err
		}
		return a.show(instance, func() { a.out.Linef("%s", instance.ID) })
	}
	return command
}

type startFlags struct {
	input *valueFlag
	key   *string
}

func newStartFlags(command *cobra.Command) startFlags {
	flags := startFlags{input: newValueFlag(command, "input", "the input"), key: new(string)}
	addKeyFlag(command, flags.key, "start at most one instance of the process with this `key`")
	return flags
}

func (f startFlags) request() (api.StartRequest, error) {
	input, err := f.input.read()
	return api.StartRequest{Input: input, Key: *f.key}, err
}

func (a *app) start(ctx context.Context, request api.StartRequest) (*api.Client, api.Instance, error) {
	client, err := a.connect(ctx)
	if err != nil {
		return nil, api.Instance{}, err
	}
	instance, err := client.Start(ctx, request, 0)
	if unreachable(err) {
		err = exitf(exitNoPeer, "%w\nThe instance may have started. Once the peer is back, look with:\n  %s", err, a.suggest("ps", "--all"))
	}
	return client, instance, err
}
