package main

import (
	"context"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// rewatchEvery is the pause before a watch asks again for a peer that has stopped.
const rewatchEvery = 250 * time.Millisecond

// keepWatching runs watch until Ctrl-C. Once that has heard something, it is run again whenever a peer stops answering.
func (a *app) keepWatching(ctx context.Context, client *api.Client, watch func(ctx context.Context, client *api.Client, heard func()) error) error {
	ctx, stop := interruptible(ctx)
	defer stop()
	for begun, connected := false, false; ; connected = false {
		err := watch(ctx, client, func() { begun, connected = true, true })
		switch {
		case ctx.Err() != nil:
			return nil
		case !begun || !unreachable(err) && !refused(err, api.CodeUnavailable):
			return err
		case connected:
			a.log.Warnf("the peer has stopped answering; the watch goes on when it is back")
		}
		select {
		case <-time.After(rewatchEvery):
			client = a.reconnect(ctx, client)
		case <-ctx.Done():
		}
	}
}
