package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"osiris": main}) }

// TestScripts runs the real program through each script in testdata.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("XDG_STATE_HOME", env.WorkDir)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "eventually": eventually, "capture": capture, "peer": peer, "powershell": powershell, "jsonlines": jsonLines,
			"certify": func(ts *testscript.TestScript, _ bool, args []string) { // BASE HOST EXPIRES-IN
				left, err := time.ParseDuration(args[2])
				ts.Check(err)
				testbed.Certify(t, ts.MkAbs(args[0]), args[1], time.Now().Add(left))
			},
		},
	})
}

// exits CODE PROGRAM ARG... runs a program and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// eventually PATTERN PROGRAM ARG... repeats a program until it succeeds and its stdout matches.
func eventually(ts *testscript.TestScript, _ bool, args []string) {
	pattern, deadline := regexp.MustCompile(args[0]), time.Now().Add(time.Minute)
	for ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
		if time.Now().After(deadline) {
			ts.Fatalf("no output matched %s", pattern)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

// capture NAME [PATTERN] sets a variable to the last stdout, or to the pattern's group in it.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	text := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		match := regexp.MustCompile(args[1]).FindStringSubmatch(text)
		if match == nil {
			ts.Fatalf("stdout does not match %s", args[1])
		}
		text = match[1]
	}
	ts.Setenv(args[0], text)
}

// peer NAME waits until the peer with that data folder is ready.
func peer(ts *testscript.TestScript, _ bool, args []string) {
	eventually(ts, false, []string{"this peer", "osiris", "peers", "--data", args[0]})
}

// jsonlines checks that the last stderr is log entries in JSON, one on each line.
func jsonLines(ts *testscript.TestScript, _ bool, _ []string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(ts.ReadFile("stderr"), "\n"), "\n") {
		var entry map[string]any
		if json.Unmarshal([]byte(line), &entry) != nil || entry["@timestamp"] == nil || entry["@level"] == nil || entry["@message"] == nil {
			ts.Fatalf("this is no log entry: %q", line)
		}
	}
}

// powershell FILE saves the last stdout as Windows PowerShell's > does.
func powershell(ts *testscript.TestScript, _ bool, args []string) {
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(ts.ReadFile("stdout"), "\n", "\r\n"))
	ts.Check(err)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}
