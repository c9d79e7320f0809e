package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
)

func (a *app) peerCommand() *cobra.Command {
	return withSubcommands(&cobra.Command{
		Use:   "peer",
		Short: "Take a peer out of the cluster, for a while or for good",
		Long: `Take a peer out of the cluster: "away" for a while, "leave" for good and with nothing lost,
and "remove" if its machine or its data is gone. "osiris peers" lists the members.`,
	}, a.awayCommand(), a.backCommand(), a.leaveCommand(), a.removeCommand())
}

// optionalPeer checks the arguments of a command that is about this peer unless it names one.
func optionalPeer(command *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	return takes("NAME")(command, args)
}

func (a *app) completePeers(suits func(api.Peer) bool) cobra.CompletionFunc {
	return func(_ *cobra.Command, given []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.askPeer(typed, func(ctx context.Context, client *api.Client, offer func(word, about string)) {
			roster, _ := client.Peers(ctx)
			for _, peer := range roster.Peers {
				if suits(peer) && !slices.Contains(given, peer.Name) {
					offer(peer.Name, peer.Status)
				}
			}
		})
	}
}

func canAsk() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// confirm asks on the terminal. Anything but a yes is an error.
func (a *app) confirm(question string) error {
	_, _ = fmt.Fprintf(a.log.Out, "%s [y/N] ", question)
	line, _ := bufio.NewReader(os.Stdin).ReadString('\n') // the end of the input is a no
	if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
		return exitf(exitFailed, "not confirmed, so nothing was changed")
	}
	return nil
}

func (a *app) warnAll(warnings []string) {
	for _, warning := range warnings {
		a.log.Warnf("%s", warning)
	}
}
