package render

import (
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

func TestALongQueueIsCutShortAndCounted(t *testing.T) {
	var out strings.Builder
	lock := api.Lock{Name: "a\x1b[2J", Mode: "write", Holders: []string{"h"}, Waiters: make([]api.Waiter, 100), MoreWaiters: 99_900}
	Printer{Out: &out}.Table(nil, Locks([]api.Lock{lock}))
	if text := out.String(); strings.Count(text, "\n") != maxOwners+2 || !strings.Contains(text, "99990 more waiting") || strings.Contains(text, "\x1b") {
		t.Errorf("got:\n%s", text)
	}
}

func TestARestartIsShownOnceBetweenTheUndoAndTheNextStep(t *testing.T) {
	instance := api.Instance{Restarts: 1, Steps: []api.Step{
		{Name: "take", Key: "1", Status: api.Completed},
		{Name: "take", Key: "2", Status: api.Completed, Action: "undo"},
		{Name: "retake", Key: "3", Status: api.Completed, Restarts: 1},
	}}
	var watched, inspected strings.Builder
	progress := NewProgress(Printer{Out: &watched})
	progress.Update(instance, time.Time{})
	progress.Update(instance, time.Time{})
	Printer{Out: &inspected}.Instance(instance, time.Time{}, false)
	for _, text := range []string{watched.String(), inspected.String()} {
		parts := strings.Split(text, "restart 1: ")
		if len(parts) != 2 || !strings.Contains(parts[0], "undo take") || !strings.Contains(parts[1], "retake") {
			t.Errorf("got:\n%s", text)
		}
	}
}
