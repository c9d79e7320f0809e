// Osiris runs durable processes on a network of peers, with no central engine. This command runs
// a peer, checks files, and is a client of a peer's HTTP API. Each subcommand has its own file.
package main

import (
	"cmp"
	"context"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/version"
)

// app is what all commands share: the global flags and the two output streams.
type app struct {
	dataFlag, addrFlag, caFlag, configFlag string
	json                                   bool

	out, log   render.Printer // stdout for results, stderr for everything else
	jsonLog    bool           // stderr is written as JSON
	answered   bool           // stdout has its JSON document, so an error must not add another
	understood bool           // the command line was valid, so an error is not one of usage
}

// headroomBytes counts as live heap, and takes no memory since it is never touched. A peer's own is a
// few MiB, so under load it would otherwise collect garbage dozens of times a second.
const headroomBytes = 14 << 20

func main() {
	headroom := make([]byte, headroomBytes)
	code := run(os.Args[1:])
	runtime.KeepAlive(headroom)
	os.Exit(code)
}

func run(args []string) int {
	a := &app{out: printer(os.Stdout), log: printer(os.Stderr)}
	stdout := &checkedWriter{to: a.out.Out}
	a.out.Out = stdout
	root := a.rootCommand()
	root.SetArgs(args)
	command, err := root.ExecuteContextC(context.Background())
	if err = cmp.Or(err, stdout.err); err == nil {
		return exitDone
	}
	if !a.understood {
		a.json = a.json || asksForJSON(args)
		err = usagef("%v\nSee \"%s --help\".", err, command.CommandPath())
	}
	a.jsonLog = a.jsonLog || asksForJSONLog(command, args)
	return a.report(err)
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "osiris",
		Short: "Run durable processes on a network of peers",
		Long: `Osiris runs durable processes on a network of peers, with no central engine.

To write a starter project, and to try a folder of HCL files on a throw-away cluster:
  osiris init FOLDER
  osiris dev FOLDER --run PROCESS`,
		Version:          version.Running().Version,
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { a.understood = true },
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.dataFlag, "data", "", "the peer's data `folder` (default: $OSIRIS_DATA, else your state folder)")
	flags.StringVar(&a.configFlag, "config", "", "the HCL `file` with the peer's settings (default: $OSIRIS_CONFIG)")
	flags.StringVar(&a.addrFlag, "addr", "", "reach the peer at this `URL`, with $OSIRIS_TOKEN (default: $OSIRIS_ADDR)")
	flags.StringVar(&a.caFlag, "ca", "", "with --addr, trust the certificates in this PEM `file` (default: $OSIRIS_CA, else the system's)")
	flags.BoolVar(&a.json, "json", false, "print the result, or the error, as JSON")
	must(root.MarkPersistentFlagDirname("data"))

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	group("Files", a.initCommand(), a.devCommand(), a.validateCommand(), a.testCommand(), a.fmtCommand(), a.graphCommand())
	group("Peers", a.upCommand(), a.inviteCommand(), a.peersCommand(), a.peerCommand(), a.replicaCommand(), a.compactCommand(), a.recoverCommand())
	group("Access", a.tokenCommand(), a.roleCommand())
	group("Upkeep", a.uiCommand(), a.doctorCommand(), a.backupCommand(), a.restoreCommand())
	group("Services and processes", a.registerCommand(), a.unregisterCommand(), a.servicesCommand(), a.triggersCommand(),
		a.deployCommand(), a.undeployCommand(), a.processesCommand())
	group("Instances", a.startCommand(), a.runCommand(), a.callCommand(), a.waitCommand(), a.psCommand(),
		a.inspectCommand(), a.signalCommand(), a.cancelCommand(), a.retryCommand(), a.locksCommand())
	group("Information", a.itemCommand(), a.catalogCommand(), a.sourcesCommand(), a.queryCommand(), a.viewCommand())
	root.AddCommand(a.benchCommand(), a.benchPeerCommand(), a.versionCommand(), a.completionCommand())
	root.AddCommand(helpTopics()...)
	root.SetHelpCommand(helpCommand())
	return root
}

// must is for mistakes in how the commands are put together, which any run reveals.
func must(err error) {
	if err != nil {
		panic(err)
	}
}
