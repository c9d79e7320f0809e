package trigger

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"golang.org/x/text/unicode/norm"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/source"
)

const defaultSettle = time.Second

// files observes the files in a folder and its subfolders. Its position has the stamp of each file as
// last reported, by absolute path.
type files struct {
	dir     setting
	pattern pattern
	settle  time.Duration
}

func (d *decoder) files(body *hclsyntax.Body) Source {
	d.report(source.Schema{Required: []string{"dir"}, Optional: []string{"pattern", "settle"}}.Check(body, "a files block"))
	f := &files{dir: d.peerSetting(body, "dir"), settle: defaultSettle}
	d.setting(body, "pattern", func(text string) (err error) {
		f.pattern, err = parsePattern(text)
		return err
	})
	d.setting(body, "settle", func(text string) (err error) {
		f.settle, err = expr.ParseDuration(text)
		return err
	})
	return f
}

func (f *files) root() (string, error) {
	dir, err := f.dir.get()
	if err != nil {
		return "", err
	}
	return filepath.Abs(source.Resolve(f.dir.dir, dir))
}

// Check lets a missing folder pass, since it may be on a disk that comes and goes.
func (f *files) Check() (string, error) {
	root, err := f.root()
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return "", f.dir.errorf("%q is not a folder; give its folder as dir, and its name as pattern", root)
	}
	if _, err := isEmpty(root); err != nil {
		return unreadable(root, err).Error() + "; it is watched as soon as it can be read", nil
	}
	return "", nil
}

func (f *files) Run(ctx context.Context, feed Feed) error {
	root, err := f.root()
	if err != nil {
		return err
	}
	feed.Describe("waiting for " + root)
	if _, err := isEmpty(root); err != nil {
		return unreadable(root, err)
	}
	w := newWatch(f, root, feed)
	defer w.notifier.close()
	if err := w.load(); err != nil {
		return err
	}
	return w.run(ctx)
}

func isEmpty(dir string) (bool, error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() { // opening a pipe would block
		return false, errors.New("it is not a folder")
	}
	folder, err := os.Open(dir)
	if err != nil {
		return false, err
	}
	defer folder.Close()
	if _, err = folder.Readdirnames(1); errors.Is(err, io.EOF) {
		return true, nil
	}
	return false, err
}

func unreadable(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %q: %w", path, err)
}

// pattern selects files. The zero value selects all.
type pattern struct {
	glob     string
	anchored bool // it is matched against the path below the folder, not against the name
}

func parsePattern(text string) (pattern, error) {
	p := pattern{glob: fold(strings.TrimPrefix(text, "./")), anchored: strings.Contains(text, "/")}
	switch parts := strings.Split(p.glob, "/"); {
	case !doublestar.ValidatePattern(p.glob):
		return p, errors.New(`it is not a glob such as "*.csv" or "scans/**/*.{png,jpg}"; is a bracket or a brace left open?`)
	case slices.Contains(parts, "") || slices.Contains(parts, ".."):
		return p, errors.New(`it must match files below dir, as "*.csv" and "scans/**" do`)
	}
	return p, nil
}

// matches takes a path relative to the folder.
func (p pattern) matches(path string) bool {
	if p.glob == "" {
		return true
	}
	if !p.anchored {
		path = filepath.Base(path)
	}
	return doublestar.MatchUnvalidated(p.glob, fold(filepath.ToSlash(path)))
}

// fold hides what systems and cameras differ in: letter case, and how accents are encoded.
func fold(name string) string { return strings.ToLower(norm.NFC.String(name)) }
