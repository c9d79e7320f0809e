package console_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestTheClusterShowsWorkFlowingAndPeersGoing(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.order("vase", "", api.Stuck)
	b := s.open("")
	b.see(".about", "3 peers up", "8 services", "athens")
	b.see("tr", "stock.count", "athens, cairo")
	b.see(".tile.tone-warn", "Stuck1")

	busy, rest := context.WithCancel(t.Context())
	var customers sync.WaitGroup
	defer customers.Wait()
	defer rest()
	for range 6 {
		customers.Go(func() {
			for busy.Err() == nil {
				_, _ = s.client.Start(busy, api.StartRequest{Process: "order", Input: []byte(`{"item": "lamp"}`)}, time.Minute) // the page shows whether it worked
			}
		})
	}
	b.see(".route.flowing", "athens → berlin")
	b.see(".route.flowing", "berlin → cairo")
	b.until("parseFloat(document.querySelector('.tile strong').textContent) > 0")
	b.screenshot("cluster")
	rest()

	s.stop(2)
	b.see(".peer.down", "cairo")
	b.click("button", "Check health")
	b.see(".health .notice", "cairo")
	b.screenshot("cluster-ill")
	b.press("gi")
	b.see(".notice", "No answer from cairo")

	b.tolerate("net::ERR_", "status of 503")
	s.stop(0)
	b.see(".warning", "does not answer", "out of date")
	b.see("tr", "order")
	b.screenshot("unreachable")
}

func TestANewPeerSaysWhatToDoNext(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	b := c.open("")
	b.see(".empty", "osiris register")
	b.see("footer", "osiris invite")
	b.screenshot("cluster-empty")
	for key, words := range map[string]string{"t": "no triggers", "s": "Nothing is scheduled", "l": "No names are in use"} {
		b.press("g" + key)
		b.see(".empty", words)
	}
	b.press("?")
	b.see("dialog", "Next row", "Schedules")
	b.screenshot("shortcuts")
	b.press(kb.Escape)
	b.gone("dialog")

	const dark = "getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0] < 128"
	b.prefer("dark")
	b.until(dark)
	b.press("t")
	b.do(chromedp.Reload())
	b.see("h1")
	b.until("!(" + dark + ")")
}

func TestATriggerLeadsToItsInstancesAndItsFailures(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	c.deploy("process \"file_scan\" {\n input \"path\" { type = string }\n}")
	dir := t.TempDir()
	testbed.Must(t, os.WriteFile(filepath.Join(dir, "invoice.pdf"), []byte("%PDF"), 0o600))
	const trigger = "trigger %q {\n process = \"file_scan\"\n files { dir = \".\" }\n input = { path = %s }\n}\n"
	_, err := c.client.Register(t.Context(), []api.File{{
		Name: "scans.hcl", Dir: dir, Text: fmt.Sprintf(trigger+trigger, "new_scan", "event.path", "by_size", "event.size"),
	}})
	testbed.Must(t, err)
	b := c.open("/triggers")
	b.see("tr", "by_size", "hindered", "1 event cannot start")
	b.screenshot("triggers")
	b.click("a", "See the last")
	b.see(".card", "Event", "invoice.pdf")
	b.screenshot("instance-event")
	b.tolerate("/definition") // an event that has not started has none
	b.press("gt")
	b.click(".row-link", "new_scan")
	b.see("tr", "file_scan", "completed")
	b.until("document.querySelector('[name=trigger]').value === 'new_scan'")
}
