package console_test

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/console"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

// BenchmarkWatched compares the rate of a chain of five steps with nobody looking, and with a page open
// and every peer's metrics read each second. The cases take turns, since a machine's speed drifts.
func BenchmarkWatched(b *testing.B) {
	window := 4 * time.Second
	if testing.Short() {
		window /= 40
	}
	c := newCluster(b, []node.Service{echo("on0")}, []node.Service{echo("on1")}, []node.Service{echo("on2")})
	steps := ""
	for step := 1; step <= 5; step++ {
		steps += fmt.Sprintf("step \"s%d\" { service = \"on%d\" }\n", step, step%3)
	}
	c.deploy("process \"chain\" {\n" + steps + "}\n")
	tab := c.open("")
	var done atomic.Int64
	defer c.load("chain", &done)()

	rates := map[string]float64{}
	for b.Loop() {
		for _, page := range []string{"", "cluster", "instances"} {
			if page == "" {
				tab.do(chromedp.Navigate(c.client.URL() + "/healthz"))
			} else {
				tab.do(chromedp.Navigate(c.client.URL() + console.Prefix + map[string]string{"instances": "#/instances"}[page]))
				tab.see(".content td")
			}
			before, began := done.Load(), time.Now()
			for time.Since(began) < window {
				if time.Sleep(window / 4); page != "" {
					c.scrape()
				}
			}
			rates[page] += float64(done.Load()-before) / time.Since(began).Seconds()
		}
	}
	tab.tolerate("favicon")
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rates[""]/float64(b.N), "unwatched/s")
	b.ReportMetric(rates["cluster"]/rates[""], "with-cluster")
	b.ReportMetric(rates["instances"]/rates[""], "with-instances")
}

// load has 512 clients run a process, one instance after another, until stop.
func (c *cluster) load(process string, done *atomic.Int64) (stop func()) {
	var stopped atomic.Bool
	var clients sync.WaitGroup
	for range 512 {
		clients.Go(func() {
			for !stopped.Load() {
				instance, err := c.client.Start(c.t.Context(), api.StartRequest{Process: process}, time.Minute)
				if err != nil || instance.Status != api.Completed {
					c.t.Errorf("an instance is %s: %v", instance.Status, err)
					return
				}
				done.Add(1)
			}
		})
	}
	return func() {
		stopped.Store(true)
		clients.Wait()
	}
}

func (c *cluster) scrape() {
	for _, peer := range c.peers {
		request, err := http.NewRequestWithContext(c.t.Context(), http.MethodGet, peer.URL()+"/metrics", nil)
		testbed.Must(c.t, err)
		response, err := http.DefaultClient.Do(request)
		testbed.Must(c.t, err)
		size, err := io.Copy(io.Discard, response.Body)
		if testbed.Must(c.t, response.Body.Close()); err != nil || response.StatusCode != http.StatusOK {
			c.t.Fatalf("/metrics gave %s and %d bytes: %v", response.Status, size, err)
		}
	}
}
