// Package docs holds the manual, and tests that hold it to the product. They check every fence of
// README.md, docs/*.md and examples/*/README.md by its language:
//
//   - hcl is a whole file that passes "osiris validate", "osiris fmt --check" and, if it has test
//     blocks, "osiris test". A first line such as "# greet.hcl" gives it to the page's commands.
//   - sh is run; see TestCommands.
//   - go is an excerpt of a Go file in the repository, which is compiled and tested there.
//   - json is well formed.
//   - text and mermaid are output and diagrams. Any other language is refused.
package docs

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var (
	fileHeading = regexp.MustCompile(`^# ([\w./-]+\.hcl)\b`)
	testBlock   = regexp.MustCompile(`(?m)^test "`)
)

func TestFences(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		var lastProcess string
		for _, f := range p.fences {
			switch f.language {
			case "hcl":
				checkHCL(t, f, &lastProcess)
			case "go":
				checkExcerpt(t, f)
			case "json":
				if !json.Valid([]byte(f.text)) {
					t.Errorf("%s: not JSON", f.place)
				}
			case "sh", "text", "mermaid":
			default:
				t.Errorf("%s: no test checks a fence of the language %q", f.place, f.language)
			}
		}
	})
}

var processBlock = regexp.MustCompile(`(?m)^process "`)

// checkHCL checks a file. One that has tests and no process is read with the page's last process.
func checkHCL(t *testing.T, f fence, lastProcess *string) {
	dir := t.TempDir()
	save(t, filepath.Join(dir, filepath.Base(cmp.Or(f.heading(fileHeading), "fence.hcl"))), f.text)
	commands := [][]string{{"validate", dir}, {"fmt", "--check", dir}}
	hasTests := testBlock.MatchString(f.text)
	if processBlock.MatchString(f.text) {
		*lastProcess = f.text
	} else if hasTests {
		save(t, filepath.Join(dir, "earlier-fence.hcl"), *lastProcess)
	}
	if hasTests {
		commands = append(commands, []string{"test", dir})
	}
	for _, args := range commands {
		if output, err := exec.Command(testbed.Binary(t), args...).CombinedOutput(); err != nil {
			t.Errorf("%s: osiris %s: %v\n%s", f.place, args[0], err, output)
		}
	}
}

// checkExcerpt looks for the fence's text in the Go files, whatever the indentation.
func checkExcerpt(t *testing.T, f fence) {
	words := func(text string) string { return strings.Join(strings.Fields(text), " ") }
	found := false
	walkRepository(t, func(name string, read func() string) {
		found = found || strings.HasSuffix(name, ".go") && strings.Contains(words(read()), words(f.text))
	})
	if !found {
		t.Errorf("%s: no Go file has this text; quote it from an Example", f.place)
	}
}

// walkRepository visits what a clone holds: not hidden folders, nor a built program or release.
func walkRepository(t *testing.T, visit func(name string, read func() string)) {
	root := os.DirFS(testbed.Root())
	testbed.Must(t, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && (name == "dist" || name != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case entry.Type().IsRegular() && name != "osiris":
			visit(name, func() string {
				text, err := fs.ReadFile(root, name)
				testbed.Must(t, err)
				return string(text)
			})
		}
		return err
	}))
}

func save(t *testing.T, path, text string) {
	t.Helper()
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(t, os.WriteFile(path, []byte(text), 0o700))
}
