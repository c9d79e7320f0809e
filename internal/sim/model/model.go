// Package model makes random processes, scripts what their services answer, and says how they may end.
//
// It shares no code with the compiler or the engine, so that it can judge them. Every call that a
// generated process makes carries an Input that says where in the instance it stands and what the
// process promises about it. So an observer of calls alone can check those promises.
package model

import (
	"encoding/json"
	"strconv"
	"strings"
)

// The services that generated processes call, beside Steps.
const (
	Undo   = "undo"   // compensates, as each of Steps may too
	Census = "census" // is gathered from
	Nobody = "nobody" // has no provider
)

// Steps are the services of ordinary steps. Each needs a provider with the label tier = "gold".
var Steps = []string{"alpha", "beta", "gamma", "delta"}

// Input is the input of every call and of every instance.
type Input struct {
	Site  Site   `json:"site"`
	Undo  bool   `json:"undo,omitempty"` // it has a compensation whose `when` holds
	Pivot bool   `json:"pivot,omitempty"`
	Once  bool   `json:"once,omitempty"`  // at_most_once
	Gold  bool   `json:"gold,omitempty"`  // its `where` admits only such providers
	With  Site   `json:"with,omitempty"`  // its same_peer_as
	Risk  int    `json:"risk,omitempty"`  // of a permanent error, in thousandths
	Flaky int    `json:"flaky,omitempty"` // of transient errors first, likewise
	N     int    `json:"n,omitempty"`
	Pad   string `json:"pad,omitempty"`
}

// Site is the path to one execution of a block. Numbered elements follow each other in time; those
// that begin with "~" run side by side. A child's sites continue that of the step that calls it.
type Site string

// Before reports whether the language orders s before other.
func (s Site) Before(other Site) bool {
	start := 0 // of the first element in which they differ
	for i := 0; i < min(len(s), len(other)) && s[i] == other[i]; i++ {
		if s[i] == '/' {
			start = i + 1
		}
	}
	m, ordered := s[start:].number()
	n, _ := other[start:].number()
	return ordered && m < n
}

// number returns that of the first element, if it is a numbered one.
func (s Site) number() (int, bool) {
	first := string(s.Root())
	if first == "" || first[0] == '~' { // the common case, for which Atoi would allocate an error
		return 0, false
	}
	n, err := strconv.Atoi(first)
	return n, err == nil
}

// Root returns the site of the instance, started by a client or a start block, that s lies under.
func (s Site) Root() Site {
	root, _, _ := strings.Cut(string(s), "/")
	return Site(root)
}

// Program is a main process and those that it calls or starts.
type Program struct {
	Processes []*Process // the main one last
	Script    Script
	Signals   map[string]int // how many of each the main process may wait for
}

// Process is one generated definition.
type Process struct {
	Name    string
	Timeout int // seconds; 0 for none
	body    *sequence
}

type sequence struct {
	name   string
	when   *expression // of a case
	on     []string
	blocks []*block
	output *expression
}

// block has the fields that the reference needs. Settings holds the lines of HCL that it does not.
type block struct {
	kind     string
	name     string
	when     *expression
	value    *expression // input, value, items or state
	bodies   []*sequence
	settings []string

	service  string
	process  string
	attempts int // 0: for ever
	need     int // -1: all
	rounds   int
	max      int // 0: the default
	signal   string
	code     string
}

// Canonical returns a value as JSON with sorted keys and without the wording of error messages.
func Canonical(v any) string {
	if raw, ok := v.(json.RawMessage); ok {
		v = parse(raw)
	}
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func parse(raw json.RawMessage) (v any) {
	if len(raw) > 0 {
		if err := json.Unmarshal(raw, &v); err != nil {
			panic(err)
		}
	}
	dropMessages(v)
	return v
}

func dropMessages(v any) {
	switch v := v.(type) {
	case map[string]any:
		delete(v, "message")
		for _, member := range v {
			dropMessages(member)
		}
	case []any:
		for _, element := range v {
			dropMessages(element)
		}
	}
}

// ReadInput picks the Input out of JSON that may hold more.
func ReadInput(raw []byte) (in Input) {
	if err := json.Unmarshal(raw, &in); err != nil {
		panic(err)
	}
	return in
}
