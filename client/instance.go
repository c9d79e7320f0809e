package client

import (
	"context"
	"encoding/json"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// The statuses of an instance. All but the first three are final.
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

// Instance is one run of a process.
type Instance struct {
	ID       string
	Process  string
	Version  int // 0 if the process is not deployed
	Status   string
	Key      string // that it was started with, if any
	Parent   string // the instance that called it, if any
	Trigger  string // that made it, if any
	Input    json.RawMessage
	Output   json.RawMessage // null until it has completed
	Failure  *Failure        // nil while all is well
	Started  time.Time
	Finished time.Time // zero until it is final

	StartedBy string // the name of the token, or "(admin)" for that of a peer
}

// Filter selects instances. An empty field selects all.
type Filter struct {
	Process string
	Status  string
	Key     string
	Trigger string
	Active  bool // only those that are not final
}

// Get returns an instance as it is now. Wherever a method takes an id, a unique beginning of it will do.
func (c *Client) Get(ctx context.Context, id string) (Instance, error) {
	instance, err := once(c, func(peer *api.Client) (api.Instance, error) {
		return peer.Inspect(ctx, id, api.InspectOptions{Last: 1, NoValues: true})
	})
	return instanceOf(instance), err
}

// List yields the instances that a filter selects, newest first, and fetches them page by page. An error is
// the last thing that it yields. If some peers did not answer, it yields what the others have, and then CodeUnavailable.
func (c *Client) List(ctx context.Context, f Filter) iter.Seq2[Instance, error] {
	return func(yield func(Instance, error) bool) {
		filter := api.Filter{Process: f.Process, Status: f.Status, Key: f.Key, Trigger: f.Trigger, Active: f.Active}
		var silent []string
		for more := true; more; more = filter.After != "" {
			page, err := once(c, func(peer *api.Client) (api.Instances, error) { return peer.Instances(ctx, filter) })
			if err != nil {
				yield(Instance{}, err)
				return
			}
			for _, instance := range page.Instances {
				if !yield(instanceOf(instance), nil) {
					return
				}
			}
			silent = slices.Compact(slices.Sorted(slices.Values(append(silent, page.Unreachable...))))
			filter.After, filter.Limit = page.Next, api.MaxPage // who wants more than the first page mostly wants all
		}
		if len(silent) > 0 {
			yield(Instance{}, &Error{Code: CodeUnavailable, Message: "no answer from " + strings.Join(silent, ", ") + ": instances may be missing"})
		}
	}
}

func instanceOf(from api.Instance) Instance {
	instance := Instance{
		ID: from.ID, Process: from.Process, Version: from.Version, Status: from.Status, Key: from.Key, Parent: from.Parent,
		Trigger: from.Trigger, Input: from.Input, Output: from.Output, Started: from.Started, Finished: from.Finished,
		StartedBy: from.StartedBy,
	}
	if from.Error != nil {
		instance.Failure = failureOf(from)
	}
	return instance
}

func failureOf(instance api.Instance) *Failure {
	failure := &Failure{Instance: instance.ID, Status: instance.Status}
	if cause := instance.Error; cause != nil {
		failure.Step, failure.Code, failure.Message = cause.Step, cause.Code, cause.Message
	}
	return failure
}
