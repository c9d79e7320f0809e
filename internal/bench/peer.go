package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// PeerSpec is what the driver asks of one peer process.
type PeerSpec struct {
	Name     string
	DataDir  string
	Ticket   string // empty for the peer that founds the cluster
	Retain   time.Duration
	Services []string // each is Increment
}

// ServePeer is the life of a peer process. It reads a PeerSpec, calls start, writes the endpoint,
// and returns when the driver closes its end of in, as the system does however the driver dies.
func ServePeer(ctx context.Context, in io.Reader, out io.Writer, start func(context.Context, PeerSpec) (api.Endpoint, error)) error {
	var spec PeerSpec
	if err := json.NewDecoder(in).Decode(&spec); err != nil {
		return fmt.Errorf("this command is only for `osiris bench` to run: %w", err)
	}
	ctx, orphaned := context.WithCancel(ctx)
	defer orphaned()
	go func() {
		_, _ = io.Copy(io.Discard, in) // an error ends the peer just as the end of the input does
		orphaned()
	}()
	endpoint, err := start(ctx, spec)
	if err != nil {
		return err
	}
	if err := json.NewEncoder(out).Encode(endpoint); err != nil {
		return err
	}
	<-ctx.Done()
	return nil
}
