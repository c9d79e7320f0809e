package transport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"
	"github.com/multiformats/go-multistream"

	"github.com/osiris-hdb/osiris/internal/wire"
)

// silenceLimit is how long a peer may say nothing while a stream opens or a call runs.
const silenceLimit = 2500 * time.Millisecond

// Every stream begins with its acceptor's verdict.
const (
	refused byte = iota
	accepted
)

var (
	// ErrUnreachable marks a failure to get an answer. The peer may have acted all the same.
	ErrUnreachable = errors.New("out of reach")
	// ErrUnsent comes with ErrUnreachable when a call failed before its request left, so the peer has not acted.
	ErrUnsent = errors.New("nothing was sent")
	// ErrRefused comes with ErrUnreachable when the other peer's roster lacks this one.
	ErrRefused = errors.New("it does not know this peer as a member")

	errSilent   = errors.New("it does not answer")
	errUnserved = errors.New("it is still starting, or runs another version of Osiris")
)

func protocolID(name string) protocol.ID {
	return protocol.ID(fmt.Sprintf("/osiris/%d/%s", wire.Protocol, name))
}

// negotiate hands an inbound stream to its protocol's handler.
func (h *Host) negotiate(stream network.Stream) {
	_ = stream.SetDeadline(time.Now().Add(2 * silenceLimit))
	id, handle, err := h.p2p.Mux().Negotiate(stream)
	if err != nil || stream.SetDeadline(time.Time{}) != nil || handle(id, stream) != nil {
		_ = stream.Reset()
	}
}

// accept serves a protocol to the peers that admit lets in.
func (h *Host) accept(id protocol.ID, admit func(PeerID) bool, serve network.StreamHandler) {
	h.p2p.SetStreamHandler(id, func(stream network.Stream) {
		if !admit(stream.Conn().RemotePeer()) {
			_, _ = stream.Write([]byte{refused})
			stream.Close()
			return
		}
		h.use(stream.Conn().RemotePeer())
		if _, err := stream.Write([]byte{accepted}); err != nil {
			_ = stream.Reset()
			return
		}
		serve(stream)
	})
}

// open returns a stream that the other peer has accepted.
func (h *Host) open(ctx context.Context, to PeerID, id protocol.ID) (network.Stream, error) {
	h.use(to)
	for retried := false; ; retried = true {
		conn, err := h.connect(ctx, to)
		if err != nil {
			return nil, err
		}
		stream, err := openOn(ctx, conn, id)
		if err == nil {
			return stream, nil
		}
		if errors.Is(err, errSilent) || errors.Is(err, context.DeadlineExceeded) {
			h.probe(conn)
			return nil, err
		}
		// A connection may turn out to have died before its first use. Nothing was said on it yet.
		if retried || ctx.Err() != nil || errors.Is(err, ErrRefused) || errors.Is(err, errUnserved) {
			return nil, err
		}
	}
}

func openOn(ctx context.Context, conn network.Conn, id protocol.ID) (network.Stream, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, silenceLimit, errSilent)
	defer cancel()
	stream, err := conn.NewStream(ctx)
	if err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return nil, err
	}
	keep := context.AfterFunc(ctx, func() { _ = stream.Reset() })
	err = propose(stream, id)
	if !keep() {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		_ = stream.Reset()
		return nil, err
	}
	return stream, nil
}

func propose(stream network.Stream, id protocol.ID) error {
	if err := multistream.SelectProtoOrFail(id, stream); errors.Is(err, multistream.ErrNotSupported[protocol.ID]{}) {
		return errUnserved
	} else if err != nil {
		return err
	}
	var verdict [1]byte
	if _, err := io.ReadFull(stream, verdict[:]); err != nil {
		return err
	}
	if verdict[0] != accepted {
		return ErrRefused
	}
	return stream.SetProtocol(id)
}

// unreachable explains a failed exchange. A caller that gave up gets its context's error too.
func unreachable(ctx context.Context, id PeerID, cause error) error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	if ctx.Err() != nil {
		cause = ctx.Err()
	}
	return fmt.Errorf("peer %s is %w: %w", id, ErrUnreachable, cause)
}

// patientStream fails when it makes no progress for a while, however long the whole transfer takes.
type patientStream struct {
	stream network.Stream
	limit  time.Duration
}

func (p patientStream) Read(data []byte) (int, error) {
	_ = p.stream.SetReadDeadline(time.Now().Add(p.limit))
	n, err := p.stream.Read(data)
	if isTimeout(err) {
		err = errSilent
	}
	return n, err
}

func (p patientStream) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		_ = p.stream.SetWriteDeadline(time.Now().Add(p.limit))
		var n int
		n, err = p.stream.Write(data[written:min(len(data), written+bufferSize)])
		written += n
	}
	return written, err
}

func isTimeout(err error) bool {
	failure, ok := errors.AsType[net.Error](err)
	return ok && failure.Timeout()
}
