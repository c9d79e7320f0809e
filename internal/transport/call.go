package transport

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	maxMessage      = 256 << 20
	maxOpenRequest  = 64 << 10
	maxOpenCalls    = 256
	openCallTimeout = 30 * time.Second
	workingInterval = 500 * time.Millisecond
	callerPatience  = 30 * time.Second // how long a caller may stall a transfer
)

// A call has a stream of its own. The caller sends one frame. The callee sends tagWorking while it
// reads and handles that, and then one of the other tags and a frame.
const (
	tagWorking byte = iota
	tagResult
	tagFailure
)

// Handler answers a call. Its context ends when the caller goes.
type Handler func(ctx context.Context, from PeerID, request []byte) ([]byte, error)

// failure is a handler's error on the wire. Only an *api.Error has a Code.
type failure struct {
	Code    string `cbor:"1,keyasint,omitempty"`
	Message string `cbor:"2,keyasint,omitempty"`
}

func failureOf(err error) failure {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return failure{refusal.Code, refusal.Message}
	}
	return failure{Message: err.Error()}
}

func (f failure) err() error {
	if f.Code != "" {
		return &api.Error{Code: f.Code, Message: f.Message}
	}
	return errors.New(f.Message)
}

// reply is what a callee said.
type reply struct {
	tag  byte
	body []byte
}

func replyOf(result []byte, err error) reply {
	if err == nil {
		err = checkSize(result)
	}
	if err != nil {
		return reply{tagFailure, wire.Encode(failureOf(err))}
	}
	return reply{tagResult, result}
}

func (r reply) result() ([]byte, error) {
	if r.tag == tagResult {
		return r.body, nil
	}
	var failed failure
	if err := wire.Decode(r.body, &failed); err != nil {
		return nil, err
	}
	return nil, failed.err()
}

func checkSize(message []byte) error {
	if len(message) > maxMessage {
		return api.Errorf(api.CodeTooLarge, "a message between peers has %d bytes, and the limit is %d MiB", len(message), maxMessage>>20)
	}
	return nil
}

func callProtocol(name string) protocol.ID { return protocolID("call/" + name) }

// Handle serves a call to members, in place of any earlier handler of that name.
func (h *Host) Handle(name string, handler Handler) {
	handler = h.guarded(name, handler)
	h.handleLocally(name, handler)
	h.accept(callProtocol(name), h.admit, func(stream network.Stream) { answer(h.ctx, stream, handler, maxMessage) })
}

// HandleOpen serves a call to anyone. Its request may have 64 KiB, and it may last 30 s.
func (h *Host) HandleOpen(name string, handler Handler) {
	handler = h.guarded(name, handler)
	h.handleLocally(name, handler)
	h.accept(callProtocol(name), func(PeerID) bool { return true }, func(stream network.Stream) {
		select {
		case h.openCalls <- struct{}{}:
			defer func() { <-h.openCalls }()
		default:
			_ = stream.Reset()
			return
		}
		ctx, cancel := context.WithTimeout(h.ctx, openCallTimeout)
		defer cancel()
		answer(ctx, stream, handler, maxOpenRequest)
	})
}

func (h *Host) handleLocally(name string, handler Handler) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handlers[name] = handler
}

// Call asks a peer, or this one, dialing if need be. A live peer may take as long as ctx allows; a
// dead or frozen one gives ErrUnreachable within 3 s. Of a handler's error, an *api.Error arrives
// intact and any other as its text.
func (h *Host) Call(ctx context.Context, to PeerID, name string, request []byte) ([]byte, error) {
	if err := checkSize(request); err != nil {
		return nil, err
	}
	if to == h.ID() {
		return h.callSelf(ctx, name, request)
	}
	stream, err := h.open(ctx, to, callProtocol(name))
	if err != nil {
		return nil, unreachable(ctx, to, unsent{err})
	}
	answered, err := exchange(ctx, stream, request)
	if err != nil {
		if errors.Is(err, errSilent) {
			h.probe(stream.Conn())
		}
		return nil, unreachable(ctx, to, err)
	}
	return answered.result()
}

// unsent is an ErrUnsent with the text of its cause.
type unsent struct{ error }

func (u unsent) Unwrap() []error { return []error{ErrUnsent, u.error} }

func (h *Host) callSelf(ctx context.Context, name string, request []byte) ([]byte, error) {
	h.mu.RLock()
	handler := h.handlers[name]
	h.mu.RUnlock()
	if handler == nil {
		return nil, unreachable(ctx, h.ID(), errUnserved)
	}
	running, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(h.ctx, cancel)()
	result, err := handler(running, h.ID(), request)
	if err != nil && ctx.Err() != nil {
		return nil, err
	}
	return replyOf(result, err).result()
}

// exchange is the caller's half of a call.
func exchange(ctx context.Context, stream network.Stream, request []byte) (answered reply, err error) {
	reset := func() { _ = stream.Reset() }
	defer context.AfterFunc(ctx, reset)()
	sent := make(chan struct{})
	go func() {
		defer close(sent)
		w := bufio.NewWriter(stream)
		writeFrame(w, request)
		_ = w.Flush() // the reader meets the same failure
	}()
	defer func() {
		reset()
		<-sent
	}()
	r := bufio.NewReader(patientStream{stream, silenceLimit})
	for answered.tag == tagWorking {
		if answered.tag, err = r.ReadByte(); err != nil {
			return answered, err
		}
	}
	answered.body, err = readFrame(r, maxMessage)
	return answered, err
}

// answer is the callee's half of a call.
func answer(ctx context.Context, stream network.Stream, handler Handler, limit int) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer stream.Close()
	replies := make(chan reply, 1)
	go func() {
		request, err := readFrame(bufio.NewReader(patientStream{stream, callerPatience}), limit)
		if err != nil {
			replies <- replyOf(nil, err)
			return
		}
		go func() {
			// The caller has no more to say, so this returns when it goes.
			_ = stream.SetReadDeadline(time.Time{})
			_, _ = stream.Read(make([]byte, 1))
			cancel()
		}()
		replies <- replyOf(handler(ctx, stream.Conn().RemotePeer(), request))
	}()
	w := bufio.NewWriter(patientStream{stream, callerPatience})
	working := time.NewTicker(workingInterval)
	defer working.Stop()
	for w.Flush() == nil {
		select {
		case <-ctx.Done():
			return
		case <-working.C:
			_ = w.WriteByte(tagWorking)
		case answered := <-replies:
			if ctx.Err() == nil { // otherwise it tells of the shutdown, and the caller should look elsewhere
				_ = w.WriteByte(answered.tag)
				writeFrame(w, answered.body)
				_ = w.Flush()
			}
			return
		}
	}
}

// Serve is Handle for records.
func Serve[Req, Resp any](h *Host, name string, handler func(context.Context, PeerID, Req) (Resp, error)) {
	h.Handle(name, typed(handler))
}

// ServeOpen is HandleOpen for records.
func ServeOpen[Req, Resp any](h *Host, name string, handler func(context.Context, PeerID, Req) (Resp, error)) {
	h.HandleOpen(name, typed(handler))
}

func typed[Req, Resp any](handler func(context.Context, PeerID, Req) (Resp, error)) Handler {
	return func(ctx context.Context, from PeerID, data []byte) ([]byte, error) {
		var request Req
		if err := wire.Decode(data, &request); err != nil {
			return nil, err
		}
		response, err := handler(ctx, from, request)
		if err != nil {
			return nil, err
		}
		return wire.Encode(response), nil
	}
}

// Ask is Call for records.
func Ask[Resp any](ctx context.Context, h *Host, to PeerID, name string, request any) (Resp, error) {
	var response Resp
	data, err := h.Call(ctx, to, name, wire.Encode(request))
	if err != nil {
		return response, err
	}
	if err := wire.Decode(data, &response); err != nil {
		return response, fmt.Errorf("the answer of peer %s to %s: %w", to, name, err)
	}
	return response, nil
}
