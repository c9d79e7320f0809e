// Package trial runs test blocks: a process on the real engine, with mocked services, in virtual
// time. It does no I/O, and the same test always takes the same course.
//
// Decode reads the blocks, Test.Run judges one, and Test.Explore repeats its run with faults.
package trial

import (
	"encoding/json"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// homePeer starts the instance, and provides the mocks that name no peer.
const homePeer = "a"

// Test is one checked test block.
type Test struct {
	Name string

	at        hcl.Range
	process   *plan.Process
	reachable map[string]*plan.Process // the process, and all that it calls or starts
	services  []string                 // that those call
	steps     []string                 // that call a service
	input     json.RawMessage
	mocks     []*mock
	events    []*event
	expect    expectation
	asserts   []assertion
	bounds    bounds
}

// mock is one provider of one service.
type mock struct {
	at          hcl.Range
	service     string
	peer        string
	labels      map[string]string
	cost        float64
	unavailable bool
	replies     []*reply
}

// reply is one way in which a mock answers.
type reply struct {
	when, output, message, duration *expr.Expr

	times              int // 0: without end
	code               string
	transient, unknown bool
}

// event is a signal, a cancel or a retry. At most one of its moments is set; with none, a retry
// comes when the instance is stuck and the others come first of all.
type event struct {
	at   hcl.Range
	kind string

	time          *time.Duration
	after, during string

	name        string
	payload     json.RawMessage // a signal's input, or the output of what is skipped
	force, skip bool
}

// pattern holds the fields that an object must have.
type pattern map[string]json.RawMessage

// expectation is an expect block. What is not set is not checked, but for the status.
type expectation struct {
	status string // empty only if an error is expected, in any status
	output json.RawMessage
	error  pattern
	calls  []pattern
}

type assertion struct {
	at                 hcl.Range
	condition, message *expr.Expr
}
