package node

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// BenchmarkOverhead compares a step in a chain of twenty on one peer with making its call directly.
// The figures are for one call: the time that one client waits, and the CPU time with 6 and 64 clients.
func BenchmarkOverhead(b *testing.B) {
	const steps, most = 20, 64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(must(io.ReadAll(r.Body)))
	}))
	defer server.Close()
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: most}}
	input := document(200)
	for _, kind := range []struct {
		name, block string
		direct      func() []byte
	}{
		{"http", fmt.Sprintf("url = %q", server.URL), func() []byte {
			reply, err := client.Post(server.URL, "application/json", bytes.NewReader(input))
			must(0, err)
			defer reply.Body.Close()
			return must(io.ReadAll(reply.Body))
		}},
		{"exec", `command = ["cat"]`, func() []byte {
			cmd := exec.CommandContext(b.Context(), "cat")
			cmd.Stdin = bytes.NewReader(input)
			return must(cmd.Output())
		}},
	} {
		home := start(b, loopback(b, kind.name, nil))
		must(home.peer.Register(b.Context(), []api.File{{Name: "s.hcl", Dir: b.TempDir(),
			Text: fmt.Sprintf("service \"on.a\" {\n concurrency = %d\n %s {\n %s\n }\n}", most, kind.name, kind.block)}}))
		deploy(b, home, chainOf("p", strings.Repeat("a", steps), "LAST"))
		completeAs(b, home, "p", input)
		for _, clients := range []int{1, most / 10, most} {
			b.Run(fmt.Sprintf("%s/%d", kind.name, clients), func(b *testing.B) {
				var direct, engine tally
				for b.Loop() {
					direct.add(clients, window(time.Second), func() {
						if output := kind.direct(); !bytes.Equal(output, input) {
							b.Errorf("the output is %q", output)
						}
					})
					engine.add(clients, window(time.Second), func() { completeAs(b, home, "p", input) })
				}
				each, unit := (*tally).cpuEach, "cpu-µs"
				if clients == 1 {
					each, unit = (*tally).wallEach, "µs"
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(each(&direct), "direct-"+unit)
				b.ReportMetric(each(&engine)/steps-each(&direct), "more-"+unit)
			})
			if testing.Short() {
				break
			}
		}
	}
}
