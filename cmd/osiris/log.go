package main

import (
	"errors"
	"os"

	"github.com/hashicorp/go-hclog"
	"github.com/spf13/cobra"
)

// logFlag is --log-level.
type logFlag struct{ level hclog.Level }

func newLogFlag(command *cobra.Command, initial hclog.Level) *logFlag {
	flag := &logFlag{initial}
	command.Flags().Var(flag, "log-level", "what peers log on stderr: trace, debug, info, warn, error or off")
	completeChoices(command, "log-level", "trace", "debug", "info", "warn", "error", "off")
	return flag
}

func (f *logFlag) String() string { return f.level.String() }
func (f *logFlag) Type() string   { return "level" }

func (f *logFlag) Set(text string) error {
	if f.level = hclog.LevelFromString(text); f.level == hclog.NoLevel {
		return errors.New("use trace, debug, info, warn, error or off")
	}
	return nil
}

func (f *logFlag) open() hclog.Logger {
	return hclog.New(&hclog.LoggerOptions{Level: f.level, Output: os.Stderr})
}
