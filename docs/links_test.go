package docs

import (
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

var (
	codeSpan    = regexp.MustCompile("`[^`]*`")
	link        = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: +)([^)\s]+)`)
	title       = regexp.MustCompile(`(?m)^#+ +(.+)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func TestLinks(t *testing.T) {
	eachPage(t, func(t *testing.T, p page) {
		for _, match := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(p.prose, ""), -1) {
			target, err := url.Parse(match[1])
			testbed.Must(t, err)
			if target.IsAbs() {
				continue
			}
			name := p.name
			if target.Path != "" {
				name = path.Join(path.Dir(p.name), target.Path)
			}
			if _, err := os.Stat(filepath.Join(testbed.Root(), name)); err != nil {
				t.Errorf("%s links to %s: %v", p.name, target, err)
			} else if target.Fragment != "" && !anchors(readPage(t, name))[target.Fragment] {
				t.Errorf("%s links to %s, but %s has no such heading", p.name, target, name)
			}
		}
	})
}

// anchors names a page's headings as GitHub does.
func anchors(p page) map[string]bool {
	found := map[string]bool{}
	for _, match := range title.FindAllStringSubmatch(p.prose, -1) {
		base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		anchor := base
		for n := 1; found[anchor]; n++ {
			anchor = fmt.Sprintf("%s-%d", base, n)
		}
		found[anchor] = true
	}
	return found
}
