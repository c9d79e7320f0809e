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
	ID       string          `json:"id" doc:"Ids sort by age."`
	Process  string          `json:"process" doc:"What it runs."`
	Version  int             `json:"version" doc:"Of its process, or 0 if that is not deployed."`
	Status   string          `json:"status" enum:"running,compensating,stuck,completed,failed,cancelled,terminated,lost" doc:"All but running, compensating and stuck are final."`
	Key      string          `json:"key,omitempty" doc:"The key that it was started with."`
	Parent   string          `json:"parent,omitempty" doc:"The instance that called it."`
	Trigger  string          `json:"trigger,omitempty" doc:"The trigger that made it."`
	Event    json.RawMessage `json:"event,omitempty" doc:"The trigger's event, until that has started the instance."`
	Input    json.RawMessage `json:"input" doc:"Any JSON value."`
	Output   json.RawMessage `json:"output" doc:"Any JSON value; null until it has completed."`
	Error    *Failure        `json:"error" doc:"Why it is stuck, is being undone or did not complete."`
	Home     string          `json:"home" doc:"The peer that keeps its input and result."`
	Started  time.Time       `json:"started" doc:"When it was started."`
	Finished time.Time       `json:"finished,omitzero" doc:"Absent until it is final."`
	Restarts int             `json:"restarts,omitzero" doc:"How often it gave way in a deadlock."`

	StartedBy string   `json:"started_by,omitempty" doc:"The token that started it or its parent, registered its trigger or deployed its schedule; (admin) for that of a peer. Absent if its home was lost."`
	Roles     []string `json:"roles,omitempty" doc:"Those that the token had, by which processes and services admit it."`
	Allow     []string `json:"allow,omitempty" doc:"The roles that may signal, cancel and retry it, beside admin. Absent if every operator may."`

	Holds     []Hold `json:"holds,omitzero" doc:"The first 1,000 names that it holds."`
	MoreHolds int    `json:"more_holds,omitzero" doc:"How many more it holds."`
	Partial   bool   `json:"partial,omitzero" doc:"True if the backbone did not answer, so that what it holds is missing."`

	Waiting     []Waiting `json:"waiting,omitzero" doc:"What it waits for."`
	Steps       []Step    `json:"steps,omitzero" doc:"One entry for each attempt, in causal order."`
	Actions     []Action  `json:"actions,omitzero" doc:"The signals, cancels and retries that have changed it, oldest first: the newest 1,000."`
	Unreachable []string  `json:"unreachable,omitzero" doc:"Peers that did not answer, whose steps may be missing."`
}

// The kinds of Action.
const (
	ActionSignal = "signal"
	ActionCancel = "cancel"
	ActionRetry  = "retry"
)

// Action is something that a caller did to an instance.
type Action struct {
	Action string    `json:"action" doc:"One of signal, cancel and retry."`
	By     string    `json:"by" doc:"The name of the token, or (admin) for that of a peer."`
	At     time.Time `json:"at" doc:"When the instance's home took it."`
	Signal string    `json:"signal,omitempty" doc:"The name of the signal."`
	Force  bool      `json:"force,omitempty" doc:"True for a cancel that undid nothing."`
	Skip   bool      `json:"skip,omitempty" doc:"True for a retry that went on as if the call had succeeded."`
}

// Failure is why a call or an instance failed.
type Failure struct {
	Code    string `json:"code" doc:"The code that a service or a fail block gave, or one of the engine's, such as timeout."`
	Message string `json:"message" doc:"What went wrong, in words."`
	Step    string `json:"step,omitempty" doc:"The innermost block that failed."`
}

// Waiting is one thing that an instance waits for.
type Waiting struct {
	Step   string `json:"step" doc:"The block that waits."`
	Reason string `json:"reason" doc:"In words."`
	Lock   *Lock  `json:"lock,omitempty" doc:"The name that is not free for it, with the other holders and the waiters that are ahead."`
}

// Step is one attempt at a service, or one call of a child process.
type Step struct {
	Name     string          `json:"name" doc:"The block."`
	Path     []string        `json:"path,omitempty" doc:"The blocks around it, outermost first: pay/card for a branch, case or option, files[3] for an item or round."`
	Action   string          `json:"action" enum:"do,undo" doc:"A compensation is undo."`
	Service  string          `json:"service" doc:"What was called: a service, or a child's process."`
	Child    string          `json:"child,omitempty" doc:"The id of the child instance."`
	Peer     string          `json:"peer" doc:"Where it ran."`
	Key      string          `json:"key" doc:"The call's idempotency key."`
	Attempt  int             `json:"attempt" doc:"From 1."`
	Restarts int             `json:"restarts,omitzero" doc:"How often the instance had been restarted before it."`
	Status   string          `json:"status" doc:"One of running, completed, failed, unknown and interrupted."`
	Started  time.Time       `json:"started" doc:"When the attempt began."`
	Finished time.Time       `json:"finished,omitzero" doc:"Absent while it runs."`
	Input    json.RawMessage `json:"input" doc:"Any JSON value."`
	Output   json.RawMessage `json:"output" doc:"Any JSON value; null unless it has completed."`
	Error    *Failure        `json:"error" doc:"Why it did not complete."`
}

// Instances is one page of a listing.
type Instances struct {
	Instances   []Instance `json:"instances" doc:"Newest first, without their steps."`
	Next        string     `json:"next" doc:"Give it as after for the next page. Empty on the last."`
	Unreachable []string   `json:"unreachable" doc:"Peers that did not answer, whose instances are missing."`
}

// Receipt answers a signal, cancel or retry.
type Receipt struct {
	ID      string `json:"id" doc:"The instance's whole id."`
	Changed bool   `json:"changed" doc:"False if there was nothing to do."`
	Message string `json:"message" doc:"What was done, or why not."`
}
