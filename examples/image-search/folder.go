package main

import (
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/index"
	"github.com/osiris-hdb/osiris/examples/image-search/internal/picture"
	"github.com/osiris-hdb/osiris/examples/image-search/internal/sample"
	"github.com/osiris-hdb/osiris/node"
)

// folder is the absolute path of the pictures.
type folder string

// openFolder returns the user's folder, or else the one of the last run, or else draws one.
func openFolder(given, data string) (folder, error) {
	if given != "" {
		var err error
		if given, err = resolve(given); err != nil {
			return "", err
		}
	}
	indexed, err := remember(filepath.Join(data, "folder"), func() (string, error) {
		if given != "" {
			return given, nil
		}
		drawn := filepath.Join(data, "pictures")
		log.Printf("Drawing pictures in %s", drawn)
		if err := sample.Fill(drawn); err != nil {
			return "", err
		}
		return resolve(drawn)
	})
	if err == nil && given != "" && given != indexed {
		err = fmt.Errorf("%s holds the index of %s; give another -data for %s", data, indexed, given)
	}
	return folder(indexed), err
}

func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if _, err := os.ReadDir(dir); err != nil {
		return "", fmt.Errorf("give a folder of pictures, or none to have some drawn: %w", err)
	}
	return filepath.EvalSymlinks(dir)
}

// read returns a picture's entry, as yet without features.
func (f folder) read(path string) (index.Entry, *node.Error) {
	name, err := filepath.Rel(string(f), path)
	if err != nil || !filepath.IsLocal(name) {
		return index.Entry{}, &node.Error{Code: "outside", Message: "the path is not in " + string(f)}
	}
	stamp := stampOf(path) // first, so that it cannot be newer than the content
	p, err := picture.Read(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return index.Entry{}, &node.Error{Code: "missing", Message: "the file has gone"}
	case errors.Is(err, picture.ErrTooLarge):
		return index.Entry{}, &node.Error{Code: "too_large", Message: err.Error()}
	case err != nil:
		return index.Entry{}, &node.Error{Code: "unreadable", Message: err.Error()}
	}
	return index.Entry{Path: path, Name: filepath.ToSlash(name), Stamp: stamp, Width: p.Width, Height: p.Height, Preview: p.Preview}, nil
}

// stampOf tells the versions of a file apart. It is empty if there is no file.
func stampOf(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%d@%d", info.Size(), info.ModTime().UnixNano())
}
