package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/osiris-hdb/osiris/internal/cli/settings"
	"github.com/osiris-hdb/osiris/internal/source"
)

// settable returns the flags of "up" that are also settings. Its arguments count as one more.
func settable(up *cobra.Command, paths *[]string) *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	up.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" {
			flags.AddFlag(flag)
		}
	})
	flags.AddFlag(up.Flag("data"))
	flags.StringArrayVar(paths, "files", *paths, "each `file` or folder to register")
	flags.Lookup("files").Changed = len(*paths) > 0
	return flags
}

// checkSettings tries a file's settings on a command that is thrown away, so that even those which
// a flag overrides are checked. It returns the data folder that they name, if any.
func checkSettings(file *source.File) (dataDir string, diags hcl.Diagnostics) {
	if source.Child(file.Body, settings.Block) == nil {
		return "", nil
	}
	var scratch app
	up, _, err := scratch.rootCommand().Find([]string{"up"})
	must(err)
	diags = settings.Check(settable(up, new([]string)), file)
	return scratch.dataFlag, diags
}

// settingsFile returns nil if none is named.
func (a *app) settingsFile() (file *source.File, dataDir string, err error) {
	path, origin := a.configFlag, "--config"
	if path == "" {
		path, origin = os.Getenv("OSIRIS_CONFIG"), "OSIRIS_CONFIG"
	}
	if path == "" {
		return nil, "", nil
	}
	if file, err = settings.Read(path); inFile(err) {
		return nil, "", err
	} else if err != nil {
		return nil, "", usagef("%s: %w", origin, err)
	}
	dataDir, diags := checkSettings(file)
	return file, dataDir, source.AsError(diags, []*source.File{file})
}

// applySettings completes the flags and arguments of "up".
func (a *app) applySettings(up *cobra.Command, paths *[]string) (settings.Outcome, error) {
	file, _, err := a.settingsFile()
	if err != nil {
		return settings.Outcome{}, err
	}
	outcome, err := settings.Apply(settable(up, paths), file, "data") // with which a service's program finds its peer
	if err != nil {
		return outcome, exitError{err, exitUsage}
	}
	if file == nil {
		outcome.Warnings = append(outcome.Warnings, unusedSettings(*paths)...)
	} else if len(holding([]*source.File{file}, registeredTypes...)) > 0 {
		*paths = append(*paths, file.Name)
	}
	return outcome, nil
}

func unusedSettings(paths []string) (warnings []string) {
	files, _ := source.Read(paths...) // the peer reports what is wrong with them
	for _, file := range holding(files, settings.Block) {
		warnings = append(warnings, fmt.Sprintf("the settings in %s are not used; to use them, give --config %s", file.Name, shellWord(file.Name)))
	}
	return warnings
}

// inFile reports whether an error shows its own place in a file.
func inFile(err error) bool {
	_, ok := errors.AsType[*source.Error](err)
	return ok
}

// namedDataDir returns "" if nothing names a data folder.
func (a *app) namedDataDir() (string, error) {
	if dir := cmp.Or(a.dataFlag, os.Getenv("OSIRIS_DATA")); dir != "" {
		return dir, nil
	}
	_, dir, err := a.settingsFile()
	return dir, err
}
