package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/node"
)

type recoveredBackbone struct {
	Peer          string   `json:"peer"`
	Rebuilt       bool     `json:"rebuilt"` // without a log
	Survivors     []string `json:"survivors"`
	Silent        []string `json:"silent"`
	Processes     []string `json:"processes"`
	LostProcesses []string `json:"lost_processes"`
}

func (a *app) recoverCommand() *cobra.Command {
	var yes bool
	command := &cobra.Command{
		Use:   "recover",
		Short: "Restart a backbone whose quorum is lost for good",
		Long: `Make a stopped peer the backbone's only voter, when half or more of the voters are gone for good.

Stop one surviving peer, leave all others running, and run this on its folder. It asks them for what
they hold, says what it will do and what may be lost, and asks before it does so. It refuses if the
quorum is not lost, or if a peer in reach holds more of the log.

Then start the peer. The others follow it, and "osiris peer remove" drops the dead.`,
		Example: "  osiris recover\n  sudo -u osiris osiris recover --data /var/lib/osiris",
		Args:    cobra.NoArgs,
		RunE:    func(command *cobra.Command, _ []string) error { return a.recoverBackbone(command.Context(), yes) },
	}
	command.Flags().BoolVar(&yes, "yes", false, "go ahead without asking")
	return command
}

func (a *app) recoverBackbone(ctx context.Context, yes bool) error {
	if a.addrFlag != "" {
		return usagef("recover works on a stopped peer's folder: give --data, not --addr")
	}
	dir, err := a.dataDir()
	if err != nil {
		return err
	}
	var done cluster.Recovery
	err = node.Recover(ctx, dir, func(intent cluster.Recovery) error {
		done = intent
		if a.explainRecovery(intent); yes {
			return nil
		}
		return a.approveRecovery()
	})
	if refused(err, api.CodeConflict) {
		return exitError{err, exitUsage}
	} else if err != nil {
		return err
	}
	listed := func(names []string) []string { return append([]string{}, names...) }
	return a.show(recoveredBackbone{
		Peer: done.Peer, Rebuilt: !done.HasLog, Survivors: listed(done.Survivors), Silent: listed(done.Silent),
		Processes: listed(done.Processes), LostProcesses: listed(done.LostProcesses),
	}, func() {
		a.out.Linef("%s is now the only voter. Start it with `osiris up`, then drop each dead peer with `osiris peer remove`.", done.Peer)
	})
}

func (a *app) explainRecovery(r cluster.Recovery) {
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
	a.log.Linef("This makes %s the backbone's only voter, in place of %s.", r.Peer, list(r.Voters))
	a.log.Linef("  Peers that answer and will follow it: %s", list(r.Survivors))
	a.log.Linef("  Peers that do not answer: %s", list(r.Silent))
	a.log.Linef("  Processes that stay deployed: %s", list(r.Processes))
	if len(r.LostProcesses) > 0 {
		a.log.Linef("  Processes to deploy again: %s", list(r.LostProcesses))
	}
	if r.HasLog {
		a.log.Linef("What only the silent peers knew is lost: perhaps the last deploys, documents, tickets, start keys and grants of names.")
	} else {
		a.log.Linef("No peer in reach holds the log, so all tickets, public documents, start keys and grants of names are lost, and any process not listed.")
	}
	a.log.Linef("If only the silent peers knew that a token was revoked, it works again; check `osiris token list`.")
	a.log.Linef("A lost start key can start a second instance, and a lost grant lets two instances use one name at once.")
	a.log.Linef("If the silent voters are only cut off, they go on as a second cluster, and what they agree on is lost when they return.")
}

func (a *app) approveRecovery() error {
	if !isTerminal(os.Stdin) {
		return usagef("nothing was changed; give --yes to go ahead")
	}
	a.log.Linef("Type yes to go ahead.")
	if answer, _ := bufio.NewReader(os.Stdin).ReadString('\n'); !strings.EqualFold(strings.TrimSpace(answer), "yes") {
		return errors.New("nothing was changed")
	}
	return nil
}
