package api

import (
	"context"
	"net/http"
	"strconv"
	"time"
)

// Definitions is what a peer tells of the text and shape of processes.
type Definitions interface {
	Versions(ctx context.Context, process string) (Versions, error)
	Definition(ctx context.Context, process string, version int) (Definition, error)
	// DefinitionOf returns the definition that an instance runs on.
	DefinitionOf(ctx context.Context, id string) (Definition, error)
	// Validate changes nothing. What is wrong with the file is in the answer, and no error.
	Validate(ctx context.Context, file File) (Validation, error)
}

// Versions is the history of a process, newest first.
type Versions struct {
	Process  string    `json:"process"`
	Current  int       `json:"current"` // 0 if it was undeployed
	Versions []Version `json:"versions"`
	Partial  bool      `json:"partial,omitempty"` // the backbone did not answer: only what this peer holds
}

// Version is one deploy that changed a process.
type Version struct {
	Version  int       `json:"version"`
	Hash     string    `json:"hash"`
	Deployed time.Time `json:"deployed"`
}

// Definition is one version of a process in full. One that is not deployed has version 0.
type Definition struct {
	Process
	Source string `json:"source"` // the process block alone
	File   string `json:"file"`   // the name of the file that it stood in
	Line   int    `json:"line"`   // where it began there
	Graph  Graph  `json:"graph"`
}

// Graph is the shape of a process. Its expressions are cut short, since they are only to be shown.
type Graph struct {
	Name    string       `json:"name"`
	Details []string     `json:"details,omitempty"`
	Blocks  []GraphBlock `json:"blocks"`
	Range   Range        `json:"range,omitzero"`
}

// GraphBlock is one named block of a process.
type GraphBlock struct {
	Kind       string           `json:"kind"`
	Name       string           `json:"name"`
	Service    string           `json:"service,omitempty"`
	Process    string           `json:"process,omitempty"`
	Pivot      bool             `json:"pivot,omitempty"`
	When       string           `json:"when,omitempty"`
	Need       string           `json:"need,omitempty"`
	Details    []string         `json:"details,omitempty"` // what else matters of it, in words
	Compensate *GraphCompensate `json:"compensate,omitempty"`
	Bodies     []GraphBody      `json:"bodies,omitempty"`
	Range      Range            `json:"range,omitzero"`
}

// GraphCompensate is how a step is undone.
type GraphCompensate struct {
	Service string `json:"service"`
	When    string `json:"when,omitempty"`
}

// GraphBody is a branch, case or option, or the nameless body of an each or a loop.
type GraphBody struct {
	Name   string       `json:"name,omitempty"`
	When   string       `json:"when,omitempty"`
	On     []string     `json:"on,omitempty"`
	Blocks []GraphBlock `json:"blocks"`
	Range  Range        `json:"range,omitzero"`
}

// Range is a piece of text, from Start up to but not including End.
type Range struct {
	Start Position `json:"start"`
	End   Position `json:"end"`
}

// Position counts lines, and the code points of a line, from 1. A byte-order mark does not count.
type Position struct {
	Line   int `json:"line"`
	Column int `json:"column"`
}

// Validation is what a peer makes of a file.
type Validation struct {
	Valid        bool         `json:"valid"` // it has no errors, though it may have warnings
	Problems     []Diagnostic `json:"problems"`
	MoreProblems int          `json:"more_problems,omitempty"`
	Processes    []Definition `json:"processes"`           // those with no error; their ranges are in the file
	Formatted    string       `json:"formatted,omitempty"` // absent if the file cannot be parsed
}

// Diagnostic is an error or a warning about a piece of a file.
type Diagnostic struct {
	Severity string `json:"severity"` // error or warning
	Summary  string `json:"summary"`
	Detail   string `json:"detail"`
	Range    Range  `json:"range"`
}

type fileBody struct {
	File *File `json:"file"`
}

func (v Versions) filled() Versions {
	v.Versions = list(v.Versions)
	return v
}

func (d Definition) filled() Definition {
	d.Process, d.Graph.Blocks = d.Process.filled(), list(d.Graph.Blocks)
	return d
}

func (v Validation) filled() Validation {
	v.Problems, v.Processes = list(v.Problems), fillEach(v.Processes)
	return v
}

func (s *server) versions(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Versions(r.Context(), r.PathValue("name")))
}

func (s *server) definition(r *request) (any, error) {
	version, err := strconv.Atoi(r.PathValue("n"))
	if err != nil || version < 1 {
		r.fail(Errorf(CodeInvalid, "a version is a whole number from 1, not %.64q", r.PathValue("n")))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Definition(r.Context(), r.PathValue("name"), version))
}

func (s *server) definitionOf(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.DefinitionOf(r.Context(), r.PathValue("id")))
}

func (s *server) validate(r *request) (any, error) {
	var body fileBody
	r.decode(&body)
	if body.File == nil {
		r.fail(Errorf(CodeInvalid, `no file: send {"file": {"name": …, "text": …}}`))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Validate(r.Context(), *body.File))
}

// Versions lists the versions of a process.
func (c *Client) Versions(ctx context.Context, process string) (Versions, error) {
	return ask[Versions](ctx, c, answerTime, http.MethodGet, "/v1/processes/"+segment(process)+"/versions", nil)
}

// Definition returns one version of a process.
func (c *Client) Definition(ctx context.Context, process string, version int) (Definition, error) {
	return ask[Definition](ctx, c, answerTime, http.MethodGet, "/v1/processes/"+segment(process)+"/versions/"+strconv.Itoa(version), nil)
}

// DefinitionOf returns the definition that an instance runs on.
func (c *Client) DefinitionOf(ctx context.Context, id string) (Definition, error) {
	return ask[Definition](ctx, c, answerTime, http.MethodGet, "/v1/instances/"+segment(id)+"/definition", nil)
}

// Validate checks a file, and changes nothing.
func (c *Client) Validate(ctx context.Context, file File) (Validation, error) {
	return ask[Validation](ctx, c, answerTime, http.MethodPost, "/v1/validate", fileBody{&file})
}
