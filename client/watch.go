package client

import (
	"context"
	"errors"

	"github.com/osiris-hdb/osiris/internal/api"
)

var errEnough = errors.New("the loop has ended")

// keepWatching runs watch again whenever the connection breaks. It returns nil for errEnough.
func (c *Client) keepWatching(ctx context.Context, watch func(peer *api.Client, heard func()) error) error {
	for {
		_, err := persist(ctx, c, keyedPatience, func(peer *api.Client) (struct{}, error) {
			heard := false
			err := watch(peer, func() { heard = true })
			if heard && mayPass(present(err)) {
				return struct{}{}, nil // its patience begins anew
			}
			return struct{}{}, err
		})
		if errors.Is(err, errEnough) {
			return nil
		} else if err != nil {
			return err
		}
	}
}
