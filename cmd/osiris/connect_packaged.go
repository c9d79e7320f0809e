package main

import (
	"cmp"
	"os"

	"github.com/osiris-hdb/osiris/internal/datadir"
)

// packagedDataDir is that of the peer which the Debian package's unit runs.
const packagedDataDir = "/var/lib/osiris"

// meansPackagedPeer reports whether a user who has named no peer, and has none in their own folder,
// is on a machine with the package. Only commands that talk to a running peer go by this: one that
// wrote to the folder as root would lock the peer's user out.
func (a *app) meansPackagedPeer(ownDir string) bool {
	named := cmp.Or(a.dataFlag, a.configFlag, os.Getenv("OSIRIS_DATA"), os.Getenv("OSIRIS_CONFIG"), os.Getenv("XDG_STATE_HOME"))
	if named != "" || datadir.Exists(ownDir) {
		return false
	}
	_, err := os.Stat(packagedDataDir)
	return err == nil
}
