package source

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

const (
	maxRendered = 200  // problems shown as text
	maxContext  = 100  // bytes of a source line shown on either side of where a problem begins
	maxDetail   = 2000 // bytes of a message, which may quote the file
)

// Error is everything that is wrong with some files.
type Error struct {
	Diagnostics hcl.Diagnostics
	Files       []*File
}

func (e *Error) Error() string { return Render(e.Diagnostics, e.Files) }

// AsError returns an *Error, or nil if there are only warnings.
func AsError(diags hcl.Diagnostics, files []*File) error {
	if !diags.HasErrors() {
		return nil
	}
	return &Error{Diagnostics: diags, Files: files}
}

// Errorf returns an error at a place in a file.
func Errorf(at hcl.Range, summary, detail string, args ...any) *hcl.Diagnostic {
	return &hcl.Diagnostic{Severity: hcl.DiagError, Summary: summary, Detail: fmt.Sprintf(detail, args...), Subject: &at}
}

// Warnf returns a warning at a place in a file.
func Warnf(at hcl.Range, summary, detail string, args ...any) *hcl.Diagnostic {
	warning := Errorf(at, summary, detail, args...)
	warning.Severity = hcl.DiagWarning
	return warning
}

// Problem is a diagnostic as JSON shows it.
type Problem struct {
	Severity string `json:"severity"` // "error" or "warning"
	Summary  string `json:"summary"`
	Detail   string `json:"detail,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	Column   int    `json:"column,omitempty"`
	Source   string `json:"source,omitempty"` // the line, clipped if it is long

	At     hcl.Range `json:"-"`
	marker string
}

// Problems lists diagnostics in file order. The result is never nil.
func Problems(diags hcl.Diagnostics, files []*File) []Problem {
	order, texts := map[string]int{}, map[string][]byte{}
	for i, f := range files {
		order[f.Name], texts[f.Name] = i+1, f.Text
	}
	problems := make([]Problem, 0, len(diags))
	for _, d := range diags {
		p := Problem{Severity: "error", Summary: clip(d.Summary), Detail: clip(d.Detail)}
		if d.Severity == hcl.DiagWarning {
			p.Severity = "warning"
		}
		if at := d.Subject; at != nil {
			p.At, p.File, p.Line, p.Column = *at, at.Filename, at.Start.Line, at.Start.Column
			p.Source, p.marker = excerpt(texts[at.Filename], *at)
		}
		problems = append(problems, p)
	}
	slices.SortStableFunc(problems, func(a, b Problem) int {
		return cmp.Or(order[a.File]-order[b.File], a.Line-b.Line, a.Column-b.Column)
	})
	return slices.Compact(problems)
}

// Render shows diagnostics in file order, each with its source line. There is no final newline.
func Render(diags hcl.Diagnostics, files []*File) string {
	problems := Problems(diags, files)
	if len(problems) > maxRendered && diags.HasErrors() { // warnings must not crowd out the errors
		problems = slices.DeleteFunc(problems, func(p Problem) bool { return p.Severity == "warning" })
	}
	var parts []string
	for i, p := range problems {
		if i == maxRendered {
			parts = append(parts, fmt.Sprintf("... and %d more.", len(problems)-i))
			break
		}
		parts = append(parts, p.render())
	}
	return strings.Join(parts, "\n\n")
}

func (p Problem) render() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s%s: %s", strings.ToUpper(p.Severity[:1]), p.Severity[1:], printable(p.Summary))
	if p.File != "" {
		fmt.Fprintf(&out, "\n\n  on %s:%d", printable(p.File), p.Line)
	}
	if p.Source != "" {
		fmt.Fprintf(&out, "\n  %4d | %s\n  %*s | %s", p.Line, printable(p.Source), max(4, len(fmt.Sprint(p.Line))), "", p.marker)
	}
	if p.Detail != "" {
		out.WriteString("\n")
		for line := range strings.SplitSeq(p.Detail, "\n") {
			out.WriteString("\n" + printable(line))
		}
	}
	return out.String()
}

var dsnPattern = regexp.MustCompile(`(?i)^\s*dsn\b|\b(postgres|postgresql|mysql|mariadb)://|@(tcp|unix)\(|\bpassword=`)

// mayHoldPassword reports whether the line at an offset seems to say where a database is.
func mayHoldPassword(text []byte, at int) bool {
	before, after := text[max(at-maxDetail, 0):at], text[at:min(at+maxDetail, len(text))]
	after, _, _ = bytes.Cut(after, []byte("\n"))
	return dsnPattern.Match(slices.Concat(before[bytes.LastIndexByte(before, '\n')+1:], after))
}

// excerpt returns the line on which a range begins, and a marker to print under it, unless it may hold a password.
func excerpt(text []byte, at hcl.Range) (line, marker string) {
	start := min(max(at.Start.Byte, 0), len(text))
	if mayHoldPassword(text, start) {
		return "", ""
	}
	from, to := max(start-maxContext, 0), min(start+maxContext, len(text))
	before, after := string(text[from:start]), string(text[start:to])
	if i := bytes.LastIndexByte(text[from:start], '\n'); i >= 0 {
		before = before[i+1:]
	} else if from > 0 {
		before = "..." + before
	}
	after, _, whole := strings.Cut(after, "\n")
	marked := after[:min(max(at.End.Byte-start, 0), len(after))]
	if !whole && to < len(text) {
		after += "..."
	}
	before = strings.ToValidUTF8(before, "?")
	indent := strings.Map(func(r rune) rune {
		if r == '\t' {
			return r
		}
		return ' '
	}, before)
	return before + strings.ToValidUTF8(after, "?"), indent + strings.Repeat("^", max(utf8.RuneCountInString(marked), 1))
}

func clip(s string) string {
	if len(s) <= maxDetail {
		return s
	}
	return strings.ToValidUTF8(s[:maxDetail/2]+"..."+s[len(s)-maxDetail/2:], "")
}

// printable keeps a file's text from steering the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return utf8.RuneError
		}
		return r
	}, s)
}
