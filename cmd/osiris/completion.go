package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

const (
	completionTime = 2 * time.Second // a shell is frozen meanwhile
	maxCompletions = 50
)

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "completion bash|zsh|fish|powershell",
		Short:     "Print a completion script for a shell",
		Long:      "Print a script that completes commands and flags, and asks the peer for ids, processes and services.",
		Example:   "  source <(osiris completion bash)\n  osiris completion fish > ~/.config/fish/completions/osiris.fish",
		Args:      takes("the shell"),
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"},
		RunE: func(command *cobra.Command, args []string) error {
			switch root := command.Root(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(a.out.Out, true)
			case "zsh":
				return root.GenZshCompletion(a.out.Out)
			case "fish":
				return root.GenFishCompletion(a.out.Out, true)
			case "powershell":
				return root.GenPowerShellCompletionWithDesc(a.out.Out)
			}
			return usagef("there is no completion for %q: use one of %s", args[0], strings.Join(command.ValidArgs, ", "))
		},
	}
}

func completeChoices(command *cobra.Command, flag string, choices ...string) {
	must(command.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)))
}

// first completes a command's first argument only.
func first(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(command, args, typed)
	}
}

// askPeer completes with what the peer offers. A shell has no place for errors: they offer nothing.
func (a *app) askPeer(typed string, ask func(context.Context, *api.Client, func(word, about string))) ([]string, cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(context.Background(), completionTime)
	defer cancel()
	var words []string
	if client, err := a.connect(ctx); err == nil {
		ask(ctx, client, func(word, about string) {
			if strings.HasPrefix(word, typed) {
				words = append(words, cobra.CompletionWithDesc(render.Escape(word), render.Escape(about)))
			}
		})
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

func (a *app) completeProcesses(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Processes(ctx)
		for _, process := range listing.Processes {
			offer(process.Name, process.Description)
		}
	})
}

func (a *app) completeServices(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Services(ctx)
		for _, service := range listing.Services {
			offer(service.Name, render.Count(len(service.Providers), "provider", "providers"))
		}
	})
}

func (a *app) completeRegistered(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	services, _ := a.completeServices(command, args, typed)
	triggers, directive := a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
		listing, _ := client.Triggers(ctx)
		for _, trigger := range listing.Triggers {
			if trigger.Registered {
				offer(trigger.Name, trigger.Source+" trigger")
			}
		}
	})
	views, _ := a.completeViews(command, args, typed)
	return slices.Concat(services, triggers, views), directive
}

func (a *app) completeIDs(filter api.Filter) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
			filter.Prefix, filter.Limit = typed, maxCompletions
			listing, _ := client.Instances(ctx, filter)
			for _, instance := range listing.Instances {
				offer(instance.ID, instance.Process+", "+instance.Status)
			}
		})
	}
}
