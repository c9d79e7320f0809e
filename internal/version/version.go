// Package version says which version of Osiris is running, also in a program that embeds it.
package version

import (
	"cmp"
	"regexp"
	"runtime/debug"
)

const modulePath = "github.com/osiris-hdb/osiris"

// The release script sets these, since Go records nothing in a linked git worktree.
var stampedVersion, stampedCommit string

// Build is a version, and the commit that it was built from.
type Build struct {
	// Version is a tag, one that Go has made up from a commit, or "(devel)". It ends in "+dirty" if
	// there were uncommitted changes.
	Version string
	// Commit is a hash or its first 12 digits, or "" if that is not known.
	Commit string
}

// Running describes this program.
func Running() Build {
	if stampedVersion != "" {
		return Build{stampedVersion, stampedCommit}
	}
	info, _ := debug.ReadBuildInfo()
	return recorded(cmp.Or(info, &debug.BuildInfo{}))
}

var commitOfVersion = regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})(\+\w+)?$`)

func recorded(info *debug.BuildInfo) Build {
	build := Build{Version: "(devel)"}
	for _, module := range append(info.Deps, &info.Main) {
		if module.Path == modulePath && module.Version != "" {
			build.Version = module.Version
		}
	}
	if match := commitOfVersion.FindStringSubmatch(build.Version); match != nil {
		build.Commit = match[1]
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" && info.Main.Path == modulePath {
			build.Commit = setting.Value
		}
	}
	return build
}
