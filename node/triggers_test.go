package node

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/value"
)

const hookSource = `webhook { secret = "sesame" }`

func triggerBlock(name string, lines ...string) string {
	return "trigger \"" + name + "\" {\nprocess = \"p\"\n" + strings.Join(lines, "\n") + "\n}\n"
}

func register(t testing.TB, n *Node, dir, text string) (warnings string) {
	t.Helper()
	registered, err := n.peer.Register(t.Context(), []api.File{{Name: "t.hcl", Dir: dir, Text: text}})
	testbed.Must(t, err)
	return strings.Join(registered.Warnings, "\n")
}

func listedTriggers(n *Node) []api.Trigger {
	return must(n.peer.Triggers(context.Background())).Triggers
}

func postHook(t testing.TB, url, secret, body string) (status int, id string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+secret)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	var answer struct{ ID string }
	testbed.Must(t, json.NewDecoder(response.Body).Decode(&answer))
	return response.StatusCode, answer.ID
}

func fire(t testing.TB, n *Node, body string) (id string) {
	t.Helper()
	status, id := postHook(t, n.URL()+"/hooks/t", "sesame", body)
	if status != http.StatusAccepted {
		t.Fatalf("the webhook answered %d", status)
	}
	return id
}

func TestWebhooksAnswerOnBothListeners(t *testing.T) {
	calls, release := make(chan Call, 1), make(chan struct{})
	config := loopback(t, "a", nil, held(calls, release))
	config.Hooks = "127.0.0.1:0"
	n := start(t, config)
	deploy(t, n, oneStep("p", "work", ""))
	register(t, n, "", triggerBlock("t", hookSource, "when = event.body == 1")+triggerBlock("calls", `call { service = "none" }`))
	own := strings.TrimSuffix(listedTriggers(n)[1].URL, "/hooks/t")
	if own == n.URL() {
		t.Fatalf("the webhook is listed on the API's address")
	}
	for _, c := range []struct {
		url, secret, body string
		want              int
	}{
		{own + "/hooks/t", "sesame", "0", 202},
		{n.URL() + "/hooks/t", "sesame", "0", 202},
		{n.URL() + "/hooks/t", n.Token(), "1", 401},
		{own + "/hooks/t", "sesame", "{", 400},
		{own + "/hooks/t", "sesame", strings.Repeat(" ", value.MaxSize+1), 413},
		{own + "/hooks/calls", "sesame", "1", 404},
		{own + "/hooks/other", "sesame", "1", 404},
		{own + "/v1/tickets", n.Token(), "", 404},
	} {
		if status, id := postHook(t, c.url, c.secret, c.body); status != c.want || id != "" {
			t.Errorf("%s: got %d and the id %q, want %d and none", c.url, status, id, c.want)
		}
	}
	id := fire(t, n, "1")
	if call := <-calls; call.Instance != id || must(n.peer.find(t.Context(), id, 0)).Trigger != "t" {
		t.Errorf("%s is not the trigger's instance, which made %+v", id, call)
	}
	closed := make(chan error)
	go func() { closed <- n.Close() }()
	eventually(t, "a stopping peer refuses", func() bool {
		status, _ := postHook(t, own+"/hooks/t", "sesame", "0")
		return status == http.StatusServiceUnavailable
	})
	close(release)
	testbed.Must(t, <-closed)
}

func TestFailedEventsAreKeptShownAndFreed(t *testing.T) {
	n := start(t, loopback(t, "a", nil, echo("work")))
	if warnings := register(t, n, "", triggerBlock("t", hookSource, "input = event.body.typo")); !strings.Contains(warnings, "not deployed") {
		t.Errorf("warnings: %q", warnings)
	}
	undeployed, mistyped, unwanted := fire(t, n, `{"typo":1,"n":1}`), fire(t, n, `{"n":2}`), fire(t, n, `{"n":3}`)
	if got := listedTriggers(n)[0]; got.Events != 3 || got.Backlog != 3 || got.Failed != 3 || got.ErrorID != unwanted || !strings.Contains(got.Error, "typo") {
		t.Errorf("listed as %+v", got)
	}
	kept := must(n.peer.Inspect(t.Context(), mistyped, api.InspectOptions{}))
	if !strings.Contains(string(kept.Event), `"body":{"n":2}`) || !strings.Contains(kept.Waiting[0].Reason, "t.hcl:4") {
		t.Errorf("the event %s waits for %+v", kept.Event, kept.Waiting)
	}
	must(n.peer.Cancel(t.Context(), unwanted, false))
	if got := listedTriggers(n)[0]; got.Failed != 2 || got.ErrorID != mistyped {
		t.Errorf("after the cancel: %+v", got)
	}
	deploy(t, n, oneStep("p", "work", ""))
	if ended := finish(t, n, undeployed); string(ended.Output) != "1" {
		t.Errorf("after the deploy: %+v", ended)
	}

	testbed.Must(t, n.peer.Unregister(t.Context(), "t"))
	if got := listedTriggers(n); len(got) != 1 || got[0].Registered || got[0].Failed != 1 || got[0].ErrorID != mistyped {
		t.Errorf("once unregistered: %+v", got)
	}
	register(t, n, "", triggerBlock("t", hookSource, "input = event.body.n"))
	if ended := finish(t, n, mistyped); string(ended.Output) != "2" || ended.Event != nil || finish(t, n, unwanted).Status != api.Cancelled {
		t.Errorf("after the register: %+v", ended)
	}
	testbed.Must(t, n.peer.Unregister(t.Context(), "t"))
	if got := listedTriggers(n); len(got) != 0 {
		t.Errorf("with no events left: %+v", got)
	}
}

func TestOnlyAWantedEventNeedsAnID(t *testing.T) {
	n := start(t, loopback(t, "a", nil, echo("work")))
	deploy(t, n, oneStep("p", "work", ""))
	register(t, n, "", triggerBlock("t", "webhook {", `secret = "sesame"`, "id = event.body.order", "}", `when = event.body.type == "order"`))
	if id := fire(t, n, `{"type":"ping"}`); id != "" || listedTriggers(n)[0].Backlog != 0 {
		t.Errorf("a ping has the id %q, and left %+v", id, listedTriggers(n))
	}
	if id := fire(t, n, `{"type":"order"}`); id == "" || listedTriggers(n)[0].ErrorID != id {
		t.Errorf("an order without a number has the id %q, and left %+v", id, listedTriggers(n))
	}
}

func TestAPositionLastsUntilItsTriggerIsUnregistered(t *testing.T) {
	dir := t.TempDir()
	block := triggerBlock("t", "files {\ndir = \"in\"\nsettle = \"10ms\"\n}")
	config := loopback(t, "a", nil, echo("work"))
	n := start(t, config)
	deploy(t, n, oneStep("p", "work", ""))
	add := func(name, position string, instances int) {
		t.Helper()
		testbed.Must(t, os.WriteFile(filepath.Join(dir, "in", name), nil, 0o600))
		eventually(t, "it has reported "+position, func() bool { return listedTriggers(n)[0].Position == position+" in "+filepath.Join(dir, "in") })
		if got := must(n.peer.Instances(t.Context(), api.Filter{Limit: 100})).Instances; len(got) != instances {
			t.Fatalf("%d instances at %s, want %d", len(got), position, instances)
		}
	}
	if warnings := register(t, n, dir, block); !strings.Contains(warnings, "cannot read") {
		t.Errorf("warnings: %q", warnings)
	}
	eventually(t, "the missing folder is shown", func() bool { return listedTriggers(n)[0].SourceError != "" })
	testbed.Must(t, os.Mkdir(filepath.Join(dir, "in"), 0o700))
	add("a", "1 file", 1)
	register(t, n, dir, block)
	add("b", "2 files", 2)
	stop(t, n)
	n = start(t, config)
	add("c", "3 files", 3)
	testbed.Must(t, n.peer.Unregister(t.Context(), "t"))
	register(t, n, dir, block)
	add("d", "4 files", 7)
}

func TestAServiceAndATriggerMayShareAName(t *testing.T) {
	n := start(t, loopback(t, "a", nil, echo("t")))
	deploy(t, n, oneStep("p", "work", ""))
	if warnings := register(t, n, "", triggerBlock("t", `call { service = "elsewhere" }`)); !strings.Contains(warnings, `not provide the service "elsewhere"`) {
		t.Errorf("warnings: %q", warnings)
	}
	refusal(t, n.peer.Unregister(t.Context(), "t"), api.CodeConflict, "service:t or trigger:t")
	testbed.Must(t, n.peer.Unregister(t.Context(), "trigger:t"))
	refusal(t, n.peer.Unregister(t.Context(), "trigger:t"), api.CodeNotFound)
	testbed.Must(t, n.peer.Unregister(t.Context(), "t"))
}

func TestASecretThatGoesMissingLetsNobodyIn(t *testing.T) {
	dir := t.TempDir()
	secret, block := filepath.Join(dir, "secret"), triggerBlock("t", `webhook { secret = file("secret") }`)
	config := loopback(t, "a", nil)
	n := start(t, config)
	_, err := n.peer.Register(t.Context(), []api.File{{Name: "t.hcl", Dir: dir, Text: block}})
	refusal(t, err, api.CodeInvalid, `cannot register the trigger "t": t.hcl:3`)
	testbed.Must(t, os.WriteFile(secret, []byte("sesame\n"), 0o600))
	register(t, n, dir, block)
	stop(t, n)
	testbed.Must(t, os.WriteFile(secret, nil, 0o600))
	n = start(t, config)
	if status, _ := postHook(t, n.URL()+"/hooks/t", "", "1"); status != http.StatusServiceUnavailable || listedTriggers(n)[0].SourceError == "" {
		t.Errorf("got %d, and the trigger is %+v", status, listedTriggers(n))
	}
}

func TestEventsStartWithNoBackboneInReach(t *testing.T) {
	founder := start(t, loopback(t, "a", nil))
	deploy(t, founder, `process "p" { output = input.body }`)
	config := loopback(t, "b", founder)
	config.OffBackbone, config.Files = true, []string{filepath.Join(t.TempDir(), "t.hcl")}
	testbed.Must(t, os.WriteFile(config.Files[0], []byte(triggerBlock("t", hookSource)), 0o600))
	stop(t, start(t, config))
	stop(t, founder)
	config.Files = nil
	n := start(t, config)
	if ended := finish(t, n, fire(t, n, "1.10")); string(ended.Output) != "1.10" {
		t.Errorf("%+v", ended)
	}
}

func TestFailedEventsAreListedOnlyByTheirTrigger(t *testing.T) {
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, `process "p" { output = input }`)
	register(t, n, "", triggerBlock("t", hookSource, "input = event.body.n"))
	finish(t, n, fire(t, n, `{"n": 1}`))
	fire(t, n, "{}")
	fire(t, n, "{}")
	for filter, want := range map[api.Filter]int{{}: 1, {Trigger: "t"}: 3, {Trigger: "t", Active: true}: 2, {Trigger: "u"}: 0} {
		if got := must(n.peer.Instances(t.Context(), filter)).Instances; len(got) != want {
			t.Errorf("%+v lists %d, want %d", filter, len(got), want)
		}
	}
}
