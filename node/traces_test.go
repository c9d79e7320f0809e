package node

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	oteltrace "go.opentelemetry.io/otel/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/telemetry"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const (
	callersTrace = "0af7651916cd43dd8448eb211c80319c"
	callersSpan  = "b7ad6b7169203331"
	// private is in inputs, outputs and error messages, and so must be in no span or metric.
	private = "4111-1111"
)

type span struct {
	trace, id, parent, name, peer string
	attributes                    map[string]string
}

// collector is an OTLP receiver.
type collector struct {
	url   string
	mu    sync.Mutex
	spans []span
}

func newCollector(t *testing.T) *collector {
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var data tracepb.TracesData // a request has the same fields
		if err := proto.Unmarshal(body, &data); err != nil || r.URL.Path != "/v1/traces" || bytes.Contains(body, []byte(private)) {
			t.Errorf("%s got %q: %v", r.URL, body, err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, resource := range data.ResourceSpans {
			for _, s := range resource.ScopeSpans[0].Spans {
				attributes := map[string]string{}
				for _, pair := range slices.Concat(resource.Resource.Attributes, s.Attributes) {
					attributes[pair.Key] = pair.Value.GetStringValue()
				}
				if (s.Status.GetCode() == tracepb.Status_STATUS_CODE_ERROR) != (attributes["error.type"] != "") || s.StartTimeUnixNano == 0 {
					t.Errorf("got the span %v", s)
				}
				c.spans = append(c.spans, span{
					hex.EncodeToString(s.TraceId), hex.EncodeToString(s.SpanId), hex.EncodeToString(s.ParentSpanId), s.Name, attributes["service.instance.id"], attributes,
				})
			}
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *collector) find(wanted func(span) bool) []span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(c.spans), func(s span) bool { return !wanted(s) })
}

// tree draws what lies under a span of a trace, in the order of the lines.
func (c *collector) tree(trace, parent, indent string) string {
	var lines []string
	for _, s := range c.find(func(s span) bool { return s.trace == trace && s.parent == parent }) {
		line := strings.TrimSpace(fmt.Sprintf("%s@%s %s", s.name, s.peer, s.attributes["error.type"]))
		lines = append(lines, indent+line+"\n"+c.tree(trace, s.id, indent+"  "))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

// expect checks an instance's whole trace, and returns its id.
func (c *collector) expect(t *testing.T, instance, caller, want string) string {
	t.Helper()
	own := c.find(func(s span) bool { return s.attributes["osiris.instance"] == instance })
	if len(own) == 0 {
		t.Fatalf("no span of %s, want\n%s", instance, want)
	}
	id := own[0].trace
	if got, all := c.tree(id, caller, ""), c.find(func(s span) bool { return s.trace == id }); got != want || len(all) != strings.Count(want, "\n") {
		t.Errorf("the trace has %d spans, and the tree\n%swant\n%s", len(all), got, want)
	}
	return id
}

// tracedPeers starts a, b and c, each with its services.
func tracedPeers(t *testing.T, c *collector, services ...[]Service) (peers []*Node) {
	var founder *Node
	for i, own := range services {
		config := loopback(t, string(rune('a'+i)), founder, own...)
		config.OTLP = c.url
		peers = append(peers, start(t, config))
		founder = peers[0]
	}
	return peers
}

func post(t *testing.T, url, bearer, traceparent, body string) {
	t.Helper()
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+bearer)
	request.Header.Set("traceparent", traceparent)
	response, err := http.DefaultClient.Do(request)
	testbed.Must(t, err)
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		t.Fatalf("%s answered %s", url, response.Status)
	}
}

func newest(t *testing.T, n *Node) api.Instance {
	t.Helper()
	return finish(t, n, must(n.peer.Instances(t.Context(), api.Filter{Limit: 1})).Instances[0].ID)
}

const tracedOrder = `
process "order" {
  step "hold" {
    service = "hold"
    input   = input
    compensate { service = "echo" }
  }
  parallel "both" {
    branch "pay" {
      step "charge" {
        service = "flaky"
        input   = input
        retry { backoff = "1ms" }
      }
    }
    branch "pack" {
      step "pack" { process = "packing" }
    }
  }
  start "mail" { process = "packing" }
  fail "refuse" {
    code    = "sold_out"
    message = "not for ${input}"
  }
}
process "packing" {
  step "wrap" { service = "echo" }
}
process "p" {
  step "hold" { service = "hold" }
}`

func TestAnInstanceIsOneTraceAcrossPeers(t *testing.T) {
	t.Parallel()
	var told sync.Map // by instance, the traceparent that "hold" was given
	hold := Func("hold", func(ctx context.Context, input any) (any, error) {
		told.Store(CallFrom(ctx).Instance, oteltrace.SpanContextFromContext(ctx))
		return input, nil
	})
	flaky := Func("flaky", func(ctx context.Context, input any) (any, error) {
		if CallFrom(ctx).Attempt == 1 {
			return nil, errors.New("cannot charge " + private)
		}
		return input, nil
	})
	c := newCollector(t)
	peers := tracedPeers(t, c, nil, []Service{hold}, []Service{flaky, echo("echo")})
	a := peers[0]
	deploy(t, a, tracedOrder)
	register(t, a, t.TempDir(), triggerBlock("t", `webhook { secret = "sesame" }`))
	startAs := func(traceparent, process string) api.Instance {
		post(t, a.URL()+"/v1/instances?wait=1m", a.peer.endpoint.Token, traceparent, `{"process": "`+process+`", "input": "`+private+`"}`)
		return must(a.peer.Instances(t.Context(), api.Filter{Process: process, Limit: 1})).Instances[0]
	}
	own := run(t, a, "order", private)
	mail := newest(t, a)
	called := startAs("00-"+callersTrace+"-"+callersSpan+"-01", "order")
	unsampled := startAs("00-"+strings.Repeat("2", 32)+"-"+callersSpan+"-00", "p")
	malformed := startAs("00-nonsense", "p")
	post(t, a.URL()+"/hooks/t", "sesame", "00-"+strings.Repeat("3", 32)+"-"+callersSpan+"-01", "{}")
	hooked := newest(t, a)
	for _, n := range peers {
		stop(t, n) // which sends what is left
	}

	const order = `order@a sold_out
  charge@c
  charge@c error
  hold@b
  pack@a
    packing@a
      wrap@c
  undo hold@c
`
	first := c.expect(t, own.ID, "", order)
	if c.expect(t, mail.ID, "", "packing@a\n  wrap@c\n") == first {
		t.Error("an instance that nothing awaits is part of its parent's trace")
	}
	if got := c.expect(t, called.ID, callersSpan, order); got != callersTrace {
		t.Errorf("the trace is %s, not the caller's", got)
	}
	c.expect(t, malformed.ID, "", "p@a\n  hold@b\n")
	c.expect(t, hooked.ID, callersSpan, "p@a\n  hold@b\n")
	for id, sampled := range map[string]bool{own.ID: true, called.ID: true, hooked.ID: true, unsampled.ID: false} {
		stored, _ := told.Load(id)
		given := stored.(oteltrace.SpanContext)
		spans := c.find(func(s span) bool { return s.trace == given.TraceID().String() })
		exported := slices.ContainsFunc(spans, func(s span) bool { return s.name == "hold" && s.id == given.SpanID().String() })
		if !given.IsValid() || given.IsSampled() != sampled || exported != sampled || !sampled && len(spans) > 0 {
			t.Errorf("the service was given %+v, whose trace has %+v", given, spans)
		}
	}
}

func TestATraceGoesOnAfterATakeover(t *testing.T) {
	t.Parallel()
	given, c := make(chan string, 2), newCollector(t)
	work := func(hangs bool) []Service {
		return []Service{Func("work", func(ctx context.Context, _ any) (any, error) {
			if given <- telemetry.Traceparent(ctx); hangs {
				<-ctx.Done()
			}
			return nil, ctx.Err()
		})}
	}
	peers := tracedPeers(t, c, append(work(true), echo("echo")), work(false), nil)
	eventually(t, "all three vote", func() bool { return scrape(t, peers[2])[`osiris_backbone_voters{status="up"}`] == 3 })
	id := must(peers[0].peer.Start(t.Context(), api.StartRequest{File: &api.File{Name: "f.hcl", Text: `process "lasting" {
  failover = true
  step "before" { service = "echo" }
  step "during" { service = "work" }
}`}}, 0)).ID
	interrupted := <-given
	stop(t, peers[0])
	var ended api.Instance
	eventually(t, "the instance has ended", func() bool {
		ended, _ = peers[1].peer.Inspect(t.Context(), id, api.InspectOptions{Wait: patience})
		return ended.Status == api.Completed
	})
	if takeovers := scrape(t, peers[1])["osiris_takeovers_total"] + scrape(t, peers[2])["osiris_takeovers_total"]; takeovers != 1 {
		t.Errorf("%v takeovers were counted", takeovers)
	}
	stop(t, peers[1])
	stop(t, peers[2])

	trace := c.expect(t, id, "", "lasting@"+ended.Home+"\n  before@a\n  during@b\n")
	during := c.find(func(s span) bool { return s.name == "during" })[0]
	if repeated, want := <-given, "00-"+trace+"-"+during.id+"-01"; interrupted != want || repeated != want || during.attributes["osiris.process"] != "lasting" {
		t.Errorf("the two runs were given %s and %s, and the span is %+v", interrupted, repeated, during)
	}
}

func TestACallersTraceparentReachesServicesWhileTracesAreOff(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("it runs sh")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Traceparent"]) }))
	defer server.Close()
	a := start(t, loopback(t, "a", nil))
	register(t, a, t.TempDir(), `
service "web" {
  http { url = "`+server.URL+`" }
}
service "program" {
  exec {
    command = ["sh", "-c", "echo \"[$TRACEPARENT]\""]
    output  = "text"
  }
}`)
	for _, traceparent := range []string{"00-" + callersTrace + "-" + callersSpan + "-01", ""} {
		for _, service := range []string{"web", "program"} {
			post(t, a.URL()+"/v1/instances", a.peer.endpoint.Token, traceparent, `{"service": "`+service+`"}`)
			if got := newest(t, a); string(got.Output) != `"[`+traceparent+`]"` {
				t.Errorf("%s was given %s, want %q", service, got.Output, traceparent)
			}
		}
	}
}
