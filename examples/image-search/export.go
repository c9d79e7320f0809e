package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/index"
	"github.com/osiris-hdb/osiris/node"
)

// pictureName picks the files that trigger.hcl does.
var pictureName = regexp.MustCompile(`(?i)\.(png|jpe?g)$`)

// export waits until the index matches the folder, and writes the page of one search.
func export(ctx context.Context, library *node.Node, pictures folder, entries *index.Index, o options) error {
	a := audit{pictures: pictures, entries: entries, unreadable: map[string]string{}}
	if err := a.await(ctx, library); err != nil {
		return err
	}
	paths, err := entries.Paths()
	if err != nil {
		return err
	}
	var q query
	if o.like != "" {
		if q.Path = filepath.Join(string(pictures), o.like); !slices.Contains(paths, q.Path) {
			return fmt.Errorf("%q is not in the index; give -like the path of a picture within %s", o.like, pictures)
		}
	} else if len(paths) > 0 {
		q.Path = paths[0]
	}
	html, err := search(ctx, library, q)
	if err != nil {
		return err
	}
	if err := os.WriteFile(o.page, []byte(html), 0o644); err != nil {
		return err
	}
	log.Printf("Pictures in the index: %d. The page is %s", len(paths), o.page)
	return nil
}

// An audit compares the index with the folder. That no instance is running proves nothing, since
// the trigger may be waiting for a file to settle.
type audit struct {
	pictures   folder
	entries    *index.Index
	unreadable map[string]string // path → the stamp with which it was found so
}

// await gives up if the index differs while nothing happens, as after a cancelled update.
func (a audit) await(ctx context.Context, library *node.Node) error {
	const patience = time.Minute
	for lastBusy := time.Now(); ; {
		switch {
		case indexing(ctx, library.URL(), library.Token()):
			lastBusy = time.Now()
		case a.passes():
			return nil
		case time.Since(lastBusy) > patience:
			return errors.New("the index differs from the folder, and no update is coming; build a new one with another -data")
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (a audit) passes() bool {
	current, complete := 0, true
	_ = filepath.WalkDir(string(a.pictures), func(path string, file fs.DirEntry, err error) error {
		if err != nil || file.IsDir() || !pictureName.MatchString(path) || !utf8.ValidString(path) {
			return nil // the trigger reports none of these either
		}
		stamp := stampOf(path)
		if entry, err := a.entries.Get(path); err == nil && entry.Stamp == stamp {
			current++
		} else if a.unreadable[path] != stamp {
			if _, refusal := a.pictures.read(path); refusal == nil {
				complete = false
				return fs.SkipAll
			}
			a.unreadable[path] = stamp
		}
		return nil
	})
	paths, err := a.entries.Paths()
	return complete && err == nil && len(paths) == current
}
