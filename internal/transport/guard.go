package transport

import (
	"context"
	"fmt"
	"runtime/debug"
)

// guarded keeps a handler's panic to its call.
func (h *Host) guarded(name string, handler Handler) Handler {
	return func(ctx context.Context, from PeerID, request []byte) (result []byte, err error) {
		defer func() {
			if cause := recover(); cause != nil {
				h.log.Error("a call has met a bug in Osiris; please report it", "call", name, "peer", from, "panic", cause, "stack", string(debug.Stack()))
				result, err = nil, fmt.Errorf("the call %s has met a bug in Osiris; the log of peer %s has the details", name, h.ID())
			}
		}()
		return handler(ctx, from, request)
	}
}
