package main

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/datadir"
)

// address is the URL to use, or "" if the peer is found through its data folder. A flag of either
// kind goes before the environment.
func (a *app) address() string {
	if a.addrFlag != "" || a.dataFlag != "" || a.configFlag != "" {
		return a.addrFlag
	}
	return os.Getenv("OSIRIS_ADDR")
}

func (a *app) dataDir() (string, error) {
	if dir, err := a.namedDataDir(); dir != "" || err != nil {
		return dir, err
	}
	state, err := stateDir()
	if err != nil {
		return "", usagef("there is no default data folder (%v): name one with --data", err)
	}
	return filepath.Join(state, "osiris"), nil
}

func stateDir() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir()
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

// connect returns a client of a peer that has just answered.
func (a *app) connect(ctx context.Context) (*api.Client, error) {
	if address := a.address(); address != "" {
		return a.connectByAddress(ctx, address)
	}
	dir, err := a.dataDir()
	if err != nil {
		return nil, err
	}
	if a.meansPackagedPeer(dir) {
		dir = packagedDataDir
	}
	restart := "add its usual flags to:\n  " + a.suggest("up")
	if dir == packagedDataDir {
		restart = "run:\n  sudo systemctl start osiris"
	}
	endpoint, err := api.ReadEndpoint(dir)
	switch {
	case errors.Is(err, fs.ErrPermission):
		return nil, exitf(exitNoPeer, "the peer in %s is another user's: run this command with sudo, or as that user", dir)
	case errors.Is(err, fs.ErrNotExist) && datadir.Exists(dir):
		return nil, exitf(exitNoPeer, "the peer in %s is not running, or not ready yet. To start it, %s", dir, restart)
	case errors.Is(err, fs.ErrNotExist) && dir == packagedDataDir:
		return nil, exitf(exitNoPeer, "no peer has run in %s. Set bootstrap or join in /etc/osiris/peer.hcl, and %s", dir, restart)
	case errors.Is(err, fs.ErrNotExist):
		return nil, exitf(exitNoPeer, "no peer has run in %s. Name another with --data or --addr, or start one:\n  %s\n  %s",
			dir, a.suggest("up", "--bootstrap"), a.suggest("up", "--join", "TICKET"))
	case err != nil:
		return nil, exitf(exitNoPeer, "cannot find the peer: %w", err)
	}
	client := api.NewClient(endpoint)
	if err := client.Health(ctx); err != nil {
		return nil, exitf(exitNoPeer, "%w\nA peer ran in %s, but has stopped or is frozen. To start it again, %s", err, dir, restart)
	}
	if token := strings.TrimSpace(os.Getenv("OSIRIS_TOKEN")); token != "" && token != endpoint.Token {
		a.log.Warnf("OSIRIS_TOKEN is not used: through its data folder, the peer is asked as admin; for that token add --addr %s", endpoint.URL)
	}
	return client, nil
}

func (a *app) explainUnauthorized(err error) error {
	if a.address() != "" {
		return api.Errorf(api.CodeUnauthorized, "the peer does not take the token, which is missing, wrong, expired or revoked: "+
			`set OSIRIS_TOKEN to one from "osiris token create", or to the one in api.json in the peer's data folder`)
	}
	return exitf(exitNoPeer, "another peer answers at the address in api.json, so this one has stopped (%w)", err)
}

// reconnect finds a peer that came back on another port. Until it has, it returns the old client.
func (a *app) reconnect(ctx context.Context, old *api.Client) *api.Client {
	client, err := a.connect(ctx)
	if err != nil {
		return old
	}
	old.Close()
	return client
}

// withPeer makes the RunE of a command that has nothing to check before it connects.
func (a *app) withPeer(run func(context.Context, *api.Client, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		client, err := a.connect(command.Context())
		if err != nil {
			return err
		}
		return run(command.Context(), client, args)
	}
}
