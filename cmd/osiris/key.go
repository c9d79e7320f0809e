package main

import (
	"errors"
	"unicode/utf8"

	"github.com/spf13/cobra"
)

// keyFlag is the value of --key. An empty one is mostly a shell variable that was not set, and
// taking it for no key would silently allow repeats.
type keyFlag string

func addKeyFlag(command *cobra.Command, key *string, usage string) {
	command.Flags().Var((*keyFlag)(key), "key", usage)
}

func (f *keyFlag) String() string { return string(*f) }
func (f *keyFlag) Type() string   { return "string" }

func (f *keyFlag) Set(text string) error {
	switch {
	case text == "":
		return errors.New("the key is empty; give one, or leave the flag out")
	case !utf8.ValidString(text): // JSON would make different keys the same
		return errors.New("the key is not UTF-8 text; give a hash or Base64 of it")
	}
	*f = keyFlag(text)
	return nil
}
