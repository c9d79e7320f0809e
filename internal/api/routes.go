package api

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

const (
	// DefaultTTL is how long a ticket lasts unless told otherwise.
	DefaultTTL = 24 * time.Hour
	// MaxPage is the most instances that one page of a listing holds.
	MaxPage = 1000

	defaultPage = 100
)

type filesBody struct {
	Files []File `json:"files" doc:"At least one. Blocks of other kinds are passed over."`
}

type retryBody struct {
	Output json.RawMessage `json:"output,omitempty" doc:"With skip, the JSON value to go on with."`
}

// Removed names what an unregister or undeploy took away.
type Removed struct {
	Removed string `json:"removed" doc:"The name that was given."`
}

type healthBody struct {
	Status string `json:"status" doc:"Always ok."`
}

func health(*request) (any, error) { return healthBody{"ok"}, nil }

func listing[T filler[T]](list func(context.Context) (T, error)) operation {
	return func(r *request) (any, error) {
		if err := r.check(); err != nil {
			return nil, err
		}
		return filled(list(r.Context()))
	}
}

func upload[T filler[T]](take func(context.Context, []File) (T, error)) operation {
	return func(r *request) (any, error) {
		var body filesBody
		r.decode(&body)
		if len(body.Files) == 0 {
			r.fail(Errorf(CodeInvalid, `no files: send {"files": [{"name": …, "text": …}]}`))
		}
		if err := r.check(); err != nil {
			return nil, err
		}
		return filled(take(r.Context(), body.Files))
	}
}

func removal(remove func(context.Context, string) error) operation {
	return func(r *request) (any, error) {
		if err := r.check(); err != nil {
			return nil, err
		}
		return Removed{r.PathValue("name")}, remove(r.Context(), r.PathValue("name"))
	}
}

func (s *server) invite(r *request) (any, error) {
	ttl := r.duration("ttl", DefaultTTL)
	if ttl == 0 {
		r.fail(Errorf(CodeInvalid, "ttl must be longer than zero"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Invite(r.Context(), ttl)
}

func (s *server) start(r *request) (any, error) {
	wait := r.duration("wait", 0)
	var body StartRequest
	r.decode(&body)
	body.Input = r.value("input", body.Input)
	if !body.namesOne() {
		r.fail(Errorf(CodeInvalid, `say what to start with exactly one of "process", "file" and "service"`))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Start(r.Context(), body, wait)
}

func (r StartRequest) namesOne() bool {
	if r.File != nil {
		return r.Process == "" && r.Service == ""
	}
	return (r.Process == "") != (r.Service == "")
}

func (s *server) inspect(r *request) (any, error) {
	options := InspectOptions{Wait: r.duration("wait", 0), Last: r.count("last"), NoValues: !r.flag("values", true), Call: r.text("call")}
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Inspect(r.Context(), r.PathValue("id"), options))
}

func (s *server) instances(r *request) (any, error) {
	filter := Filter{
		Process: r.text("process"),
		Status:  r.text("status"),
		Key:     r.text("key"),
		Trigger: r.text("trigger"),
		Prefix:  r.text("prefix"),
		Active:  r.flag("active", false),
		Waiting: r.flag("waiting", false),
		Limit:   min(cmp.Or(r.count("limit"), defaultPage), MaxPage),
		After:   r.text("after"),

		NoValues: !r.flag("values", true),
		Oldest:   r.flag("oldest", false),
	}
	r.fail(CheckStatus(filter.Status))
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Instances(r.Context(), filter))
}

// Statuses lists every status of an instance.
func Statuses() []string {
	return []string{Running, Compensating, Stuck, Completed, Failed, Cancelled, Terminated, Lost}
}

// CheckStatus refuses a filter on a status that does not exist. The empty one selects all.
func CheckStatus(status string) error {
	if status == "" || slices.Contains(Statuses(), status) {
		return nil
	}
	return Errorf(CodeInvalid, "there is no status %q: use one of %s", status, strings.Join(Statuses(), ", "))
}

func (s *server) signal(r *request) (any, error) {
	key := r.text("key")
	payload := r.value("the payload", r.body())
	if payload == nil {
		payload = json.RawMessage("null")
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Signal(r.Context(), r.PathValue("id"), r.PathValue("name"), key, payload)
}

func (s *server) cancel(r *request) (any, error) {
	force := r.flag("force", false)
	r.decode(&struct{}{})
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Cancel(r.Context(), r.PathValue("id"), force)
}

func (s *server) retry(r *request) (any, error) {
	skip := r.flag("skip", false)
	var body retryBody
	r.decode(&body)
	output := r.value("output", body.Output)
	if output != nil && !skip {
		r.fail(Errorf(CodeInvalid, "an output stands in for a call that is skipped: add skip=true"))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return s.backend.Retry(r.Context(), r.PathValue("id"), skip, output)
}
