package main

import (
	"cmp"
	"io"
	"maps"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/mattn/go-isatty"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

func isTerminal(file *os.File) bool { return isatty.IsTerminal(file.Fd()) }

// takesControls reports whether a file understands codes for colour and the cursor. Of Windows' consoles, only its Terminal is sure to.
func takesControls(file *os.File) bool {
	return isTerminal(file) && os.Getenv("TERM") != "dumb" && (runtime.GOOS != "windows" || os.Getenv("WT_SESSION") != "")
}

func printer(file *os.File) render.Printer {
	return render.Printer{Out: file, Coloured: takesControls(file) && os.Getenv("NO_COLOR") == ""}
}

// checkedWriter remembers a failed write, so that a result lost to a full disk is no success.
type checkedWriter struct {
	to  io.Writer
	err error
}

func (w *checkedWriter) Write(text []byte) (int, error) {
	n, err := w.to.Write(text)
	w.err = cmp.Or(w.err, err)
	return n, err
}

// show prints a result: as JSON if that was asked for, else by calling text.
func (a *app) show(result any, text func()) error {
	if a.json {
		return a.printJSON(result)
	}
	text()
	return nil
}

// printJSON writes one line to a pipe, with users' values byte for byte, and indents for a terminal.
func (a *app) printJSON(result any) error {
	line, err := api.Encode(result)
	if err != nil {
		return err
	}
	a.answered = true
	text := string(line)
	if isTerminal(os.Stdout) {
		text = render.ReadableJSON(line)
	}
	_, err = io.WriteString(a.out.Out, text)
	return err
}

// table prints rows, or says on stderr that there are none.
func (a *app) table(none string, header []string, rows []render.Row) {
	if len(rows) == 0 {
		a.log.Linef("%s", none)
		return
	}
	a.out.Table(header, rows)
}

func (a *app) warnIfPartial(partial bool) {
	if partial {
		a.log.Warnf("the backbone did not answer: this is only what this peer holds")
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case runtime.GOOS == "windows":
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// suggest writes a command that reaches the same peer as this one.
func (a *app) suggest(words ...string) string {
	if a.addrFlag != "" {
		words = append(words, "--addr", a.addrFlag)
	} else if a.dataFlag != "" {
		words = append(words, "--data", a.dataFlag)
	}
	if a.configFlag != "" {
		words = append(words, "--config", a.configFlag)
	}
	if a.caFlag != "" {
		words = append(words, "--ca", a.caFlag)
	}
	line := "osiris"
	for _, word := range words {
		line += " " + shellWord(word)
	}
	return line
}
