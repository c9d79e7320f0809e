package node

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestAFullBacklogRefusesOnlyTheStartsThatNeedItsService(t *testing.T) {
	const limit = 5
	var mended atomic.Bool
	flaky := Func("work", func(context.Context, any) (any, error) {
		if !mended.Load() {
			return nil, errors.New("not yet")
		}
		return nil, nil
	})
	config := loopback(t, "a", nil, echo("other"))
	config.MaxBacklog = limit
	a := start(t, config)
	deploy(t, a, oneStep("p", "work", "retry {\nforever = true\nbackoff = \"200ms\"\nmax_backoff = \"200ms\"\n}")+oneStep("unrelated", "other", ""))
	register(t, a, "/", triggerBlock("t", hookSource))
	var ids []string
	for range limit {
		ids = append(ids, must(a.Start(t.Context(), "p", "", nil)))
	}
	refused := func(n *Node) {
		t.Helper()
		_, err := n.Start(t.Context(), "p", "", nil)
		refusal(t, err, api.CodeOverloaded, `"work"`, "the peer a", "--max-backlog")
	}
	refused(a)
	if findings := must(a.peer.Doctor(t.Context())).Findings; !slices.ContainsFunc(findings, func(f api.Finding) bool { return f.Code == "backlog_full" }) {
		t.Errorf("doctor finds only %+v", findings)
	}
	if status, _ := postHook(t, a.URL()+"/hooks/t", "sesame", "{}"); status != http.StatusTooManyRequests {
		t.Errorf("the webhook answered %d", status)
	}
	completes(t, a, must(a.Start(t.Context(), "unrelated", "", 1)), "1")

	stop(t, a)
	a = start(t, config)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, a.URL()+"/v1/instances", strings.NewReader(`{"process":"p"}`)))
	request.Header.Set("Authorization", "Bearer "+a.Token())
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	if response.Body.Close(); response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" {
		t.Errorf("after a restart the answer is %d with %v", response.StatusCode, response.Header)
	}

	b := start(t, loopback(t, "b", a))
	version := must(b.peer.repo.Resolve(t.Context(), "p"))
	eventually(t, "another peer hears of the backlog", func() bool { return b.peer.overloaded(version.Plan) != nil })
	refused(b)

	start(t, loopback(t, "c", a, flaky))
	mended.Store(true)
	for _, id := range ids {
		completes(t, a, id, "null")
	}
	eventually(t, "starts are taken again", func() bool { return b.peer.overloaded(version.Plan) == nil })
	completes(t, b, must(b.Start(t.Context(), "p", "", nil)), "null")
}

func TestCallsThatWaitForAPlaceOrARetryCountAsBacklog(t *testing.T) {
	calls := make(chan Call, 1)
	slow := held(calls, nil)
	slow.Concurrency = 1
	config := loopback(t, "a", nil, slow, Func("failing", func(context.Context, any) (any, error) { return nil, errors.New("no") }))
	config.MaxBacklog = 3
	n := start(t, config)
	deploy(t, n, oneStep("queues", "work", "")+oneStep("retries", "failing", `retry { backoff = "1h" }`))
	for process, fits := range map[string]int{"queues": 4, "retries": 3} {
		var last string
		for range fits {
			last = must(n.Start(t.Context(), process, "", nil))
		}
		version := must(n.peer.repo.Resolve(t.Context(), process))
		eventually(t, process+" fills the backlog", func() bool { return n.peer.overloaded(version.Plan) != nil })
		must(n.peer.Cancel(t.Context(), last, false))
		eventually(t, "a cancel makes room", func() bool { return n.peer.overloaded(version.Plan) == nil })
	}
}

func TestAWebhookIsRefusedWhenItsEventsPileUp(t *testing.T) {
	config := loopback(t, "a", nil)
	config.MaxBacklog = 2
	n := start(t, config)
	register(t, n, "/", triggerBlock("t", hookSource)) // its process is not deployed
	fire(t, n, "1")
	fire(t, n, "2")
	if status, _ := postHook(t, n.URL()+"/hooks/t", "sesame", "3"); status != http.StatusTooManyRequests {
		t.Errorf("the webhook answered %d", status)
	}
}
