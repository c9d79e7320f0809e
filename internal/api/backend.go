// Package api is the HTTP API of a peer: its shapes, the Backend behind it, its server and its client.
package api

import (
	"context"
	"encoding/json"
	"io"
	"time"
)

// Backend is what a peer does for its API. Errors meant for users are *Error. An instance id may be
// a unique prefix. Values have passed value.Parse. The context names the caller, who has the role that the
// route needs, and ends when the caller's token does.
type Backend interface {
	Peers(ctx context.Context) (Peers, error)
	Invite(ctx context.Context, ttl time.Duration) (Ticket, error)
	Activity(ctx context.Context) (Activity, error)
	Replica(ctx context.Context) (Replica, error)
	Doctor(ctx context.Context) (Diagnosis, error)
	// Backup returns the bytes of a backup. However slowly they are read, the peer is not held up.
	Backup(ctx context.Context) (io.ReadCloser, error)
	Membership
	Directory

	Register(ctx context.Context, files []File) (Registered, error)
	Unregister(ctx context.Context, name string) error
	Services(ctx context.Context) (Services, error)
	Triggers(ctx context.Context) (Triggers, error)

	Deploy(ctx context.Context, files []File) (Deployment, error)
	Undeploy(ctx context.Context, process string) error
	Processes(ctx context.Context) (Processes, error)
	Definitions

	// Start returns once the start is durable, and then for at most wait until it is final or stuck.
	Start(ctx context.Context, request StartRequest, wait time.Duration) (Instance, error)
	Inspect(ctx context.Context, id string, options InspectOptions) (Instance, error)
	Instances(ctx context.Context, filter Filter) (Instances, error)
	Signal(ctx context.Context, id, name, key string, payload json.RawMessage) (Receipt, error)
	Cancel(ctx context.Context, id string, force bool) (Receipt, error)
	Retry(ctx context.Context, id string, skip bool, output json.RawMessage) (Receipt, error)
	Bulk
	ItemSpace
	Catalog
	ViewSpace
	Databases
	Locks(ctx context.Context, prefix string) (Locks, error)
}

// File is an HCL file as the client read it.
type File struct {
	Name string `json:"name" doc:"The name to show in errors."`
	Dir  string `json:"dir,omitempty" doc:"The absolute folder that the relative paths of its blocks start from."`
	Text string `json:"text" doc:"Its HCL, of at most 4 MiB."`
}

// StartRequest names one of a deployed process, a file with one process, or a service to call.
type StartRequest struct {
	Process string          `json:"process,omitempty" doc:"A deployed process. Give exactly one of process, file and service."`
	File    *File           `json:"file,omitempty" doc:"A file whose one process runs undeployed."`
	Service string          `json:"service,omitempty" doc:"A service to call once."`
	Input   json.RawMessage `json:"input,omitempty" doc:"Any JSON value. The default is an empty object."`
	Key     string          `json:"key,omitempty" doc:"One process and key give one instance, from any peer. At most 1,024 bytes."`
}

// InspectOptions says how much of an instance is wanted. The zero value is all of it, at once.
type InspectOptions struct {
	Wait     time.Duration // hold until it is final or stuck
	Last     int           // if positive, only so many of the newest steps, and of the newest actions
	NoValues bool          // leave out the steps' inputs and outputs
	Call     string        // only the steps with this key
}

// Filter selects a page of instances, by default newest first.
type Filter struct {
	Process string
	Status  string
	Key     string
	Trigger string // also gives its events that cannot start, which other listings leave out
	Prefix  string // of the id
	Active  bool   // only those that are not final
	Waiting bool   // say what each waits for
	Limit   int
	After   string // the Next of the page before

	NoValues bool // leave out inputs, outputs and events
	Oldest   bool // oldest first
}
