package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/value"
)

// maxRead bounds what is read for a flag. It leaves room for the white space that a value loses.
const maxRead = 4 * value.MaxSize

// valueFlag is a flag that takes JSON, @file or - for stdin.
type valueFlag struct {
	name, text string
	given      bool
}

func newValueFlag(command *cobra.Command, name, what string) *valueFlag {
	flag := &valueFlag{name: "--" + name}
	command.Flags().Var(flag, name, what+": `JSON`, @file, or - for stdin")
	return flag
}

func (f *valueFlag) String() string { return f.text }
func (f *valueFlag) Type() string   { return "JSON" }

func (f *valueFlag) Set(text string) error {
	f.text, f.given = text, true
	return nil
}

// read returns nil if the flag was not given.
func (f *valueFlag) read() (json.RawMessage, error) {
	if !f.given {
		return nil, nil
	}
	text, err := readArgument(f.text)
	if err != nil {
		return nil, usagef("%s: %w", f.name, err)
	}
	return api.ParseValue(f.name, text)
}

// readArgument resolves @file and -.
func readArgument(argument string) ([]byte, error) {
	from := os.Stdin
	if path, ok := strings.CutPrefix(argument, "@"); ok {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	} else if argument != "-" {
		return []byte(argument), nil
	}
	text, err := io.ReadAll(io.LimitReader(from, maxRead+1))
	if len(text) > maxRead {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", value.MaxSize>>20)
	}
	return text, err
}

// durationFlag is a positive duration, which may count days.
type durationFlag struct {
	text  string
	value time.Duration
}

func newDurationFlag(command *cobra.Command, name, initial, usage string) *time.Duration {
	flag := &durationFlag{}
	must(flag.Set(initial))
	command.Flags().Var(flag, name, usage)
	return &flag.value
}

func (f *durationFlag) String() string { return f.text }
func (f *durationFlag) Type() string   { return "duration" }

func (f *durationFlag) Set(text string) error {
	d, err := expr.ParseDuration(text)
	if err != nil || d <= 0 {
		return errors.New("give a duration longer than zero, such as 90s, 12h or 7d")
	}
	f.text, f.value = text, d
	return nil
}

// takes checks a command's arguments against their names. A last name that ends in "..." repeats.
func takes(names ...string) cobra.PositionalArgs {
	repeats := len(names) > 0 && strings.HasSuffix(names[len(names)-1], "...")
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) && !repeats {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		for i, name := range names {
			if i >= len(args) || args[i] == "" {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(name, "..."))
			}
		}
		return nil
	}
}
