package trigger

import (
	"io"
	"sync/atomic"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	maxUnproven = 64 << 20
	// smallBody is read whatever other requests hold, so that large ones cannot crowd out the usual.
	smallBody = 64 << 10
)

var errCrowded = api.Errorf(api.CodeUnavailable, "too many large requests are being checked; send this one again")

// unprovenBody bounds what senders who do not know the secret can make a webhook hold: a signature
// can be checked only once the whole body is there.
type unprovenBody struct {
	io.Reader
	total *atomic.Int64 // of all the webhook's requests
	read  int64
}

func (b *unprovenBody) Read(buffer []byte) (int, error) {
	n, err := b.Reader.Read(buffer)
	if b.read += int64(n); b.total.Add(int64(n)) > maxUnproven && b.read > smallBody {
		return n, errCrowded
	}
	return n, err
}

func (b *unprovenBody) release() { b.total.Add(-b.read) }
