package main

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/examples"
)

type starterProject struct {
	Dir     string   `json:"dir"`
	Written []string `json:"written"`
	Kept    []string `json:"kept"`
}

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init [DIR]",
		Short: "Write a starter project",
		Long: `Write a process that archives a document, with its services and tests, into a folder; by default
the current one. The services need a POSIX shell. No file is ever overwritten.`,
		Example: "  osiris init my-project",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
			return nil, cobra.ShellCompDirectiveFilterDirs
		},
		RunE: func(_ *cobra.Command, args []string) error {
			if slices.Contains(args, "") { // as from a variable that is not set
				return usagef("DIR is empty: name a folder, or leave it out for the current one")
			}
			project, err := writeStarter(filepath.Clean(filepath.Join(args...)))
			if err != nil {
				return err
			}
			return a.show(project, func() { a.introduce(project) })
		},
	}
}

// writeStarter looks at every name before it writes, so that a refusal changes nothing.
func writeStarter(dir string) (starterProject, error) {
	project, texts := starterProject{dir, []string{}, []string{}}, map[string][]byte{}
	entries, err := fs.ReadDir(examples.Starter(), ".")
	must(err)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		texts[name], err = fs.ReadFile(examples.Starter(), name)
		must(err)
		if info, err := os.Lstat(path); err != nil {
			project.Written = append(project.Written, name)
		} else if name == ".gitignore" || holds(path, info, texts[name]) {
			project.Kept = append(project.Kept, name)
		} else {
			return project, usagef("%s exists already, so nothing was written: name a new folder, as in \"osiris init my-project\"", path)
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return project, usagef("cannot make the folder %s: %w", dir, err)
	}
	for _, name := range project.Written {
		if err := writeNew(filepath.Join(dir, name), texts[name]); err != nil {
			return project, err
		}
	}
	return project, nil
}

func holds(path string, info fs.FileInfo, text []byte) bool {
	if info.Size() != int64(len(text)) {
		return false
	}
	held, err := os.ReadFile(path)
	return err == nil && bytes.Equal(held, text)
}

// writeNew leaves no part of a file, which the next attempt would take for the user's.
func writeNew(path string, text []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func (a *app) introduce(project starterProject) {
	for _, name := range project.Written {
		a.out.Linef("Wrote %s", filepath.Join(project.Dir, name))
	}
	for _, name := range project.Kept {
		a.out.Linef("Kept %s", filepath.Join(project.Dir, name))
	}
	a.out.Linef("")
	a.out.Linef("To archive a document on three throw-away peers, and to run the tests:")
	if dir := project.Dir; strings.HasPrefix(dir, "-") {
		a.out.Linef("  cd %s", shellWord("./"+dir))
	} else if dir != "." {
		a.out.Linef("  cd %s", shellWord(dir))
	}
	a.out.Linef(`  osiris dev . --run archive --input '{"path": "archive.hcl"}'`)
	a.out.Linef("  osiris test .")
}
