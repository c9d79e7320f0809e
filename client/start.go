package client

import (
	"context"
	"math"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// firstWait is how long Run lets the answer to its start wait. It is short, since until then the id is not known.
const firstWait = time.Second

// Start starts an instance of a deployed process, and returns its id once that is on disk. A nil input is {}.
//
// One process and key give one instance, however often and on whichever peer it is started; with another input,
// the error is CodeConflict. The empty key is none.
func (c *Client) Start(ctx context.Context, process, key string, input any) (id string, err error) {
	instance, err := c.start(ctx, process, key, input, 0)
	return instance.ID, err
}

// Run is Start and Wait, in one request if the instance is quick. If the start is known to have
// succeeded, it returns the id even with an error.
func (c *Client) Run(ctx context.Context, process, key string, input, output any) (id string, err error) {
	wait := min(firstWait, c.poll)
	if deadline, ok := ctx.Deadline(); ok {
		wait = max(0, min(wait, time.Until(deadline)/2))
	}
	instance, err := c.start(ctx, process, key, input, wait)
	if err != nil {
		return "", err
	}
	return instance.ID, c.follow(ctx, instance, output)
}

// Wait waits until an instance has ended, and decodes its output into output, unless that is nil. If it
// ends in another way, or gets stuck, the error is a *Failure.
//
// It outlasts restarts of peers, so only the context bounds it. The end of the context does not stop the instance.
func (c *Client) Wait(ctx context.Context, id string, output any) error {
	return c.follow(ctx, api.Instance{ID: id, Status: api.Running}, output)
}

func (c *Client) start(ctx context.Context, process, key string, input any, wait time.Duration) (api.Instance, error) {
	if err := checkText("the key", key); err != nil {
		return api.Instance{}, err
	}
	encoded, err := encode("the input", input)
	if err != nil {
		return api.Instance{}, err
	}
	return persist(ctx, c, patienceFor(key), func(peer *api.Client) (api.Instance, error) {
		return peer.Start(ctx, api.StartRequest{Process: process, Key: key, Input: encoded}, wait)
	})
}

func (c *Client) follow(ctx context.Context, instance api.Instance, output any) (err error) {
	for !api.Final(instance.Status) && instance.Status != api.Stuck {
		instance, err = persist(ctx, c, math.MaxInt64, func(peer *api.Client) (api.Instance, error) {
			return peer.Inspect(ctx, instance.ID, api.InspectOptions{Wait: c.poll, Last: 1, NoValues: true})
		})
		if err != nil {
			return err
		}
	}
	if instance.Status != api.Completed {
		return failureOf(instance)
	}
	return decodeOutput(instance, output)
}
