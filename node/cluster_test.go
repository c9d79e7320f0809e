package node

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("it never happened that " + what)
		}
	}
}

func refusal(t *testing.T, err error, code string, words ...string) {
	t.Helper()
	refused, ok := errors.AsType[*api.Error](err)
	if !ok || refused.Code != code {
		t.Fatalf("got %#v, want the code %s", err, code)
	}
	for _, word := range words {
		if !strings.Contains(refused.Message, word) {
			t.Errorf("%q lacks %q", refused.Message, word)
		}
	}
}

// loopback configures a peer that joins a member, or founds a cluster if that is nil.
func loopback(t testing.TB, name string, member *Node, services ...Service) Config {
	config := Config{
		Name: name, DataDir: filepath.Join(t.TempDir(), name), Bootstrap: member == nil,
		Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DisableMDNS: true, Services: services,
	}
	if member != nil {
		config.Join = must(member.Invite(t.Context(), time.Hour))
	}
	return config
}

func start(t testing.TB, config Config) *Node {
	t.Helper()
	n, err := Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { stop(t, n) })
	return n
}

// stop does not wait for running calls.
func stop(t testing.TB, n *Node) {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	if err := n.Shutdown(ctx); err != nil {
		t.Error(err)
	}
}

func deploy(t testing.TB, n *Node, text string) {
	t.Helper()
	if err := n.Deploy(t.Context(), "test.hcl", text); err != nil {
		t.Fatal(err)
	}
}

func finish(t testing.TB, n *Node, id string) api.Instance {
	t.Helper()
	return must(n.peer.Inspect(t.Context(), id, api.InspectOptions{Wait: patience}))
}

func run(t testing.TB, n *Node, process string, input any) api.Instance {
	t.Helper()
	return finish(t, n, must(n.Start(t.Context(), process, "", input)))
}

func echo(name string) Service {
	return Func(name, func(_ context.Context, v json.RawMessage) (json.RawMessage, error) { return v, nil })
}

// held is the service "work", which reports each call, and answers when it is released.
func held(calls chan<- Call, release <-chan struct{}) Service {
	return Func("work", func(ctx context.Context, _ any) (any, error) {
		calls <- CallFrom(ctx)
		select {
		case <-release:
			return nil, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	})
}

func oneStep(process, service, more string) string {
	return "process \"" + process + "\" {\n step \"only\" {\n service = \"" + service + "\"\n input = input\n" + more + "\n }\n}\n"
}
