// Package examples holds folders to try Osiris with, and tests that run each through the program.
package examples

import (
	"embed"
	"io/fs"
)

//go:embed archive/*.hcl archive/.gitignore
var archive embed.FS

// Starter returns the files that "osiris init" writes. None needs to be executable.
func Starter() fs.FS {
	files, _ := fs.Sub(archive, "archive") // fails only for a malformed name
	return files
}
