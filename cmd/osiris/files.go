package main

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/service"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/trigger"
	"github.com/osiris-hdb/osiris/internal/view"
	"github.com/osiris-hdb/osiris/process"
)

func readFiles(paths []string) ([]*source.File, error) {
	files, err := source.Read(paths...)
	if err != nil {
		return nil, exitError{err, exitUsage}
	}
	return files, nil
}

// readProcesses fails unless the files hold at least one process, and all of them are sound.
func readProcesses(paths []string) ([]*source.File, []*plan.Process, error) {
	files, err := readFiles(paths)
	if err != nil {
		return nil, nil, err
	}
	processes, diags := process.Compile(files)
	if err := source.AsError(diags, files); err != nil {
		return nil, nil, err
	}
	if len(processes) == 0 {
		return nil, nil, usagef("there is no process block in %s", strings.Join(paths, ", "))
	}
	return files, processes, nil
}

// A project is every block of some files, checked.
type project struct {
	files     []*source.File
	processes []*plan.Process
	services  []*service.Service
	triggers  []*trigger.Trigger
	sources   []*data.Source
	views     []*view.Block
	warnings  hcl.Diagnostics
}

func readProject(paths []string) (project, error) {
	files, err := readFiles(paths)
	if err != nil {
		return project{}, err
	}
	processes, diags := process.Compile(files)
	services, more := service.Decode(files)
	triggers, yetMore := trigger.Decode(files)
	sources, ofSources := data.Decode(files)
	views, ofViews := view.Decode(files)
	diags = slices.Concat(diags, more, yetMore, ofSources, ofViews)
	for _, file := range files {
		_, wrong := checkSettings(file)
		diags = append(diags, wrong...)
	}
	return project{files, processes, services, triggers, sources, views, diags}, source.AsError(diags, files)
}

func (p project) showWarnings(log render.Printer) {
	if len(p.warnings) > 0 {
		log.Message(render.Cell{}, source.Render(p.warnings, p.files))
	}
}

func processNames(processes []*plan.Process) []string {
	names := make([]string, len(processes))
	for i, p := range processes {
		names[i] = p.Name
	}
	return names
}

// findProcess is for a flag that names one of the files' processes.
func findProcess(processes []*plan.Process, name string) (*plan.Process, error) {
	for _, p := range processes {
		if p.Name == name {
			return p, nil
		}
	}
	if len(processes) == 0 {
		return nil, usagef("there is no process %q: the files have no process block", name)
	}
	return nil, usagef("there is no process %q: the files have %s", name, strings.Join(processNames(processes), ", "))
}

// holding returns, as the API takes them, the files that have a block of one of some types.
func holding(files []*source.File, blockTypes ...string) []api.File {
	var held []api.File
	for _, f := range files {
		if slices.ContainsFunc(blockTypes, func(blockType string) bool { return len(f.Blocks(blockType)) > 0 }) {
			held = append(held, api.File{Name: f.Name, Dir: f.Dir, Text: string(f.Text)})
		}
	}
	return held
}
