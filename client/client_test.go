package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/client"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

const processes = approval + `
process "same" { output = input }
process "trap" {
  step "book" {
    service = "accept"
    compensate { service = "refuse" }
  }
  fail "stop" { code = "no" }
}`

func setUp(t *testing.T) (*node.Node, *client.Client) {
	t.Parallel()
	peer := startPeer(t.TempDir())
	t.Cleanup(func() { must(0, peer.Close()) })
	c := must(client.New(client.Config{URL: peer.URL() + "/", Token: peer.Token() + "\r\n"}))
	t.Cleanup(c.Close)
	if versions := must(c.Deploy(t.Context(), "p.hcl", "\ufeff"+processes)).Versions; versions["trap"] != 1 {
		t.Fatalf("versions: %v", versions)
	}
	return peer, c
}

func errorOf[T any](_ T, err error) error { return err }

func wantCode(t *testing.T, err error, code string) {
	t.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal.Code != code {
		t.Errorf("got %#v, want the code %s", err, code)
	}
}

func wantFailure(t *testing.T, err error, status, code string) {
	t.Helper()
	if failure, ok := errors.AsType[*client.Failure](err); !ok || failure.Status != status || failure.Code != code {
		t.Errorf("got %#v, want %s with %s", err, status, code)
	}
}

func listed(t *testing.T, c *client.Client, filter client.Filter) (ids []string) {
	for instance, err := range c.List(t.Context(), filter) {
		ids = append(ids, must(instance, err).ID)
	}
	return ids
}

func TestItPullsInNoEngine(t *testing.T) {
	for _, dependency := range strings.Fields(string(must(exec.Command("go", "list", "-deps", ".").Output()))) {
		for _, heavy := range []string{"libp2p", "hashicorp/hcl", "go-cty", "bbolt", "raft", "prometheus", "opentelemetry", "kin-openapi"} {
			if strings.Contains(dependency, heavy) {
				t.Errorf("it depends on %s", dependency)
			}
		}
	}
}

func TestValuesStayExact(t *testing.T) {
	_, c := setUp(t)
	const text = `{"big":12345678901234567890123,"price":1.10,"text":"<é&>"}`
	var raw json.RawMessage
	var loose map[string]any
	id := must(c.Run(t.Context(), "same", "", json.RawMessage(text), &raw))
	must(0, c.Wait(t.Context(), id, &loose))
	must(c.Run(t.Context(), "same", "", loose, &raw))
	if input := must(c.Get(t.Context(), id)).Input; string(raw) != text || string(input) != text {
		t.Errorf("%s came back as %s and %s", text, input, raw)
	}
	if _, ok := errors.AsType[*json.UnmarshalTypeError](c.Wait(t.Context(), id, new(int))); !ok {
		t.Error("an object passed for a number")
	}
}

func TestErrorsHaveCodes(t *testing.T) {
	peer, c := setUp(t)
	ctx := t.Context()
	id := must(c.Run(ctx, "same", "k", 1, nil))
	wantCode(t, errorOf(c.Start(ctx, "same", "k", 2)), client.CodeConflict)
	wantCode(t, errorOf(c.Start(ctx, "absent", "", nil)), client.CodeNotFound)
	wantCode(t, errorOf(c.Start(ctx, "same", "\xff", nil)), client.CodeInvalid)
	wantCode(t, errorOf(c.Start(ctx, "same", "", func() {})), client.CodeInvalid)
	wantCode(t, errorOf(c.Start(ctx, "same", strings.Repeat("k", 2000), nil)), client.CodeTooLarge)
	wantCode(t, errorOf(c.Signal(ctx, id, "late", "", nil)), client.CodeConflict)
	wantCode(t, errorOf(c.Deploy(ctx, "bad.hcl", "process {")), client.CodeInvalid)
	wantCode(t, c.Wait(ctx, "", nil), client.CodeNotFound)
	wantCode(t, must(client.New(client.Config{URL: peer.URL(), Token: "wrong"})).Wait(ctx, id, nil), client.CodeUnauthorized)
	wantCode(t, errorOf(client.New(client.Config{DataDir: t.TempDir()})), client.CodeUnreachable)
	for _, config := range []client.Config{{}, {URL: "127.0.0.1:1", Token: "t"}, {URL: peer.URL()}, {URL: peer.URL(), DataDir: "d"}} {
		wantCode(t, errorOf(client.New(config)), client.CodeInvalid)
	}
}

func TestCancelAndRetry(t *testing.T) {
	_, c := setUp(t)
	ctx := t.Context()
	id, err := c.Run(ctx, "trap", "", nil, nil)
	wantFailure(t, err, client.Stuck, "conflict")
	if failure := must(c.Get(ctx, id)).Failure; failure.Step != "book" || must(c.Cancel(ctx, id, client.CancelOptions{})).Changed {
		t.Errorf("it is stuck with %+v, and a cancel should change nothing", failure)
	}
	must(c.Retry(ctx, id, client.RetryOptions{Skip: true, Output: 1}))
	wantFailure(t, c.Wait(ctx, id, nil), client.Failed, "no")

	for force, status := range map[bool]string{false: client.Cancelled, true: client.Terminated} {
		id = must(c.Start(ctx, "approval", "", nil))
		brief, cancel := context.WithTimeout(ctx, time.Millisecond)
		if err := c.Wait(brief, id, nil); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a wait that ran out: %v", err)
		}
		cancel()
		must(c.Cancel(ctx, id, client.CancelOptions{Force: force}))
		wantFailure(t, c.Wait(ctx, id, nil), status, "cancelled")
	}
}

func TestListJoinsPagesAndSaysWhatItLacks(t *testing.T) {
	peer, c := setUp(t)
	var want []string
	for i := range 120 {
		want = append(want, must(c.Start(t.Context(), "approval", "", i)))
	}
	must(c.Run(t.Context(), "same", "", nil, nil))
	if slices.Reverse(want); !slices.Equal(listed(t, c, client.Filter{Active: true}), want) {
		t.Error("the list differs from what was started")
	}
	for _, err := range c.List(t.Context(), client.Filter{}) {
		must(0, err)
		break // which panics if the iterator goes on
	}

	other := must(node.Start(t.Context(), node.Config{
		Name: "b", DataDir: t.TempDir(), Join: must(peer.Invite(t.Context(), time.Minute)), Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DisableMDNS: true,
	}))
	must(0, other.Close())
	var errs []error
	for _, err := range c.List(t.Context(), client.Filter{Process: "same"}) {
		errs = append(errs, err)
	}
	if len(errs) != 2 || errs[0] != nil {
		t.Fatalf("want one instance and an error, got %v", errs)
	}
	wantCode(t, errs[1], client.CodeUnavailable)
}

func TestOnlyRequestsWithKeysAreRepeated(t *testing.T) {
	peer, direct := setUp(t)
	ctx := t.Context()
	var lose atomic.Bool // the next answer, after the peer has done the work
	proxy := httputil.NewSingleHostReverseProxy(must(url.Parse(peer.URL())))
	front := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if lose.Swap(false) {
			proxy.ServeHTTP(httptest.NewRecorder(), r)
			panic(http.ErrAbortHandler)
		}
		proxy.ServeHTTP(w, r)
	}))
	defer front.Close()
	c := must(client.New(client.Config{URL: front.URL, Token: peer.Token(), HTTPClient: front.Client()}))

	lose.Store(true)
	id := must(c.Start(ctx, "approval", "k", nil))
	lose.Store(true)
	wantCode(t, errorOf(c.Start(ctx, "approval", "", nil)), client.CodeUnreachable)
	if ids := listed(t, direct, client.Filter{}); len(ids) != 2 || ids[1] != id {
		t.Errorf("two starts made %v", ids)
	}
	lose.Store(true)
	if receipt := must(c.Signal(ctx, id, "other", "k", nil)); receipt.Changed {
		t.Errorf("the repeat was not dropped: %+v", receipt)
	}
	lose.Store(true)
	wantCode(t, errorOf(c.Signal(ctx, id, "other", "", nil)), client.CodeUnreachable)

	// Wait would try for ever, if that could mend it.
	wantCode(t, must(client.New(client.Config{URL: front.URL, Token: "t"})).Wait(ctx, id, nil), client.CodeUnreachable)
}

func TestADataFolderSaysWhichCertificateToTrust(t *testing.T) {
	t.Parallel()
	dir, base := t.TempDir(), filepath.Join(t.TempDir(), "peer")
	testbed.Certify(t, base, "127.0.0.1", time.Now().Add(time.Hour))
	peer := must(node.Start(t.Context(), node.Config{
		DataDir: dir, Name: "a", Bootstrap: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DisableMDNS: true, TLSCert: base + ".crt", TLSKey: base + ".key",
	}))
	defer peer.Close()
	c := must(client.New(client.Config{DataDir: dir}))
	defer c.Close()
	wantCode(t, errorOf(c.Get(t.Context(), "zz")), client.CodeNotFound)
	plain := must(client.New(client.Config{URL: strings.Replace(peer.URL(), "https", "http", 1), Token: "t"}))
	wantCode(t, plain.Wait(t.Context(), "zz", nil), client.CodeUnreachable)
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAWaitFollowsItsPeerToAnotherPort(t *testing.T) {
	t.Parallel()
	dir, failed := t.TempDir(), make(chan struct{}, 1000)
	peer := startPeer(dir)
	c := must(client.New(client.Config{DataDir: dir, HTTPClient: &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		response, err := http.DefaultTransport.RoundTrip(r)
		if err != nil {
			failed <- struct{}{}
		}
		return response, err
	})}}))
	must(c.Deploy(t.Context(), "p.hcl", approval))
	id, result := must(c.Start(t.Context(), "approval", "", nil)), make(chan string)
	go func() {
		var output string
		err := c.Wait(t.Context(), id, &output)
		result <- fmt.Sprint(output, err)
	}()
	must(0, peer.Close())
	<-failed
	defer startPeer(dir).Close()
	must(c.Signal(t.Context(), id, "decision", "k", "yes"))
	if got := <-result; got != "yes<nil>" {
		t.Errorf("the wait gave %s", got)
	}
}
