package source

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/hashicorp/hcl/v2"
)

// Read parses files, and the *.hcl files directly inside folders. A file that is named twice is
// read once. What is wrong inside the files comes back as one *Error, along with the files.
func Read(paths ...string) ([]*File, error) {
	var files []*File
	var diags hcl.Diagnostics
	seen := map[string]bool{}
	for _, path := range paths {
		names, err := expand(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			absolute, err := filepath.Abs(name)
			if err != nil {
				return nil, unreadable(name, err)
			}
			target := resolve(absolute)
			if seen[target] {
				continue
			}
			seen[target] = true
			text, err := readLimited(name)
			if err != nil {
				return nil, unreadable(name, err)
			}
			f, more := Parse(name, filepath.Dir(absolute), text)
			files, diags = append(files, f), append(diags, more...)
		}
	}
	return files, AsError(diags, files)
}

func expand(path string) ([]string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	var names []string
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") || !strings.EqualFold(filepath.Ext(entry.Name()), ".hcl") {
			continue
		}
		name := filepath.Join(path, entry.Name())
		if info, err := os.Stat(name); err != nil || info.Mode().IsRegular() { // a broken link is reported later
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		return nil, fmt.Errorf("the folder %s has no .hcl files: name a file, or the folder that holds it", printable(path))
	}
	return names, nil
}

// resolve follows links where it can; a pipe such as /dev/stdin has no target.
func resolve(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// readLimited reads just enough for Parse to refuse a file that is too large.
func readLimited(name string) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, MaxSize+1))
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", printable(path), err)
}
