package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/source"
)

func (a *app) fmtCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "fmt PATH...",
		Short: "Lay out files in the standard way",
		Long: `Rewrite files, or folders of *.hcl, in the standard layout, and name those that changed.
If any file has a syntax error, none is touched.`,
		Example: "  osiris fmt --check .",
		Args:    takes("PATH..."),
	}
	check := command.Flags().Bool("check", false, "change nothing, and exit with 1 if a file would change")
	command.RunE = func(_ *cobra.Command, paths []string) error {
		files, err := readFiles(paths)
		if err != nil {
			return err
		}
		changed := []string{}
		for _, f := range files {
			formatted := source.Format(f)
			if bytes.Equal(formatted, f.Raw) {
				continue
			}
			if !*check {
				if err := rewrite(f.Name, formatted); err != nil {
					return fmt.Errorf("cannot rewrite %s: %w", f.Name, err)
				}
			}
			changed = append(changed, f.Name)
		}
		err = a.show(map[string][]string{"changed": changed}, func() {
			for _, name := range changed {
				a.out.Linef("%s", name)
			}
		})
		if err == nil && *check && len(changed) > 0 {
			return fmt.Errorf(`%s would change: run "osiris fmt" without --check`, render.Count(len(changed), "file", "files"))
		}
		return err
	}
	return command
}

// rewrite replaces a file in one step, so that a full disk cannot cost the user its text. It keeps
// the file's mode and any symbolic link to it.
func rewrite(path string, text []byte) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return errors.New("it is read-only, or not an ordinary file")
	}
	temporary, err := os.CreateTemp(filepath.Dir(target), ".osiris-fmt-*")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name())
	_, err = temporary.Write(text)
	if err := errors.Join(err, temporary.Chmod(info.Mode().Perm()), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return os.Rename(temporary.Name(), target)
}
