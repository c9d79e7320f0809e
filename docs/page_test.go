package docs

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// page is a Markdown file.
type page struct {
	name   string // from the repository's root
	prose  string // all that is outside fences
	fences []fence
}

type fence struct {
	place    string // file:line
	language string
	text     string
}

// eachPage runs a parallel subtest for every page of the manual.
func eachPage(t *testing.T, test func(*testing.T, page)) {
	t.Parallel()
	names := []string{"README.md"}
	for _, pattern := range []string{"docs/*.md", "examples/*.md", "examples/*/README.md"} {
		paths, err := filepath.Glob(filepath.Join("..", pattern))
		testbed.Must(t, err)
		for _, path := range paths {
			names = append(names, filepath.ToSlash(path)[len("../"):])
		}
	}
	for _, name := range names {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, readPage(t, name))
		})
	}
}

var fenceStart = regexp.MustCompile("^( *)(`{3,}|~{3,}) *(\\S*)")

func readPage(t *testing.T, name string) page {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(testbed.Root(), name))
	testbed.Must(t, err)
	p := page{name: name}
	var indent, marker string
	for i, line := range strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n") {
		switch start := fenceStart.FindStringSubmatch(line); {
		case marker != "" && strings.TrimSpace(line) == marker:
			marker = ""
		case marker != "":
			p.fences[len(p.fences)-1].text += strings.TrimPrefix(line, indent) + "\n"
		case start != nil:
			indent, marker = start[1], start[2]
			p.fences = append(p.fences, fence{place: fmt.Sprintf("%s:%d", name, i+1), language: start[3]})
		default:
			p.prose += line + "\n"
		}
	}
	if marker != "" {
		t.Fatalf("%s: the fence is not closed", p.fences[len(p.fences)-1].place)
	}
	return p
}

// heading returns the pattern's group in the fence's first line, or "".
func (f fence) heading(pattern *regexp.Regexp) string {
	line, _, _ := strings.Cut(f.text, "\n")
	if match := pattern.FindStringSubmatch(line); match != nil {
		return match[1]
	}
	return ""
}
