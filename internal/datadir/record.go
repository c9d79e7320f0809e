package datadir

import (
	"fmt"
	"path"
	"runtime"
	"strings"

	"go.etcd.io/bbolt"
)

// shownFrames is how many places an error names in the place of a trace.
const shownFrames = 4

// Load is View for reading records at a start, where any error means that one is damaged.
func Load(db *bbolt.DB, what string, read func(*bbolt.Tx) error) error {
	return View(db, func(tx *bbolt.Tx) error { return Unreadable(db, what, read(tx)) })
}

// Unreadable turns the error of decoding a record, if there is one, into that of a damaged store.
func Unreadable(db *bbolt.DB, what string, err error) error {
	if err == nil {
		return nil
	}
	return damaged(db.Path(), fmt.Errorf("%s cannot be read: %w", what, err))
}

// senseless explains a panic that is under way. A record that decodes can still lack a part, or refer to
// one that is not there, and from here that looks like a bug.
func senseless(store string, cause runtime.Error) error {
	var callers [32]uintptr
	var places []string
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for more := true; more && len(places) < shownFrames; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !strings.HasPrefix(frame.Function, "runtime.") {
			places = append(places, fmt.Sprintf("%s:%d", path.Base(frame.File), frame.Line))
		}
	}
	return damaged(store, fmt.Errorf("a record makes no sense, or else Osiris has a bug to report (%w, at %s)", cause, strings.Join(places, " < ")))
}
