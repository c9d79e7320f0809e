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
	Count       int        `json:"count"`
	IDs         []string   `json:"ids,omitzero"` // in the order in which to act
	Sample      []Instance `json:"sample"`       // the newest few, without their values
	Children    int        `json:"children"`     // left out, since cancelling their parents deals with them
	More        bool       `json:"more"`         // older ones are past MaxPreview
	Unreachable []string   `json:"unreachable"`
}

// BulkCancel asks to cancel instances.
type BulkCancel struct {
	IDs    []string `json:"ids"`
	Status string   `json:"status,omitempty"` // leave alone those that have another by now
	Force  bool     `json:"force,omitempty"`
}

// BulkRetry asks to retry instances.
type BulkRetry struct {
	IDs    []string        `json:"ids"`
	Skip   bool            `json:"skip,omitempty"`
	Output json.RawMessage `json:"output,omitempty"`
}

// Tally is what became of the instances of a bulk request.
type Tally struct {
	Changed     int      `json:"changed"`
	Unchanged   int      `json:"unchanged"`
	Failed      int      `json:"failed"`
	Reasons     []Reason `json:"reasons"` // one for each that is unchanged or failed
	Unreachable []string `json:"unreachable"`
}

// Reason says why a bulk request has not changed an instance.
type Reason struct {
	ID      string `json:"id"`
	Failed  bool   `json:"failed"` // else there was nothing to change
	Message string `json:"message"`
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
