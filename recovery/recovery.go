// Package recovery checks and compacts what a peer resumes from after a crash: its data folder.
//
// The peer must be stopped. Package node makes backups, restores them and recovers a lost quorum.
package recovery

import "github.com/osiris-hdb/osiris/internal/datadir"

// File describes one file of a data folder, in bytes.
type File struct {
	Name string
	Size int64
	Used int64 // by keys and values, which is about what a compaction would leave
}

// Check reads all of a folder's store, log and newest snapshot, and changes nothing. An error names
// the first fault and its remedy.
func Check(dir string) ([]File, error) {
	reports, err := datadir.CheckFolder(dir)
	var files []File
	for _, report := range reports {
		files = append(files, File{Name: report.Name, Size: report.Size, Used: report.Used})
	}
	return files, err
}

// Compacted gives a file's size before and after a compaction, in bytes.
type Compacted struct {
	Name          string
	Before, After int64
}

// Compact rewrites a folder's store and log without their free pages. A crash leaves the old file or the new.
func Compact(dir string) ([]Compacted, error) {
	done, err := datadir.Compact(dir)
	var files []Compacted
	for _, file := range done {
		files = append(files, Compacted(file))
	}
	return files, err
}
