package itembus

import (
	"context"
	"errors"
	"slices"
	"sync"
)

const (
	batchRequests = 1024
	batchBytes    = 4 << 20 // ends a batch, after the request that passes it
)

// batcher sends, as one, the requests that came while the batch before was under way.
type batcher[Request, Reply any] struct {
	send func([]Request) ([]Reply, error)

	mu      sync.Mutex
	queue   []*pending[Request, Reply]
	sending bool
}

type pending[Request, Reply any] struct {
	ctx     context.Context
	request Request
	size    int
	reply   Reply
	err     error
	done    chan struct{}
}

// do returns when ctx ends. The request is then dropped, unless it has been sent.
func (b *batcher[Request, Reply]) do(ctx context.Context, request Request, size int) (none Reply, _ error) {
	p := &pending[Request, Reply]{ctx: ctx, request: request, size: size, done: make(chan struct{})}
	b.mu.Lock()
	if b.queue = append(b.queue, p); !b.sending {
		b.sending = true
		go b.run()
	}
	b.mu.Unlock()
	select {
	case <-p.done:
		return p.reply, p.err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

func (b *batcher[Request, Reply]) run() {
	for batch := b.take(); len(batch) > 0; batch = b.take() {
		requests := make([]Request, len(batch))
		for i, p := range batch {
			requests[i] = p.request
		}
		replies, err := b.send(requests)
		if err == nil && len(replies) != len(batch) {
			err = errors.New("another peer's answer does not fit the request; run one version of Osiris on all peers")
		}
		for i, p := range batch {
			if p.err = err; err == nil {
				p.reply = replies[i]
			}
			close(p.done)
		}
	}
}

func (b *batcher[Request, Reply]) take() (batch []*pending[Request, Reply]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	taken := 0
	for size := 0; taken < len(b.queue) && len(batch) < batchRequests && size < batchBytes; taken++ {
		if p := b.queue[taken]; p.ctx.Err() == nil {
			batch, size = append(batch, p), size+p.size
		}
	}
	b.queue, b.sending = slices.Delete(b.queue, 0, taken), len(batch) > 0
	return batch
}
