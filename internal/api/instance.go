package api

import (
	"encoding/json"
	"time"
)

// The statuses of an instance.
const (
	Running      = "running"
	Compensating = "compensating"
	Stuck        = "stuck"
	Completed    = "completed"
	Failed       = "failed"
	Cancelled    = "cancelled"
	Terminated   = "terminated"
	Lost         = "lost"
)

// Final reports whether a status never changes again.
func Final(status string) bool {
	return status != Running && status != Compensating && status != Stuck
}

// Instance is one run of a process.
type Instance struct {
	ID       string          `json:"id"`
	Process  string          `json:"process"`
	Version  int             `json:"version"` // 0 if it runs ad hoc
	Status   string          `json:"status"`
	Key      string          `json:"key,omitempty"`
	Parent   string          `json:"parent,omitempty"`
	Trigger  string          `json:"trigger,omitempty"`
	Event    json.RawMessage `json:"event,omitempty"` // until it has started the instance
	Input    json.RawMessage `json:"input"`
	Output   json.RawMessage `json:"output"`
	Error    *Failure        `json:"error"`
	Home     string          `json:"home"`
	Started  time.Time       `json:"started"`
	Finished time.Time       `json:"finished,omitzero"`
	Restarts int             `json:"restarts,omitzero"` // how often it gave way in a deadlock

	Holds     []Hold `json:"holds,omitzero"`
	MoreHolds int    `json:"more_holds,omitzero"`
	Partial   bool   `json:"partial,omitzero"` // the backbone did not say what it holds

	Waiting     []Waiting `json:"waiting,omitzero"`
	Steps       []Step    `json:"steps,omitzero"`
	Unreachable []string  `json:"unreachable,omitzero"` // peers whose steps may be missing
}

// Failure is why a call or an instance failed.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
	Step    string `json:"step,omitempty"`
}

// Waiting is one thing that an instance waits for.
type Waiting struct {
	Step   string `json:"step"`
	Reason string `json:"reason"`
	// Lock is the name that is not free for it, with the other holders and the waiters that are ahead.
	Lock *Lock `json:"lock,omitempty"`
}

// Step is one attempt at a service, or one call of a child process.
type Step struct {
	Name string `json:"name"`
	// Path names the blocks around it, outermost first: "pay/card" for a branch, case or option,
	// "items[3]" for an item or a round.
	Path     []string        `json:"path,omitempty"`
	Action   string          `json:"action"` // do or undo
	Service  string          `json:"service"`
	Child    string          `json:"child,omitempty"` // the child's id; Service is then its process
	Peer     string          `json:"peer"`
	Key      string          `json:"key"`
	Attempt  int             `json:"attempt"`
	Restarts int             `json:"restarts,omitzero"` // of the instance, before this step
	Status   string          `json:"status"`            // running, completed, failed, unknown or interrupted
	Started  time.Time       `json:"started"`
	Finished time.Time       `json:"finished,omitzero"`
	Input    json.RawMessage `json:"input"`
	Output   json.RawMessage `json:"output"`
	Error    *Failure        `json:"error"`
}

// Instances is one page of a listing.
type Instances struct {
	Instances   []Instance `json:"instances"`
	Next        string     `json:"next"`
	Unreachable []string   `json:"unreachable"`
}

// Receipt answers a signal, cancel or retry.
type Receipt struct {
	ID      string `json:"id"`
	Changed bool   `json:"changed"`
	Message string `json:"message"`
}
