package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/console"
)

// openerTime is how long the program that opens the browser is given to fail. It may be the
// browser itself, and then runs on.
const openerTime = 2 * time.Second

type consoleLink struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

func (a *app) uiCommand() *cobra.Command {
	var printOnly bool
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the web console, signed in",
		Long: `Open the peer's web console in your browser, signed in, and print the link that does so.
The link works once, within 5 minutes, and does not hold the peer's token. With no display, or
with --json, it is only printed. $BROWSER names a program to open it with.`,
		Example: `  osiris ui
  osiris ui --print`,
		Args: cobra.NoArgs,
		RunE: a.withPeer(func(ctx context.Context, client *api.Client, _ []string) error {
			code, err := client.SignInCode(ctx)
			if err != nil {
				return err
			}
			link := consoleLink{console.Link(client.URL(), code.Code), code.Expires}
			if a.json {
				return a.printJSON(link)
			}
			a.out.Linef("%s", link.URL)
			if opener := browserOpener(); !printOnly && opener != nil {
				err := launch(append(opener, link.URL))
				if err == nil {
					return nil
				}
				a.log.Warnf("cannot open a browser with %s: %v", opener[0], err)
			}
			a.log.Linef("Open this link in a browser. It works once, within %.0f minutes.", api.CodeLife.Minutes())
			return nil
		}),
	}
	command.Flags().BoolVar(&printOnly, "print", false, "only print the link")
	return command
}

// browserOpener returns the command that takes a link to the user's browser, or nil if there is no display.
func browserOpener() []string {
	switch {
	case os.Getenv("BROWSER") != "":
		return []string{os.Getenv("BROWSER")}
	case os.Getenv("DISPLAY") != "" && runtime.GOOS != "darwin" && runtime.GOOS != "windows", os.Getenv("WAYLAND_DISPLAY") != "":
		return []string{"xdg-open"}
	case os.Getenv("SSH_CONNECTION") != "":
		return nil
	case runtime.GOOS == "darwin":
		return []string{"open"}
	case runtime.GOOS == "windows":
		return []string{"rundll32", "url.dll,FileProtocolHandler"}
	}
	return nil
}

func launch(line []string) error {
	opener := exec.Command(line[0], line[1:]...) // with no context, since a browser outlives this command
	if err := opener.Start(); err != nil {
		if missing, ok := errors.AsType[*exec.Error](err); ok {
			return missing.Err // without the name, which the caller gives
		}
		return err
	}
	ended := make(chan error, 1)
	go func() { ended <- opener.Wait() }()
	select {
	case err := <-ended:
		return err
	case <-time.After(openerTime):
		return nil
	}
}
