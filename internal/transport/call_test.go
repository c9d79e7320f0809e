package transport

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestCallsCarryResultsAndErrors(t *testing.T) {
	a, b := pair(t)
	Serve(b, "halve", func(_ context.Context, _ PeerID, n int) (int, error) {
		if n%2 != 0 {
			return 0, fmt.Errorf("wrapped: %w", api.Errorf(api.CodeInvalid, "%d is odd", n))
		}
		return n / 2, nil
	})
	for _, from := range []*Host{a, b} {
		if half, err := Ask[int](t.Context(), from, b.ID(), "halve", 8); half != 4 || err != nil {
			t.Errorf("got %d, %v", half, err)
		}
		_, err := Ask[int](t.Context(), from, b.ID(), "halve", 7)
		if refusal, ok := errors.AsType[*api.Error](err); !ok || *refusal != (api.Error{Code: api.CodeInvalid, Message: "7 is odd"}) {
			t.Errorf("got %#v", err)
		}
		if _, err := Ask[int](t.Context(), from, b.ID(), "halve", "text"); err == nil || errors.Is(err, ErrUnreachable) {
			t.Errorf("a bad request gave %v", err)
		}
		if _, err := from.Call(t.Context(), b.ID(), "unknown", nil); !errors.Is(err, ErrUnreachable) {
			t.Errorf("an unknown call gave %v", err)
		}
	}
}

func TestManyAndLargeCalls(t *testing.T) {
	a, b := pair(t)
	var calls errgroup.Group
	for i := range 300 {
		calls.Go(func() error {
			request := []byte{byte(i)}
			if i == 0 {
				request = bytes.Repeat([]byte("large"), 4<<20)
			}
			result, err := a.Call(t.Context(), b.ID(), "echo", request)
			if err == nil && !bytes.Equal(result, request) {
				err = fmt.Errorf("call %d got another's answer", i)
			}
			return err
		})
	}
	testbed.Must(t, calls.Wait())
	_, err := a.Call(t.Context(), b.ID(), "echo", make([]byte, maxMessage+1))
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != api.CodeTooLarge {
		t.Errorf("a message past the limit gave %v", err)
	}
}

func TestHandlerMayOutlastTheSilenceLimit(t *testing.T) {
	t.Parallel()
	a, b := pair(t)
	b.Handle("slow", func(ctx context.Context, _ PeerID, _ []byte) ([]byte, error) {
		time.Sleep(silenceLimit + workingInterval)
		return nil, ctx.Err()
	})
	_, err := a.Call(t.Context(), b.ID(), "slow", nil)
	testbed.Must(t, err)
}

// hang starts a call whose handler waits for its context, and returns once that handler runs.
func hang(ctx context.Context, t *testing.T, from, to *Host) (handlerEnded, callEnded chan error) {
	began, handlerEnded, callEnded := make(chan bool), make(chan error, 1), make(chan error, 1)
	to.Handle("hang", func(ctx context.Context, _ PeerID, _ []byte) ([]byte, error) {
		close(began)
		<-ctx.Done()
		handlerEnded <- ctx.Err()
		return nil, ctx.Err()
	})
	go func() {
		_, err := from.Call(ctx, to.ID(), "hang", nil)
		callEnded <- err
	}()
	next(t, began)
	return handlerEnded, callEnded
}

func TestHandlerEndsWhenTheCallerGoes(t *testing.T) {
	a, b := pair(t)
	ctx, cancel := context.WithCancel(t.Context())
	handlerEnded, callEnded := hang(ctx, t, a, b)
	cancel()
	if err := next(t, handlerEnded); err == nil {
		t.Error("the handler's context did not end")
	}
	if err := next(t, callEnded); !errors.Is(err, context.Canceled) || errors.Is(err, ErrUnreachable) {
		t.Errorf("got %v, want only the cancellation", err)
	}
}

func TestRestartedPeerIsReachedOnTheFirstTry(t *testing.T) {
	key := NewKey()
	a, b := startHost(t, Config{}), startHost(t, Config{Key: key})
	roster := rosterOf(a, b)
	a.SetRoster(roster)
	b.SetRoster(roster)
	_, callEnded := hang(t.Context(), t, a, b)
	testbed.Must(t, b.Close())
	_, again := a.Call(t.Context(), b.ID(), "echo", nil)
	for _, err := range []error{next(t, callEnded), again} {
		if !errors.Is(err, ErrUnreachable) {
			t.Errorf("a stopped peer gave %v", err)
		}
	}
	startHost(t, Config{Key: key, Listen: b.Addrs()[0]}).SetRoster(roster)
	_, err := a.Call(t.Context(), b.ID(), "echo", nil)
	testbed.Must(t, err)
}

func TestFrozenPeerIsUnreachableUntilItThaws(t *testing.T) {
	t.Parallel()
	a, b, network := freezablePair(t)
	_, callEnded := hang(t.Context(), t, a, b)
	network.freeze()
	_, opening := a.Call(t.Context(), b.ID(), "echo", nil)
	for err, unsent := range map[error]bool{next(t, callEnded): false, opening: true} {
		if !errors.Is(err, ErrUnreachable) || errors.Is(err, ErrUnsent) != unsent {
			t.Errorf("a frozen peer gave %v", err)
		}
	}
	eventually(t, "the dead connection is dropped", func() bool { return !a.Connected(b.ID()) })
	network.thaw()
	eventually(t, "the peer answers", func() bool { return reaches(t.Context(), a, b.ID()) })
}

func BenchmarkCall(b *testing.B) {
	from, to := pair(b)
	for b.Loop() {
		_, err := from.Call(b.Context(), to.ID(), "echo", make([]byte, 200))
		testbed.Must(b, err)
	}
}
