package node

import (
	"context"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
)

func TestARefusedStartLeavesNoTrace(t *testing.T) {
	founder := start(t, loopback(t, "a", nil))
	busy := must(net.Listen("tcp", "127.0.0.1:0"))
	defer busy.Close()
	broken := filepath.Join(t.TempDir(), "broken.hcl")
	if err := os.WriteFile(broken, []byte(`service "x" {}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for want, spoil := range map[string]func(*Config){
		"--bootstrap":  func(c *Config) { c.Join = "" },
		"ticket":       func(c *Config) { c.Join = c.Join[:len(c.Join)-3] },
		"--http":       func(c *Config) { c.HTTP = busy.Addr().String() },
		"--listen":     func(c *Config) { c.Listen = busy.Addr().String() },
		"name":         func(c *Config) { c.Name = "A" },
		"broken.hcl:1": func(c *Config) { c.Files = []string{broken} },
		"twice":        func(c *Config) { c.Services = []Service{echo("x"), echo("x")} },
		"node.Func":    func(c *Config) { c.Services = []Service{{}} },
	} {
		config := loopback(t, "b", founder)
		spoil(&config)
		if _, err := Start(t.Context(), config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word about %s", err, want)
		}
		if _, err := os.Stat(config.DataDir); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("%s: the data folder was made", want)
		}
	}
	if members := founder.peer.repo.Members(); len(members) != 1 {
		t.Errorf("members: %v", members)
	}
}

func TestAPeerKeepsItsIdentityAndRegistrations(t *testing.T) {
	config := loopback(t, "a", nil, echo("in.go"))
	first := start(t, config)
	must(first.peer.Register(t.Context(), []api.File{{Name: "s.hcl", Dir: t.TempDir(), Text: `
service "kept" {
  http { url = "http://127.0.0.1:1" }
}
service "dropped" {
  http { url = "http://127.0.0.1:1" }
}`}}))
	refusal(t, first.peer.Unregister(t.Context(), "droped"), api.CodeNotFound, `Did you mean "dropped"?`)
	if err := first.peer.Unregister(t.Context(), "dropped"); err != nil {
		t.Fatal(err)
	}
	_, err := Start(t.Context(), config)
	refusal(t, err, api.CodeConflict, "in use")
	stop(t, first)

	config.Name, config.Services = "", nil
	second := start(t, config)
	if second.peer.repo.Self() != first.peer.repo.Self() || second.Token() != first.Token() {
		t.Errorf("%v came back as %v", first.peer.repo.Self(), second.peer.repo.Self())
	}
	if services := must(second.peer.Services(t.Context())).Services; len(services) != 1 || services[0].Name != "kept" {
		t.Errorf("services: %+v", services)
	}
}

func TestACallCutShortByShutdownIsRepeatedAsTheSameAttempt(t *testing.T) {
	calls, release := make(chan Call, 2), make(chan struct{})
	config := loopback(t, "a", nil, held(calls, release))
	first := start(t, config)
	deploy(t, first, oneStep("p", "work", ""))
	id := must(first.Start(t.Context(), "p", "", nil))
	before := <-calls
	stop(t, first)
	_, err := first.Start(t.Context(), "p", "", nil)
	refusal(t, err, api.CodeUnavailable, "stopping")

	close(release)
	ended := finish(t, start(t, config), id)
	if after := <-calls; after != before || before.Attempt != 1 || before.Instance != id || ended.Status != api.Completed {
		t.Errorf("%+v, then %+v, and the instance is %s", before, after, ended.Status)
	}
}

func TestGoFunctionsFailAsDocumented(t *testing.T) {
	n := start(t, loopback(t, "a", nil,
		Func("typed", func(_ context.Context, n int) (int, error) { return n, nil }),
		Func("flaky", func(context.Context, any) (any, error) { return nil, errors.New("busy") }),
		Func("refusing", func(context.Context, any) (any, error) { return nil, &Error{Code: "no", Message: "never"} }),
		Func("garbled", func(context.Context, any) (chan int, error) { return make(chan int), nil }),
	))
	for service, want := range map[string]struct {
		code, status string
		attempts     int
	}{
		"typed": {"bad_input", "failed", 1}, "flaky": {"error", "failed", 3},
		"refusing": {"no", "failed", 1}, "garbled": {"bad_output", "unknown", 1},
	} {
		deploy(t, n, oneStep("p", service, `retry { backoff = "1ms" }`))
		ended := run(t, n, "p", "text")
		if ended.Error == nil || ended.Error.Code != want.code || len(ended.Steps) != want.attempts || ended.Steps[0].Status != want.status {
			t.Errorf("%s: error %+v after %+v", service, ended.Error, ended.Steps)
		}
	}
}

func TestAWaitEndsWhenItsSeatStops(t *testing.T) {
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, oneStep("p", "absent", ""))
	id := must(n.Start(t.Context(), "p", "", nil))
	n.peer.driver.Stop() // as after a failed commit: the store stays open
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	refusal(t, n.Wait(ctx, id, nil), api.CodeUnavailable, "stopping")
}

func TestOversizedFilesAndKeysAreTooLarge(t *testing.T) {
	n := start(t, loopback(t, "a", nil))
	refusal(t, n.Deploy(t.Context(), "big.hcl", strings.Repeat("#", 4<<20+1)), api.CodeTooLarge, "big.hcl", "4 MiB")
	_, err := n.Start(t.Context(), "p", strings.Repeat("k", maxKey+1), nil)
	refusal(t, err, api.CodeTooLarge, "1024")
}
