package node

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const bulkProcesses = `
process "idle" {
  wait "w" { signal = "go" }
}
process "parent" {
  try "t" {
    option "first" {
      step "child" { process = "idle" }
    }
    option "second" {
      let "fallback" { value = 1 }
    }
  }
}
process "trap" {
  step "book" {
    service = "echo"
    compensate { service = "refuse" }
  }
  fail "stop" { code = "no" }
}`

func startMany(t *testing.T, n *Node, process string, count int) (ids []string) {
	for range count {
		ids = append(ids, must(n.Start(t.Context(), process, "", nil)))
	}
	return ids
}

func wantTally(t *testing.T, got api.Tally, changed, unchanged, failed int) {
	t.Helper()
	if got.Changed != changed || got.Unchanged != unchanged || got.Failed != failed || len(got.Reasons) != unchanged+failed {
		t.Errorf("%+v, want %d changed, %d unchanged and %d failed", got, changed, unchanged, failed)
	}
}

func TestBulkActionsTouchWhatWasPreviewed(t *testing.T) {
	ctx := t.Context()
	refuse := Func("refuse", func(context.Context, any) (any, error) { return nil, &Error{Code: "late"} })
	a := start(t, loopback(t, "a", nil, echo("echo"), refuse))
	b := start(t, loopback(t, "b", a))
	deploy(t, a, bulkProcesses)
	idle := append(startMany(t, a, "idle", 7), startMany(t, b, "idle", 7)...)
	stuck := startMany(t, b, "trap", 3)
	for _, id := range stuck {
		finish(t, a, id)
	}

	for _, age := range []time.Duration{time.Hour, 200 * 365 * 24 * time.Hour} {
		if old := must(a.peer.PreviewCancel(ctx, api.Selector{OlderThan: age})); old.Count != 0 {
			t.Errorf("older than %v: %v", age, old.IDs)
		}
	}
	eventually(t, "all are older than a millisecond", func() bool {
		return must(a.peer.PreviewCancel(ctx, api.Selector{OlderThan: time.Millisecond})).Count == len(idle)+len(stuck)
	})
	preview := must(a.peer.PreviewCancel(ctx, api.Selector{Process: "idle"}))
	if !slices.Equal(slices.Sorted(slices.Values(preview.IDs)), slices.Sorted(slices.Values(idle))) || len(preview.Sample) != api.SampleSize {
		t.Fatalf("preview: %+v", preview)
	}
	late := startMany(t, a, "idle", 1)
	wantTally(t, must(a.peer.CancelMany(ctx, api.BulkCancel{IDs: preview.IDs, Status: api.Stuck, Force: true})), 0, len(idle), 0)
	wantTally(t, must(a.peer.CancelMany(ctx, api.BulkCancel{IDs: preview.IDs, Status: api.Running})), len(idle), 0, 0)
	wantTally(t, must(a.peer.CancelMany(ctx, api.BulkCancel{IDs: preview.IDs})), 0, len(idle), 0)
	if status := must(a.peer.find(ctx, late[0], 0)).Status; status != api.Running {
		t.Errorf("one that started after the preview is %s", status)
	}
	_, err := a.peer.CancelMany(ctx, api.BulkCancel{IDs: []string{late[0], late[0][:8]}})
	refusal(t, err, api.CodeInvalid, "whole")

	if preview = must(a.peer.PreviewRetry(ctx, api.Selector{})); !slices.Equal(preview.IDs, stuck) {
		t.Fatalf("to retry: %v, want %v", preview.IDs, stuck)
	}
	wantTally(t, must(a.peer.RetryMany(ctx, api.BulkRetry{IDs: slices.Concat(stuck, stuck, late), Skip: true})), len(stuck), 1, 0)

	away := startMany(t, b, "idle", 2)
	stop(t, b)
	tally := must(a.peer.CancelMany(ctx, api.BulkCancel{IDs: append(away, late...)}))
	wantTally(t, tally, 1, 0, len(away))
	if preview = must(a.peer.PreviewCancel(ctx, api.Selector{})); !slices.Equal(tally.Unreachable, []string{"b"}) || !slices.Equal(preview.Unreachable, []string{"b"}) {
		t.Errorf("unreachable: %v and %v", tally.Unreachable, preview.Unreachable)
	}
}

func TestABulkCancelLeavesChildrenToTheirParents(t *testing.T) {
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, bulkProcesses)
	parents := startMany(t, n, "parent", 3)
	var preview api.Preview
	eventually(t, "the children run", func() bool {
		preview = must(n.peer.PreviewCancel(t.Context(), api.Selector{}))
		return preview.Children == len(parents)
	})
	wantTally(t, must(n.peer.CancelMany(t.Context(), api.BulkCancel{IDs: preview.IDs})), len(parents), 0, 0)
	for _, id := range parents {
		if status := finish(t, n, id).Status; status != api.Cancelled {
			t.Errorf("a parent is %s", status)
		}
	}
	if left := must(n.peer.PreviewCancel(t.Context(), api.Selector{})); left.Count != 0 {
		t.Errorf("left: %+v", left.Sample)
	}
}
