package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/value"
	"github.com/osiris-hdb/osiris/node"
)

type upFlags struct {
	config         node.Config
	mdns, backbone bool
	labels         []string
	retain         *time.Duration
	logger         *logFlag
}

func (a *app) upCommand() *cobra.Command {
	var f upFlags
	command := &cobra.Command{
		Use:   "up [PATH...]",
		Short: "Run a peer",
		Long: `Run a peer, and register the services, triggers, sources and views of the given files or folders on it.

A new peer needs --bootstrap, to found a cluster, or --join with a ticket from "osiris invite".
Later starts ignore both. Once ready, the peer writes api.json in its data folder.

Each flag is also a setting: --tls-cert is OSIRIS_TLS_CERT in the environment, and tls_cert in the
peer { ... } block of the file that --config names. The block has "labels" and "files" for --label
and PATH. A flag goes before the environment, and that before the file.

SIGTERM or Ctrl-C lets running calls finish, for 30 s at most. A second signal stops it at once.`,
		Example: `  osiris up services.hcl --name office --bootstrap
  osiris up --name lab --join @ticket --label gpu=yes
  osiris up --config peer.hcl`,
		RunE: func(command *cobra.Command, paths []string) error {
			settings, err := a.applySettings(command, &paths)
			if err != nil {
				return err
			}
			config, err := a.peerConfig(&f, paths)
			if err == nil {
				for _, warning := range settings.Warnings {
					config.Logger.Warn(warning)
				}
				err = a.up(command.Context(), config)
			}
			if err != nil && exitCode(err) != exitFailed && !inFile(err) {
				return settings.Explain(err)
			}
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&f.config.Name, "name", "", "the peer's `name` in the cluster, fixed at its first start (default: the host name)")
	flags.BoolVar(&f.config.Bootstrap, "bootstrap", false, "found a new cluster")
	flags.StringVar(&f.config.Join, "join", "", "join a cluster with this `ticket`, or @file")
	flags.StringVar(&f.config.Listen, "listen", "", "listen for other peers at `HOST:PORT` (default \":7471\")")
	flags.StringVar(&f.config.Advertise, "advertise", "", "tell other peers to connect to `HOST:PORT`")
	flags.StringVar(&f.config.HTTP, "http", "", "serve the HTTP API at `HOST:PORT` (default \"127.0.0.1:7470\")")
	flags.StringVar(&f.config.Hooks, "hooks", "", "also serve webhooks, and nothing else, at `HOST:PORT`")
	flags.StringVar(&f.config.Metrics, "metrics", "", "also serve /metrics, and nothing else, at `HOST:PORT`")
	flags.StringVar(&f.config.TLSCert, "tls-cert", "", "serve the API and webhooks by HTTPS, with the certificate in this PEM `file`")
	flags.StringVar(&f.config.TLSKey, "tls-key", "", "the PEM `file` with the key of --tls-cert")
	flags.BoolVar(&f.mdns, "mdns", true, "find members on the local network whose addresses changed")
	flags.BoolVar(&f.backbone, "backbone", true, "let this peer become a voter of the backbone")
	flags.StringArrayVar(&f.labels, "label", nil, "label every service of this peer with `KEY=VALUE`; repeat for more")
	f.retain = newDurationFlag(command, "retain", "7d", "how long finished instances, their keys, and old versions of items are kept")
	flags.IntVar(&f.config.MaxBacklog, "max-backlog", 0, "refuse starts while so many `calls` of one service wait on this peer (default 100000)")
	flags.StringVar(&f.config.OTLP, "otlp", "", "send traces to the OpenTelemetry collector at this `URL` (default: $OTEL_EXPORTER_OTLP_ENDPOINT)")
	f.logger = newLogFlag(command, hclog.Info)
	a.addLogFormatFlag(command)
	return command
}

func (a *app) peerConfig(f *upFlags, paths []string) (config node.Config, err error) {
	config = f.config
	config.Files, config.Retain, config.Logger = paths, *f.retain, f.logger.open()
	if a.jsonLog {
		config.Logger = jsonLogger(f.logger.level)
		captureLibraries(config.Logger)
	}
	config.DisableMDNS, config.OffBackbone = !f.mdns, !f.backbone
	if config.DataDir, err = a.dataDir(); err != nil {
		return config, err
	}
	if config.Labels, err = parseLabels(f.labels); err != nil {
		return config, err
	}
	if len(paths) > 0 {
		if _, err := readFiles(paths); err != nil {
			return config, err
		}
	}
	ticket, err := readArgument(config.Join)
	if err != nil && !datadir.Exists(config.DataDir) { // a member's ticket file may be long gone
		return config, usagef("--join: %w", err)
	}
	if text, err := value.ToUTF8(ticket); err == nil { // PowerShell's > writes UTF-16
		ticket = text
	}
	config.Join = strings.TrimSpace(string(ticket))
	return config, nil
}

func parseLabels(pairs []string) (map[string]string, error) {
	labels := map[string]string{}
	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, usagef("--label takes KEY=VALUE, not %q", pair)
		}
		labels[key] = text
	}
	return labels, nil
}

func (a *app) up(ctx context.Context, config node.Config) error {
	// Go's own exit code for a panic is 2, which tells a service manager that no restart would help.
	debug.SetTraceback("crash")
	running, stop := interruptible(ctx)
	defer stop()
	peer, err := node.Start(running, config)
	if err != nil && running.Err() != nil {
		return nil
	} else if err != nil {
		return startError(err)
	}
	err = a.show(describe(peer, config.DataDir), func() {
		a.log.Linef("Peer %s is ready: API at %s, data in %s", peer.Name(), peer.URL(), config.DataDir)
		a.log.Linef("To open its web console: osiris ui --data %s", shellWord(config.DataDir))
	})
	if err != nil {
		return errors.Join(err, peer.Close())
	}
	select {
	case <-peer.Done():
		if err := peer.Close(); err != nil {
			return stoppedError(peer, err)
		}
		a.log.Linef("Peer %s has left its cluster. Its data folder is of no more use.", peer.Name())
		return nil
	case <-running.Done():
	}
	patient, hurry := interruptible(ctx)
	defer hurry()
	patient, expire := context.WithTimeout(patient, shutdownTime)
	defer expire()
	a.log.Linef("Stopping once the running calls have finished. A second signal stops at once.")
	if err := peer.Shutdown(patient); !errors.Is(err, patient.Err()) {
		return err
	}
	return nil
}

const shutdownTime = 30 * time.Second

// startError gives its exit code to a failure of node.Start.
func startError(err error) error {
	switch {
	case refused(err, api.CodeConflict):
		return exitError{err, exitUsage}
	case refused(err, api.CodeUnavailable):
		return exitError{err, exitNoPeer}
	}
	return err
}

func stoppedError(peer *node.Node, cause error) error {
	return errors.Join(fmt.Errorf("peer %s stopped by itself", peer.Name()), cause)
}

// readyPeer tells a script how to reach a peer that this command runs.
type readyPeer struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Data string `json:"data"`
}

func describe(peer *node.Node, dir string) readyPeer {
	return readyPeer{Name: peer.Name(), URL: peer.URL(), Data: dir}
}
