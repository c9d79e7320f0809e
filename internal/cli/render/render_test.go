package render

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

var (
	update = flag.Bool("update", false, "rewrite the golden files")
	began  = time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	now    = began.Add(90 * time.Second)
)

func golden(t *testing.T, got string) {
	t.Helper()
	path := filepath.Join("testdata", strings.TrimPrefix(t.Name(), "Test")+".txt")
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if err != nil || got != strings.ReplaceAll(string(want), "\r\n", "\n") {
		t.Errorf("differs from %s (%v); -update rewrites it:\n%.4000s", path, err, got)
	}
}

// attempt makes a step. A name that starts with "-" is an undo; an ending that is no status is an error code.
func attempt(name, ending string, number int, path ...string) api.Step {
	name, undo := strings.CutPrefix(name, "-")
	step := api.Step{
		Name: name, Path: path, Action: "do", Service: "svc." + name, Peer: "b", Key: name, Attempt: number,
		Status: ending, Started: began, Finished: began.Add(12 * time.Millisecond),
	}
	if undo {
		step.Action = "undo"
	}
	if ending == api.Running {
		step.Finished = time.Time{}
	} else if ending != api.Completed {
		step.Status, step.Error = api.Failed, &api.Failure{Code: ending, Message: "it said no"}
	}
	return step
}

func done(name string, path ...string) api.Step { return attempt(name, api.Completed, 1, path...) }

func show(instance api.Instance, all bool) string {
	var out strings.Builder
	instance.ID, instance.Process, instance.Home, instance.Started = "0abc", "trip", "a", began
	Printer{Out: &out}.Instance(instance, now, all)
	return out.String()
}

func TestStuckSaga(t *testing.T) {
	steps := []api.Step{
		done("hold"), done("flight", "book/air"), done("room", "book/land"), attempt("card", "declined", 1, "book/land", "pay/card"),
		done("-room", "book/land"), done("-flight", "book/air"),
	}
	for n := 1; n <= 500; n++ {
		steps = append(steps, attempt("-hold", "http_503", n))
	}
	golden(t, show(api.Instance{
		Status: api.Stuck, Version: 2, Key: "k\x1b[2J", Input: json.RawMessage(`"` + strings.Repeat("é", 500) + `"`),
		Error:   &api.Failure{Step: "hold", Code: "too_late", Message: "first line\nsecond line"},
		Steps:   append(steps, attempt("-hold", "too_late", 501)),
		Waiting: []api.Waiting{{Step: "hold", Reason: "its compensation failed"}}, Unreachable: []string{"c", "d"},
	}, false))
}

func manyItems(count int) api.Instance {
	instance := api.Instance{Status: api.Running}
	for i := count - 1; i >= 0; i-- {
		item := fmt.Sprintf("files[%d]", i)
		switch {
		case i == 7:
			instance.Steps = append(instance.Steps, attempt("read", "exit", 1, item), attempt("read", api.Completed, 2, item))
		case i >= count-2:
			instance.Steps = append(instance.Steps, attempt("read", api.Running, 1, item))
			instance.Waiting = append(instance.Waiting, api.Waiting{Step: "read", Reason: "running on b"})
		default:
			instance.Steps = append(instance.Steps, done("read", item), done("sort", item, []string{"kind/even", "kind/odd"}[i%2]))
		}
	}
	return instance
}

func TestManyItems(t *testing.T) { golden(t, show(manyItems(100_000), false)) }

func TestAllUnfolds(t *testing.T) {
	if got := strings.Count(show(manyItems(100), true), "svc.read"); got != 101 {
		t.Errorf("%d attempts are shown, of 101", got)
	}
}

func TestNoKindOfFailureIsFoldedAway(t *testing.T) {
	var instance api.Instance
	for i := range 10_000 {
		item := fmt.Sprintf("pages[dir/%d]", i)
		instance.Steps = append(instance.Steps, done(fmt.Sprint("way", i%1000), item))
		if i%2 == 0 {
			instance.Steps[i] = attempt("fetch", "common", 1, item)
		}
	}
	instance.Steps = append(instance.Steps, attempt("fetch", "rare", 1, "pages[z]"))
	got := show(instance, false)
	if lines := strings.Count(got, "\n"); lines > 120 || !strings.Contains(got, "rare") || !strings.Contains(got, "4980 alike") {
		t.Errorf("%d lines:\n%.6000s", lines, got)
	}
}

func TestProgress(t *testing.T) {
	var out strings.Builder
	progress := NewProgress(Printer{Out: &out})
	view := func(after time.Duration, reason string, steps ...api.Step) {
		fmt.Fprintf(&out, "view at %v\n", after)
		progress.Update(api.Instance{Steps: steps, Waiting: []api.Waiting{{Step: "send", Reason: reason}}}, began.Add(after))
	}
	read, sending := done("read"), attempt("send", api.Running, 1, "each[0]")
	view(0, "on its way to b", read)
	view(time.Second/2, "running on b", read, sending)
	view(2*time.Second, "running on b", read, sending)
	view(3*time.Second, "running on b", read, sending)
	failed := attempt("send", "exit", 1, "each[0]")
	for i, reason := range []string{"retrying in 9s", "retrying in 8s", "retrying in 7s", "no provider"} {
		view(time.Duration(4+i)*time.Second, reason, read, failed)
	}
	view(time.Minute, "no provider", read, failed, done("-read"))
	golden(t, out.String())
}

func TestUsersTextCannotSteerATerminal(t *testing.T) {
	const hostile = "a\x1b[2J\r\x07\u009b\u202e\xffz"
	var out strings.Builder
	p := Printer{Out: &out}
	p.Linef("%s", hostile)
	p.Message(Cell{}, hostile)
	p.Table(nil, []Row{Cells(hostile)})
	if want := strings.Repeat(`a\x1b[2J\r\a\u009b\u202e`+"\ufffdz\n", 3); out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
	if got, want := ReadableJSON([]byte("[1.10,\"\u009b\u202eé\"]")), "[\n  1.10,\n  \"\\u009b\\u202eé\"\n]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestColourTakesNoWidth(t *testing.T) {
	var out strings.Builder
	Printer{Out: &out, Coloured: true}.Table(nil, []Row{{Status("up"), {Text: "x"}}, Cells("long", "y")})
	if want := "\x1b[32mup\x1b[0m    x\nlong  y\n"; out.String() != want {
		t.Errorf("got %q, want %q", out.String(), want)
	}
}
