//go:build unix

package service

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
)

func shell(script string, attributes ...string) string {
	return fmt.Sprintf("exec {\ncommand = [\"sh\", \"-c\", %q]\n%s\n}", script, strings.Join(attributes, "\n"))
}

func TestExecOutcomes(t *testing.T) {
	t.Setenv("TEST_TOKEN", "swordfish-0123456789")
	dir := filepath.Join(t.TempDir(), "with space")
	if err := os.MkdirAll(filepath.Join(dir, "sub"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(dir, "sub", "run"), []byte("#!/bin/sh\nbasename \"$PWD\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	const (
		input   = `{"n":1.10,"s":"$(id); *","nul":"\u0000"}`
		text    = `output = "text"`
		decline = `echo '{"error":{"code":"declined","message":"no funds"}}'; exit 3`
	)
	for body, want := range map[string]string{
		shell(`cat`):                           "ok " + input,
		shell(`echo`):                          "ok null",
		shell(`true`, text):                    "ok null",
		shell(`printf 'a\n\n'`, text):          `ok "a\n"`,
		shell(`printf '\377'`, text):           "permanent bad_output unknown:",
		shell(`echo hello`):                    "permanent bad_output unknown:",
		shell(`yes`):                           "permanent too_large unknown:",
		shell(decline):                         "permanent declined: no funds",
		shell(decline, `transient = [3]`):      "transient exit: no funds",
		shell(`echo why >&2; exit 7`):          "transient exit: sh exited with status 7: why",
		shell(`exit 7`, `permanent = [7]`):     "permanent exit:",
		shell(`kill -9 $$`):                    "transient exit unknown: sh ended with signal: killed",
		shell(`echo 0; exit 1`, `ok = [1]`):    "ok 0",
		shell(`echo 1`, `result = input.nope`): "permanent expression unknown: s.hcl:4:",

		shell(`echo junk; exit 1`, `ok = [1]`, `result = response.status == 0`):                    "ok false",
		shell(`echo '{"a":[1.0]}'`, `result = response.body.a`):                                    "ok [1.0]",
		shell(`echo full; exit 4`, text, `error_code = "${response.body}_${response.status}"`):     "transient full_4:",
		shell(`exit 4`, `error_code = response.body.code`):                                         "transient exit:",
		shell(`echo $OSIRIS_KEY $OSIRIS_INSTANCE $OSIRIS_STEP $OSIRIS_ATTEMPT $OSIRIS_PEER`, text): `ok "k1 i1 st 2 p1"`,
		shell(`echo "$A $B"`, text, `env = { A = call.key, B = try(env("NOT_SET_ANYWHERE"), 5) }`): `ok "k1 5"`,
		shell(`echo "bad $T" >&2; exit 1`, `env = { T = env("TEST_TOKEN") }`):                      "transient exit: sh exited with status 1: bad [hidden]",
		shell(`true`, `env = { T = env("NOT_SET_ANYWHERE") }`):                                     "unavailable no_provider: s.hcl:4: env:",
		shell(`true`, `env = { T = file("absent") }`):                                              "unavailable no_provider: s.hcl:4: file:",
		shell(`true`, `result = substr(file("sub/run"), 0, 2)`):                                    `ok "#!"`,
		shell(`./run`, text, `dir = "sub"`):                                                        `ok "sub"`,
		shell(`true`, `dir = "absent"`):                                                            "unavailable no_provider: cannot start sh",
		"exec {\ncommand = [\"sub/run\"]\n" + text + "\n}":                                         `ok "with space"`,
		"exec {\ncommand = [\"echo\", input.s, input.n]\n" + text + "\n}":                          `ok "$(id); * 1.10"`,
		`exec { command = ["./absent"] }`:                                                          "unavailable no_provider: cannot start ./absent",
		`exec { command = ["echo", input.nul] }`:                                                   "permanent expression: s.hcl:2: command element 1 must not",
		`exec { command = ["echo", format("%4000000s", input.s)] }`:                                "permanent too_large: echo: the arguments",
		`exec { command = ["echo", 1 + "${format("%45s", "")}${env("TEST_TOKEN")}"] }`:             `permanent expression: s.hcl:2: expected a number, but got the string "` + strings.Repeat(" ", 45) + `[hidden]...`,
	} {
		t.Run(want, func(t *testing.T) { wantOutcome(t, load(t, dir, body).Run(t.Context(), request(input)), want) })
	}
}

func TestExecLargeStreams(t *testing.T) {
	large := `"` + strings.Repeat("x", 4<<20) + `"`
	wantOutcome(t, load(t, t.TempDir(), shell(`cat`)).Run(t.Context(), request(large)), "ok "+large)
	got := load(t, t.TempDir(), shell(`yes noise | head -c 500000 >&2; echo the end >&2; exit 1`)).Run(t.Context(), request(large))
	if !strings.HasSuffix(got.Message, "the end") || len(got.Message) > 2*maxMessage {
		t.Errorf("a message of %d bytes: %.80s", len(got.Message), got.Message)
	}
}

func TestBackgroundChildNeitherDelaysNorDies(t *testing.T) {
	dir := t.TempDir()
	s := load(t, dir, shell(`(while [ ! -e go ] && [ -d "$PWD" ]; do sleep 0.02; done; echo late; echo >alive) & echo 1`))
	wantOutcome(t, s.Run(t.Context(), request(`{}`)), "ok 1")
	if err := os.WriteFile(filepath.Join(dir, "go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	awaitLine(t, filepath.Join(dir, "alive"))
}

func TestInterruptKillsTheGroup(t *testing.T) {
	dir := t.TempDir()
	s := load(t, dir, shell(`sleep 60 & echo $! >pid; wait`))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	done := make(chan call.Outcome, 1)
	go func() { done <- s.Run(ctx, request(`{}`)) }()
	pid := awaitLine(t, filepath.Join(dir, "pid"))
	interrupt()
	wantOutcome(t, <-done, "transient cancelled unknown:")
	awaitDeath(t, pid)
}

func TestExecTimeout(t *testing.T) {
	s := load(t, t.TempDir(), "timeout = \"200ms\"\n"+shell(`sleep 60`))
	wantOutcome(t, s.Run(t.Context(), request(`{}`)), "transient timeout unknown:")
}

func TestProgramDiesWithItsPeer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has a parent-death signal")
	}
	const peerDir = "TEST_PEER_DIR"
	if dir := os.Getenv(peerDir); dir != "" {
		load(t, dir, shell(`echo $$ >pid; exec sleep 60`)).Run(t.Context(), request(`{}`))
		return
	}
	dir := t.TempDir()
	peer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	peer.Env = append(peer.Environ(), peerDir+"="+dir)
	if err := peer.Start(); err != nil {
		t.Fatal(err)
	}
	pid := awaitLine(t, filepath.Join(dir, "pid"))
	_ = peer.Process.Kill()
	_ = peer.Wait()
	awaitDeath(t, pid)
}

func TestMarkerIsFoundAcrossReads(t *testing.T) {
	var got bytes.Buffer
	copyUntil(&got, iotest.OneByteReader(strings.NewReader("an EN, then END and more")), []byte("END"))
	if got.String() != "an EN, then " {
		t.Errorf("got %q", got.String())
	}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func awaitLine(t *testing.T, path string) string {
	t.Helper()
	var text []byte
	await(t, path, func() bool {
		text, _ = os.ReadFile(path)
		return bytes.HasSuffix(text, []byte("\n"))
	})
	return strings.TrimSpace(string(text))
}

func awaitDeath(t *testing.T, pid string) {
	t.Helper()
	id, err := strconv.Atoi(pid)
	if err != nil {
		t.Fatal(err)
	}
	await(t, "the end of process "+pid, func() bool {
		stat, _ := os.ReadFile("/proc/" + pid + "/stat") // a container may have nobody to reap orphans
		return syscall.Kill(id, 0) != nil || bytes.Contains(stat, []byte(") Z "))
	})
}
