// Package settings fills a command's flags from the environment and from a file's peer block.
//
// It knows no flag by name, so a new flag is a new setting. It goes by how a flag is declared:
//
//   - --tls-cert is OSIRIS_TLS_CERT, and tls_cert in the file.
//   - A flag that may be repeated takes a comma-separated variable. In the file its name is in the
//     plural, and it takes a list, or an object that stands for KEY=VALUE pairs.
//   - A flag whose usage calls its value a `file` or `folder` is a path, which in the file starts at
//     the file's folder. So does the path of an @file, if the usage offers that.
package settings

import (
	"encoding/csv"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

const prefix = "OSIRIS_"

// Variables with a meaning of their own, which no flag may take over: a service's program gets the
// first six, and may well start a peer.
var reserved = []string{"KEY", "UNDOES", "INSTANCE", "STEP", "ATTEMPT", "PEER", "ADDR", "TOKEN", "CA", "CONFIG"}

// Outcome is what Apply did.
type Outcome struct {
	Warnings []string
	taken    []setting
	unset    []setting // with no texts, and the file in which they could be set as their origin
}

// A setting is the value of a flag, from elsewhere than the command line.
type setting struct {
	flag   *pflag.Flag
	texts  []string // one, unless the flag may be repeated
	origin string
}

// Apply sets each flag that the command line did not: from the environment, or else from the file,
// which may be nil. It removes the variables, since some are secrets that programs must not inherit;
// only those of the flags named in keep stay.
func Apply(flags *pflag.FlagSet, file *source.File, keep ...string) (Outcome, error) {
	settings, err := fromEnvironment(flags, keep)
	if err != nil {
		return Outcome{}, err
	}
	if file != nil {
		more, diags := fromFile(flags, file)
		if err := source.AsError(diags, []*source.File{file}); err != nil {
			return Outcome{}, err
		}
		for _, s := range more {
			settings = append(settings, s.setting)
		}
	}
	outcome := Outcome{Warnings: misspeltVariables(flags)}
	for _, s := range settings {
		if s.flag.Changed {
			continue
		}
		if err := s.set(); err != nil {
			return outcome, fmt.Errorf("%s: %w", s.origin, err)
		}
		outcome.taken = append(outcome.taken, s)
	}
	for _, flag := range all(flags) {
		if file != nil && !flag.Changed {
			outcome.unset = append(outcome.unset, setting{flag: flag, origin: file.Name})
		}
	}
	return outcome, nil
}

func (s setting) set() error {
	s.flag.Changed = true
	for _, text := range s.texts {
		err := s.flag.Value.Set(text)
		switch {
		case err == nil:
		case s.flag.Value.Type() == "bool":
			return fmt.Errorf("%q is neither true nor false", text)
		case numeric(s.flag):
			return fmt.Errorf("%q is not a number that --%s takes", text, s.flag.Name)
		default:
			return fmt.Errorf("%q cannot be used: %w", text, err)
		}
	}
	return nil
}

// Explain adds to an error where the settings came from that it speaks of, by flag or by value,
// and where to set those that it asks for.
func (o Outcome) Explain(err error) error {
	message := err.Error()
	speaksOf := func(words string) bool {
		found, _ := regexp.MatchString(`(^|[^\w-])`+regexp.QuoteMeta(words)+`($|[^\w-])`, message) // fails only for what is not UTF-8
		return found && len(words) > 1
	}
	for _, s := range o.taken {
		if speaksOf("--"+s.flag.Name) || slices.ContainsFunc(s.texts, speaksOf) {
			err = fmt.Errorf("%w\n  (the setting %s comes from %s)", err, attributeName(s.flag), s.origin)
		}
	}
	for _, s := range o.unset {
		if speaksOf("--" + s.flag.Name) {
			err = fmt.Errorf("%w\n  (for --%s, set %s in %s)", err, s.flag.Name, attributeName(s.flag), s.origin)
		}
	}
	return err
}

func fromEnvironment(flags *pflag.FlagSet, keep []string) (settings []setting, err error) {
	for _, flag := range all(flags) {
		name := prefix + variable(flag)
		text := os.Getenv(name)
		if text == "" {
			continue
		}
		s := setting{flag, []string{text}, name}
		if repeats(flag) {
			list := csv.NewReader(strings.NewReader(text))
			list.TrimLeadingSpace = true
			if s.texts, err = list.Read(); err != nil || list.InputOffset() < int64(len(text)) {
				return nil, fmt.Errorf(`%s takes one line of values between commas; put a value that has a comma in "quotes"`, name)
			}
		}
		settings = append(settings, s)
		if slices.Contains(keep, flag.Name) {
			continue
		}
		if err := os.Unsetenv(name); err != nil {
			return nil, err
		}
	}
	return settings, nil
}

// misspeltVariables are only warned of, since users may have variables of their own that begin so.
func misspeltVariables(flags *pflag.FlagSet) (warnings []string) {
	var known []string
	for _, flag := range all(flags) {
		known = append(known, variable(flag))
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(name, prefix)
		if !ours || slices.Contains(known, name) || slices.Contains(reserved, name) {
			continue
		}
		if meant := expr.Suggest(name, known); meant != "" {
			warnings = append(warnings, fmt.Sprintf("%s is not a setting; did you mean %s?", prefix+name, prefix+meant))
		}
	}
	return warnings
}

func all(flags *pflag.FlagSet) (list []*pflag.Flag) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if slices.Contains(reserved, variable(flag)) {
			panic("the flag --" + flag.Name + " needs another name, since its variable means something else")
		}
		list = append(list, flag)
	})
	return list
}

func variable(flag *pflag.Flag) string {
	return strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
}

func repeats(flag *pflag.Flag) bool {
	_, ok := flag.Value.(pflag.SliceValue)
	return ok || flag.Value.Type() == "stringToString"
}

var numberType = regexp.MustCompile(`^(u?int|float)\d*$`)

func numeric(flag *pflag.Flag) bool { return numberType.MatchString(flag.Value.Type()) }
