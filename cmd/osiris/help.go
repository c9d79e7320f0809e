package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// helpCommand differs from cobra's in that an unknown topic is an error.
func helpCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "help [COMMAND|TOPIC]",
		Short: "Explain a command or a topic",
		ValidArgsFunction: first(func(command *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
			var names []string
			for _, other := range command.Root().Commands() {
				if !other.Hidden && strings.HasPrefix(other.Name(), typed) {
					names = append(names, cobra.CompletionWithDesc(other.Name(), other.Short))
				}
			}
			return names, cobra.ShellCompDirectiveNoFileComp
		}),
		RunE: func(command *cobra.Command, args []string) error {
			topic, _, err := command.Root().Find(args)
			if err != nil {
				return exitError{err, exitUsage}
			}
			topic.InitDefaultHelpFlag()
			return topic.Help()
		},
	}
}

func helpTopics() []*cobra.Command {
	return []*cobra.Command{{
		Use:   "exit-codes",
		Short: "What each exit code means",
		Long: `  0    Done.
  1    The instance or the operation failed.
  2    The command line, a file or an input is wrong. Nothing was changed.
  3    No peer could be reached.
  4    The instance is stuck. "osiris retry" frees it.
  130  A signal ended the watching. The instance goes on.`,
	}, {
		Use:   "environment",
		Short: "The environment variables that osiris reads",
		Long: `  OSIRIS_DATA   The peer's data folder, as --data. The default is "osiris" in $XDG_STATE_HOME,
                else in ~/.local/state (Linux), ~/Library/Application Support (macOS) or
                %LocalAppData% (Windows).
  OSIRIS_ADDR   The URL of a peer's HTTP API, as --addr. It goes before OSIRIS_DATA, and either
                flag goes before both.
  OSIRIS_TOKEN  The token for that URL: from "osiris token create", or the peer's api.json.
  OSIRIS_CA     A PEM file of the certificates to trust for that URL, as --ca.
  OSIRIS_CONFIG A file of settings, as --config. Other commands than "up" take only the data folder
                from it.
  OSIRIS_<FLAG> For "up", any of its flags: OSIRIS_NAME, OSIRIS_JOIN, OSIRIS_TLS_CERT and so on.
                OSIRIS_LABEL and OSIRIS_FILES take several values, between commas.
  NO_COLOR      If not empty, turns colour off. Output to a pipe or a file never has any.`,
	}}
}
