package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"
)

const (
	// MaxPreview is the most instances that one preview selects.
	MaxPreview = 1_000_000
	// MaxBulk is the most instances that one request acts on.
	MaxBulk = 1000
	// SampleSize is how many instances a preview shows.
	SampleSize = 10
)

// Bulk is the part of a Backend that cancels or retries many instances. A preview turns a filter into
// ids and an action takes only ids, so nothing is touched that was not previewed, whatever the clocks say.
type Bulk interface {
	PreviewCancel(ctx context.Context, selector Selector) (Preview, error)
	PreviewRetry(ctx context.Context, selector Selector) (Preview, error)
	CancelMany(ctx context.Context, request BulkCancel) (Tally, error)
	RetryMany(ctx context.Context, request BulkRetry) (Tally, error)
}

// Selector picks among the instances that an action can change. The zero value picks them all.
type Selector struct {
	Process   string
	Status    string
	Trigger   string
	OlderThan time.Duration
}

// Preview is what a Selector picks.
type Preview struct {
	Count       int        `json:"count" doc:"How many ids there are."`
	IDs         []string   `json:"ids,omitzero" doc:"The instances, in the order in which to act on them."`
	Sample      []Instance `json:"sample" doc:"The newest ten, with null for their inputs."`
	Children    int        `json:"children" doc:"How many more are left out, since cancelling their parents deals with them."`
	More        bool       `json:"more" doc:"True if older ones are left out, past the limit of 1,000,000."`
	Unreachable []string   `json:"unreachable" doc:"Peers that did not answer, whose instances are left out."`
}

// BulkCancel asks to cancel instances.
type BulkCancel struct {
	IDs    []string `json:"ids" doc:"From 1 to 1,000 whole ids."`
	Status string   `json:"status,omitempty" enum:"running,compensating,stuck" doc:"Leave alone those that have another status by now."`
	Force  bool     `json:"force,omitempty" doc:"End them at once as terminated, and undo nothing."`
}

// BulkRetry asks to retry instances.
type BulkRetry struct {
	IDs    []string        `json:"ids" doc:"From 1 to 1,000 whole ids."`
	Skip   bool            `json:"skip,omitempty" doc:"Go on as if the calls had succeeded."`
	Output json.RawMessage `json:"output,omitempty" doc:"With skip, the JSON value to go on with."`
}

// Tally is what became of the instances of a bulk request.
type Tally struct {
	Changed     int      `json:"changed" doc:"How many were cancelled or freed."`
	Unchanged   int      `json:"unchanged" doc:"For how many there was nothing to do."`
	Failed      int      `json:"failed" doc:"For how many it could not be done, or is not known to have been."`
	Reasons     []Reason `json:"reasons" doc:"One for each that is unchanged or failed."`
	Unreachable []string `json:"unreachable" doc:"The homes that did not answer."`
}

// Reason says why a bulk request has not changed an instance.
type Reason struct {
	ID      string `json:"id" doc:"The instance."`
	Failed  bool   `json:"failed" doc:"False if there was nothing to do."`
	Message string `json:"message" doc:"Why, in words."`
}

func (p Preview) filled() Preview {
	p.IDs, p.Sample, p.Unreachable = list(p.IDs), list(p.Sample), list(p.Unreachable)
	return p
}

func (t Tally) filled() Tally {
	t.Reasons, t.Unreachable = list(t.Reasons), list(t.Unreachable)
	return t
}

// CheckCancellable refuses a filter on a status that no cancel can change.
func CheckCancellable(status string) error {
	if err := CheckStatus(status); err != nil || status == "" || !Final(status) {
		return err
	}
	return Errorf(CodeInvalid, "instances that are %s have ended, so they cannot be cancelled: use %s, %s or %s", status, Running, Compensating, Stuck)
}

// CheckRetriable refuses a filter on a status that no retry can change.
func CheckRetriable(status string) error {
	if err := CheckStatus(status); err != nil || status == "" || status == Stuck {
		return err
	}
	return Errorf(CodeInvalid, "only instances that are %s can be retried, not those that are %s", Stuck, status)
}

func preview(checkStatus func(string) error, pick func(context.Context, Selector) (Preview, error)) operation {
	return func(r *request) (any, error) {
		selector := Selector{Process: r.text("process"), Status: r.text("status"), Trigger: r.text("trigger"), OlderThan: r.duration("older_than", 0)}
		r.fail(checkStatus(selector.Status))
		if err := r.check(); err != nil {
			return nil, err
		}
		return filled(pick(r.Context(), selector))
	}
}

func (s *server) cancelMany(r *request) (any, error) {
	var body BulkCancel
	r.decode(&body)
	r.fail(checkIDs(body.IDs))
	r.fail(CheckCancellable(body.Status))
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.CancelMany(r.Context(), body))
}

func (s *server) retryMany(r *request) (any, error) {
	var body BulkRetry
	r.decode(&body)
	r.fail(checkIDs(body.IDs))
	if body.Output = r.value("output", body.Output); body.Output != nil && !body.Skip {
		r.fail(Errorf(CodeInvalid, `an output stands in for a call that is skipped: add "skip": true`))
	}
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.RetryMany(r.Context(), body))
}

func checkIDs(ids []string) error {
	switch {
	case len(ids) == 0:
		return Errorf(CodeInvalid, `no instances: send {"ids": [ID]}, with the ids that a GET of this route gives`)
	case len(ids) > MaxBulk:
		return Errorf(CodeTooLarge, "%d ids are past the limit of %d for one request; send them in parts", len(ids), MaxBulk)
	}
	return nil
}

func (s Selector) query() string {
	return query("process", s.Process, "status", s.Status, "trigger", s.Trigger, "older_than", unlessZero(s.OlderThan))
}

// PreviewCancel says which instances to give to CancelMany.
func (c *Client) PreviewCancel(ctx context.Context, selector Selector) (Preview, error) {
	return ask[Preview](ctx, c, answerTime, http.MethodGet, "/v1/bulk/cancel"+selector.query(), nil)
}

// PreviewRetry says which instances to give to RetryMany.
func (c *Client) PreviewRetry(ctx context.Context, selector Selector) (Preview, error) {
	return ask[Preview](ctx, c, answerTime, http.MethodGet, "/v1/bulk/retry"+selector.query(), nil)
}

// CancelMany stops up to MaxBulk instances.
func (c *Client) CancelMany(ctx context.Context, request BulkCancel) (Tally, error) {
	return ask[Tally](ctx, c, answerTime, http.MethodPost, "/v1/bulk/cancel", request)
}

// RetryMany frees up to MaxBulk stuck instances.
func (c *Client) RetryMany(ctx context.Context, request BulkRetry) (Tally, error) {
	return ask[Tally](ctx, c, answerTime, http.MethodPost, "/v1/bulk/retry", request)
}
