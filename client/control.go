package client

import (
	"context"

	"github.com/osiris-hdb/osiris/internal/api"
)

// Receipt says that a request is on disk.
type Receipt struct {
	Changed bool   // false if there was nothing to do
	Message string // what was done, or why not
}

// CancelOptions change what Cancel does.
type CancelOptions struct {
	Force bool // end it at once as Terminated, and undo nothing
}

// RetryOptions change what Retry does.
type RetryOptions struct {
	Skip   bool // go on as if the call had succeeded
	Output any  // with Skip, the output to go on with
}

// Signal sends a signal, which is kept until the instance waits for it. A nil payload is null.
//
// A signal is dropped if one with the same name and key came before. The empty key is none. If the instance has ended,
// the error is CodeConflict; if the signal had to be repeated, its first sending may be what ended it.
func (c *Client) Signal(ctx context.Context, id, name, key string, payload any) (Receipt, error) {
	if err := checkText("the key", key); err != nil {
		return Receipt{}, err
	}
	encoded, err := encode("the payload", payload)
	if err != nil {
		return Receipt{}, err
	}
	return receiptOf(persist(ctx, c, patienceFor(key), func(peer *api.Client) (api.Receipt, error) {
		return peer.Signal(ctx, id, name, key, encoded)
	}))
}

// Cancel stops an instance and has its finished steps undone; Wait tells when that is over. An instance that
// is past a pivot, already compensating or final is left as it is.
func (c *Client) Cancel(ctx context.Context, id string, options CancelOptions) (Receipt, error) {
	return receiptOf(once(c, func(peer *api.Client) (api.Receipt, error) { return peer.Cancel(ctx, id, options.Force) }))
}

// Retry has a stuck instance try again what it could not do. If it is not stuck, the error is CodeConflict.
func (c *Client) Retry(ctx context.Context, id string, options RetryOptions) (Receipt, error) {
	output, err := encode("the output", options.Output)
	if err != nil {
		return Receipt{}, err
	}
	return receiptOf(once(c, func(peer *api.Client) (api.Receipt, error) { return peer.Retry(ctx, id, options.Skip, output) }))
}

func receiptOf(receipt api.Receipt, err error) (Receipt, error) {
	return Receipt{Changed: receipt.Changed, Message: receipt.Message}, err
}
