package bench

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

func TestEachStepRunsOnAnotherPeer(t *testing.T) {
	for peers := 2; peers <= 7; peers++ {
		previous := 0 // where instances start
		for step := 1; step <= chainLength; step++ {
			var hosts []int
			for peer := range peers {
				if slices.Contains(servicesOf(peer, peers), serviceName(step)) {
					hosts = append(hosts, peer)
				}
			}
			if len(hosts) != 1 || hosts[0] == previous {
				t.Fatalf("of %d peers, step %d is on %v, after %d", peers, step, hosts, previous)
			}
			previous = hosts[0]
		}
	}
}

func TestMeasureInVirtualTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		result, err := measure(t.Context(), Config{Phase: time.Second, Notef: t.Logf}, func(context.Context) error {
			time.Sleep(400 * time.Millisecond) // three a client, the last ending after the window
			return nil
		})
		if err != nil || result.P50 != 400 || result.Samples != 3 || result.Rate64 != 160 || result.Rate512 != 1280 {
			t.Errorf("%+v, %v", result, err)
		}
	})
}

func TestFailuresAreCountedAndAWrongResultIsFatal(t *testing.T) {
	var calls atomic.Int64
	got, err := load(t.Context(), 4, 0, func(context.Context) error {
		if calls.Add(1) == 1 {
			return io.EOF
		}
		return nil
	})
	if err != nil || got.failed != 1 || int64(len(got.latencies)) != calls.Load()-1 || !errors.Is(got.firstFailure, io.EOF) {
		t.Errorf("%+v, %v", got, err)
	}
	_, err = load(t.Context(), 4, time.Hour, func(ctx context.Context) error { return runChain(ctx, echo{}) })
	if !errors.Is(err, errWrongResult) {
		t.Errorf("a peer that ran no step: %v", err)
	}
}

type echo struct{ api.Backend }

func (echo) Start(_ context.Context, request api.StartRequest, _ time.Duration) (api.Instance, error) {
	return api.Instance{Status: api.Completed, Output: request.Input}, nil
}

func TestTheDocumentHasItsStatedSize(t *testing.T) {
	if text, _ := json.Marshal(Doc{Counter: chainLength, Pad: padding}); len(text) != 200 || len(firstDoc) != 200 {
		t.Errorf("%d and %d bytes", len(text), len(firstDoc))
	}
}

func TestAPeerEndsWithItsDriver(t *testing.T) {
	var out strings.Builder
	err := ServePeer(t.Context(), strings.NewReader(`{"Name":"p"}`), &out, func(_ context.Context, spec PeerSpec) (api.Endpoint, error) {
		return api.Endpoint{URL: "url-of-" + spec.Name}, nil
	})
	if err != nil || !strings.Contains(out.String(), "url-of-p") {
		t.Errorf("%q, %v", out.String(), err)
	}
}

func TestMeterSeesThisProcess(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux reports memory")
	}
	if peak := startMeter([]int{os.Getpid()}).stop(); peak.anonymous <= 0 || peak.resident < peak.anonymous {
		t.Errorf("%+v", peak)
	}
}

func TestFillRunsExactlyThoseToRetain(t *testing.T) {
	for _, retained := range []int{0, 3, 10_007} {
		var calls atomic.Int64
		err := fill(t.Context(), Config{Retained: retained, Notef: t.Logf}, func(context.Context) error { calls.Add(1); return nil })
		if err != nil || calls.Load() != int64(retained) {
			t.Errorf("%d calls for %d: %v", calls.Load(), retained, err)
		}
	}
	if err := fill(t.Context(), Config{Retained: 5}, func(context.Context) error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("a failure gave %v", err)
	}
}
