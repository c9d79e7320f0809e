package node

import (
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// fetch sends no token.
func fetch(t *testing.T, url string) (status int, body string) {
	t.Helper()
	response, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil)))
	testbed.Must(t, err)
	defer response.Body.Close()
	return response.StatusCode, string(must(io.ReadAll(response.Body)))
}

// scrape returns a peer's series as Prometheus writes them.
func scrape(t *testing.T, n *Node) map[string]float64 {
	t.Helper()
	_, text := fetch(t, n.URL()+"/metrics")
	series := map[string]float64{}
	for line := range strings.Lines(text) {
		if at := strings.LastIndex(line, " "); line[0] != '#' {
			series[line[:at]] = must(strconv.ParseFloat(strings.TrimSpace(line[at:]), 64))
		}
	}
	return series
}

// jsonLog is a logger, and the entries that it has written.
func jsonLog(t *testing.T, level hclog.Level) (hclog.Logger, func() []map[string]any) {
	file := must(os.CreateTemp(t.TempDir(), "log"))
	t.Cleanup(func() { file.Close() })
	return hclog.New(&hclog.LoggerOptions{Level: level, Output: file, JSONFormat: true}), func() (entries []map[string]any) {
		for line := range strings.Lines(string(must(os.ReadFile(file.Name())))) {
			var entry map[string]any
			if json.Unmarshal([]byte(line), &entry) == nil { // the last may be under way
				entries = append(entries, entry)
			}
		}
		return entries
	}
}

const troubled = `
process "sticks" {
  step "do" {
    service = "echo"
    input   = input
    compensate { service = "refuse" }
  }
  fail "then" { code = "oops" }
}
process "fails" {
  step "try" { service = "refuse" }
}`

func refusing() Service {
	return Func("refuse", func(context.Context, any) (any, error) { return nil, &Error{Code: "no", Message: "never " + private} })
}

func TestMetricsTellWhatHappenedAndMatchTheManual(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil, refusing())
	logger, entries := jsonLog(t, hclog.Info)
	config.Metrics, config.Logger = "127.0.0.1:0", logger
	a := start(t, config)
	b := start(t, loopback(t, "b", a, echo("echo")))
	deploy(t, a, troubled+"\n"+oneStep("p", "echo", ""))
	register(t, a, t.TempDir(), triggerBlock("t", `webhook { secret = "sesame" }`))
	run(t, a, "sticks", private)
	run(t, a, "fails", private)
	finish(t, a, fire(t, a, "{}"))
	client := api.NewClient(a.peer.endpoint)
	defer client.Close()
	must(client.Start(t.Context(), api.StartRequest{Service: "echo", Key: private}, patience))
	must(client.Start(t.Context(), api.StartRequest{Service: "absent"}, 0))
	_, err := client.Start(t.Context(), api.StartRequest{Process: private}, 0)
	refusal(t, err, api.CodeNotFound)
	_, err = client.Inspect(t.Context(), private, api.InspectOptions{})
	refusal(t, err, api.CodeNotFound)
	fetch(t, a.URL()+"/v1/"+private)

	for n, want := range map[*Node]map[string]float64{a: {
		`osiris_instances_started_total{process="sticks"}`:              1,
		`osiris_instances_started_total{process="(undeployed)"}`:        2,
		`osiris_instances_ended_total{process="p",status="completed"}`:  1,
		`osiris_instances_ended_total{process="p",status="failed"}`:     0,
		`osiris_instances_ended_total{process="fails",status="failed"}`: 1,
		`osiris_instance_duration_seconds_bucket{process="p",le="600"}`: 1,
		`osiris_instances_live`:  2,
		`osiris_instances_stuck`: 1,
		`osiris_calls_total{action="do",outcome="failed",service="refuse"}`:          1,
		`osiris_calls_total{action="undo",outcome="failed",service="refuse"}`:        1,
		`osiris_calls_deferred{service="absent"}`:                                    1,
		`osiris_service_concurrency{service="refuse"}`:                               64,
		`osiris_handoffs_total{to="b"}`:                                              3,
		`osiris_starts_refused_total{code="not_found"}`:                              1,
		`osiris_trigger_events_total{trigger="t"}`:                                   1,
		`osiris_peers{status="up"}`:                                                  2,
		`osiris_backbone_leader`:                                                     1,
		`osiris_disk_low`:                                                            0,
		`osiris_http_requests_total{code="200",method="POST",route="/v1/instances"}`: 2,
		`osiris_http_requests_total{code="202",method="POST",route="/hooks/{name}"}`: 1,
		`osiris_http_requests_total{code="401",method="GET",route="(other)"}`:        1,
	}, b: {
		`osiris_calls_total{action="do",outcome="completed",service="echo"}`: 3,
		`osiris_call_duration_seconds_bucket{service="echo",le="60"}`:        3,
		`osiris_backbone_leader`: 0,
		`osiris_backbone_quorum`: 1,
	}} {
		var got map[string]float64
		wrong := func(series string) bool { value, ok := got[series]; return !ok || value != want[series] }
		func() {
			defer func() {
				for _, series := range slices.DeleteFunc(slices.Sorted(maps.Keys(want)), func(series string) bool { return !wrong(series) }) {
					t.Errorf("%s has %s %v, want %v", n.Name(), series, got[series], want[series])
				}
			}()
			eventually(t, "the metrics were right", func() bool {
				got = scrape(t, n)
				return !slices.ContainsFunc(slices.Collect(maps.Keys(want)), wrong)
			})
		}()
		for _, series := range []string{"osiris_commit_duration_seconds_sum", "osiris_commit_size_bytes_sum", "osiris_store_size_bytes", "osiris_disk_free_bytes", "go_goroutines"} {
			if got[series] <= 0 {
				t.Errorf("%s has no %s", n.Name(), series)
			}
		}
	}

	var url string
	for _, entry := range entries() {
		if entry["@message"] == "serving metrics" {
			url = entry["url"].(string)
		}
	}
	for _, path := range []string{"/healthz", "/v1/peers", "/hooks/t", "/"} {
		if status, _ := fetch(t, strings.TrimSuffix(url, "/metrics")+path); status != http.StatusNotFound {
			t.Errorf("the listener for metrics answers %s with %d", path, status)
		}
	}
	_, text := fetch(t, url)
	if problems := must(promlint.New(strings.NewReader(text)).Lint()); len(problems) > 0 || strings.Contains(text, private) {
		t.Errorf("problems %v in\n%s", problems, text)
	}
	checkManual(t, text)
}

// checkManual compares the names, types and labels in a scrape with the table, and the names with the rest of the page.
func checkManual(t *testing.T, scraped string) {
	manual := string(must(os.ReadFile("../docs/monitoring.md")))
	var served, listed []string
	for _, family := range regexp.MustCompile(`(?m)^# TYPE (osiris_\w+) (\w+)\n\w+(.*)`).FindAllStringSubmatch(scraped, -1) {
		labels := regexp.MustCompile(`\w+=`).FindAllString(strings.Replace(family[3], "le=", "", 1), -1)
		served = append(served, family[1]+" "+family[2]+" "+strings.Join(labels, ""))
	}
	for _, row := range regexp.MustCompile("(?m)^\\| `(osiris_\\w+)` \\| (counter|gauge|histogram) \\|([^|]*)").FindAllStringSubmatch(manual, -1) {
		labels := regexp.MustCompile(`\w+`).FindAllString(row[3], -1)
		slices.Sort(labels)
		listed = append(listed, row[1]+" "+row[2]+" "+strings.Join(append(labels, ""), "="))
	}
	slices.Sort(served)
	slices.Sort(listed)
	if !slices.Equal(served, listed) {
		t.Errorf("a peer serves\n%s\n\nand the manual lists\n%s", strings.Join(served, "\n"), strings.Join(listed, "\n"))
	}
	for _, name := range regexp.MustCompile(`osiris_\w+`).FindAllString(manual, -1) {
		if !regexp.MustCompile(`\b` + name + `\b`).MatchString(scraped) {
			t.Errorf("the manual names %s, which a peer does not serve", name)
		}
	}
}

func TestLinesAboutWorkNameIt(t *testing.T) {
	t.Parallel()
	logger, entries := jsonLog(t, hclog.Info)
	home := loopback(t, "a", nil, echo("echo"))
	home.Logger = logger
	a := start(t, home)
	provider := loopback(t, "b", a, refusing())
	provider.Logger, provider.OTLP = logger, newCollector(t).url
	b := start(t, provider)
	deploy(t, a, troubled)
	stuck, failed := run(t, a, "sticks", nil).ID, run(t, a, "fails", nil).ID
	stop(t, a)
	stop(t, b)

	var got []string
	for _, entry := range entries() {
		if entry["@module"] == "work" {
			var words []string
			for _, key := range []string{"@level", "instance", "process", "step", "peer", "service", "action", "status", "code"} {
				if word, ok := entry[key].(string); ok {
					words = append(words, word)
				}
			}
			if got = append(got, strings.Join(words, " ")); (entry["trace_id"] != nil) != (entry["peer"] == "b") || entry["error"] == nil {
				t.Errorf("got %v", entry)
			}
		}
	}
	slices.Sort(got)
	want := []string{
		"error " + stuck + " sticks do a stuck no",
		"warn " + stuck + " sticks do b refuse undo failed no",
		"warn " + failed + " fails try a failed no",
		"warn " + failed + " fails try b refuse do failed no",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}
