// Package page shows a search's result as HTML that needs no other file.
package page

import (
	_ "embed"
	"encoding/base64"
	"errors"
	"html/template"
	"path"
	"strings"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/index"
)

const sheetSize = 24

//go:embed page.html
var source string

var layout = template.Must(template.New("page").Funcs(template.FuncMap{
	"base":    path.Base,
	"percent": func(distance float64) int { return int(100 * min(distance, 1)) },
	"inline": func(jpeg []byte) template.URL {
		return template.URL("data:image/jpeg;base64," + base64.StdEncoding.EncodeToString(jpeg))
	},
}).Parse(source))

// Request says what a page shows.
type Request struct {
	Path    string        `json:"path"` // the picture that was searched for, if any
	Nearest []index.Match `json:"nearest"`
	Sheet   int           `json:"sheet"` // which selection of the whole index, from 0
	Links   bool          `json:"links"` // whether a server will answer clicks
}

type view struct {
	Request
	Query         *index.Entry
	Results       []result
	Selection     []index.Entry
	Total, Sheets int
}

type result struct {
	index.Match
	Picture index.Entry
}

func (v view) NextSheet() int { return v.Sheet + 1 }

// Render leaves out any picture that has gone from the index since the search.
func Render(pictures *index.Index, request Request) (string, error) {
	paths, err := pictures.Paths()
	if err != nil {
		return "", err
	}
	find := func(path string) (index.Entry, bool) {
		entry, failure := pictures.Get(path)
		if !errors.Is(failure, index.ErrNotIndexed) {
			err = errors.Join(err, failure)
		}
		return entry, failure == nil
	}
	v := view{Request: request, Total: len(paths), Sheets: max(1, (len(paths)+sheetSize-1)/sheetSize)}
	v.Sheet = max(v.Sheet, 0) % v.Sheets
	if entry, found := find(request.Path); found {
		v.Query = &entry
	}
	for _, match := range request.Nearest {
		if entry, found := find(match.Path); found {
			v.Results = append(v.Results, result{match, entry})
		}
	}
	// Striding makes each sheet a cross-section of the folders, and the sheets together show everything.
	for i := v.Sheet; i < len(paths); i += v.Sheets {
		if entry, found := find(paths[i]); found {
			v.Selection = append(v.Selection, entry)
		}
	}
	if err != nil {
		return "", err
	}
	var html strings.Builder
	err = layout.Execute(&html, v)
	return html.String(), err
}
