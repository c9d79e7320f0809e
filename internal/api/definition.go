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
	Process  string    `json:"process" doc:"Its name."`
	Current  int       `json:"current" doc:"The version that a start runs, or 0 if it was undeployed."`
	Versions []Version `json:"versions" doc:"Newest first."`
	Partial  bool      `json:"partial,omitempty" doc:"True if the backbone did not answer, so that this is only what this peer holds."`
}

// Version is one deploy that changed a process.
type Version struct {
	Version  int       `json:"version" doc:"From 1."`
	Hash     string    `json:"hash" doc:"Identifies the definition."`
	Deployed time.Time `json:"deployed" doc:"When it was deployed."`
}

// Definition is one version of a process in full. One that is not deployed has version 0.
type Definition struct {
	Process
	Source string `json:"source" doc:"The process block alone, as it was first deployed or run."`
	File   string `json:"file" doc:"The name of the file that it stood in."`
	Line   int    `json:"line" doc:"Where it began in that file, from 1."`
	Graph  Graph  `json:"graph" doc:"Its shape."`
}

// Graph is the shape of a process. Its expressions are cut short, since they are only to be shown.
type Graph struct {
	Name    string       `json:"name" doc:"The process's name."`
	Details []string     `json:"details,omitempty" doc:"What else matters of it, as lines for people."`
	Blocks  []GraphBlock `json:"blocks" doc:"In the order in which they run."`
	Range   Range        `json:"range,omitzero" doc:"Where the process is written."`
}

// GraphBlock is one named block of a process.
type GraphBlock struct {
	Kind       string           `json:"kind" doc:"Its keyword, such as step or parallel."`
	Name       string           `json:"name" doc:"Unique in the process."`
	Service    string           `json:"service,omitempty" doc:"The service that it calls."`
	Process    string           `json:"process,omitempty" doc:"The process that it calls or starts."`
	Pivot      bool             `json:"pivot,omitempty" doc:"True if it cannot be undone."`
	When       string           `json:"when,omitempty" doc:"The beginning of its condition."`
	Need       string           `json:"need,omitempty" doc:"The beginning of the expression for how many must succeed."`
	Details    []string         `json:"details,omitempty" doc:"What else matters of it, as lines for people."`
	Compensate *GraphCompensate `json:"compensate,omitempty" doc:"How it is undone."`
	Bodies     []GraphBody      `json:"bodies,omitempty" doc:"Its branches, cases or options, or the one body of an each or a loop."`
	Range      Range            `json:"range,omitzero" doc:"Where it is written."`
}

// GraphCompensate is how a step is undone.
type GraphCompensate struct {
	Service string `json:"service" doc:"The service that undoes the step."`
	When    string `json:"when,omitempty" doc:"The beginning of its condition."`
}

// GraphBody is a branch, case or option, or the nameless body of an each or a loop.
type GraphBody struct {
	Name   string       `json:"name,omitempty" doc:"Of a branch, case or option."`
	When   string       `json:"when,omitempty" doc:"The beginning of a case's condition."`
	On     []string     `json:"on,omitempty" doc:"The error codes that an option takes. Absent: any."`
	Blocks []GraphBlock `json:"blocks" doc:"In the order in which they run."`
	Range  Range        `json:"range,omitzero" doc:"Where it is written."`
}

// Range is a piece of text, from Start up to but not including End.
type Range struct {
	Start Position `json:"start" doc:"Its first character."`
	End   Position `json:"end" doc:"Just past its last."`
}

// Position is a place in a text.
type Position struct {
	Line   int `json:"line" doc:"From 1."`
	Column int `json:"column" doc:"From 1, in code points. A byte-order mark does not count."`
}

// Validation is what a peer makes of a file.
type Validation struct {
	Valid        bool         `json:"valid" doc:"True if it has no errors, though it may have warnings."`
	Problems     []Diagnostic `json:"problems" doc:"In file order; 200 at most."`
	MoreProblems int          `json:"more_problems,omitempty" doc:"How many are left out."`
	Processes    []Definition `json:"processes" doc:"Those that have no error. The ranges of their graphs are in the whole file."`
	Formatted    string       `json:"formatted,omitempty" doc:"The file in the standard layout. Absent if it cannot be parsed."`
}

// Diagnostic is an error or a warning about a piece of a file.
type Diagnostic struct {
	Severity string `json:"severity" enum:"error,warning" doc:"Only an error stops a deploy."`
	Summary  string `json:"summary" doc:"What is wrong, in a few words."`
	Detail   string `json:"detail" doc:"The cause and the remedy; may be empty."`
	Range    Range  `json:"range" doc:"The piece of the file that it is about."`
}

type fileBody struct {
	File *File `json:"file" doc:"The file to check."`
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

func (s *server) definitionRoutes() []route {
	name := textParam("name", "The process.")
	return []route{{
		line: "GET /v1/processes/{name}/versions", id: "listVersions", needs: viewer, handle: s.versions,
		summary: "List the versions of a process",
		params:  []param{name},
		answer:  Versions{}, answers: "All that were deployed, also after an undeploy.",
		refusals: when{CodeNotFound: "No such process was ever deployed."},
	}, {
		line: "GET /v1/processes/{name}/versions/{version}", id: "getVersion", needs: viewer, handle: s.definition,
		summary: "Get one version of a process",
		params:  []param{name, countParam("version", "Its number.")},
		answer:  Definition{}, answers: "Its source, inputs and graph. The graph's ranges are in `source`.",
		refusals: when{CodeNotFound: "There is no such process or version."},
	}, {
		line: "GET /v1/instances/{id}/definition", id: "getInstanceDefinition", needs: viewer, handle: s.definitionOf,
		summary: "Get the definition that an instance runs on",
		params:  []param{idParam},
		answer:  Definition{}, answers: "Its source, inputs and graph, also if it is not deployed.",
		refusals: when{CodeNotFound: noInstance + " Or it has not begun, or its undeployed definition is no longer kept."},
	}, {
		line: "POST /v1/validate", id: "validateFile", needs: viewer, handle: s.validate,
		summary: "Check an HCL file",
		about:   "Checks its processes, services, triggers, sources and views, and adds the warnings of a deploy. It changes nothing, and reads no file or variable of the peer.",
		body:    fileBody{}, answer: Validation{}, answers: "What the peer makes of it, with or without errors.",
	}}
}

func (s *server) versions(r *request) (any, error) {
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Versions(r.Context(), r.PathValue("name")))
}

func (s *server) definition(r *request) (any, error) {
	version, err := strconv.Atoi(r.PathValue("version"))
	if err != nil || version < 1 {
		r.fail(Errorf(CodeInvalid, "a version is a whole number from 1, not %.64q", r.PathValue("version")))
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
