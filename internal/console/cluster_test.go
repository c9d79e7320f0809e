package console_test

import (
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/console"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

var peerNames = []string{"athens", "berlin", "cairo", "delhi", "espoo"}

// A cluster is real peers on loopback. The console and the client use the first.
type cluster struct {
	t      testing.TB
	peers  []*node.Node
	client *api.Client
}

// newCluster starts a peer for each list of services.
func newCluster(t testing.TB, services ...[]node.Service) *cluster {
	t.Helper()
	c := &cluster{t: t}
	ticket := ""
	for i, provided := range services {
		peer, err := node.Start(t.Context(), node.Config{
			Name: peerNames[i], DataDir: t.TempDir(), Bootstrap: i == 0, Join: ticket,
			Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DisableMDNS: true, Services: provided,
		})
		testbed.Must(t, err)
		c.peers = append(c.peers, peer)
		t.Cleanup(func() { c.stop(i) })
		if i == 0 {
			ticket, err = peer.Invite(t.Context(), time.Hour)
			testbed.Must(t, err)
		}
	}
	c.client = api.NewClient(api.Endpoint{URL: c.peers[0].URL(), Token: c.peers[0].Token()})
	t.Cleanup(c.client.Close)
	return c
}

// stop ends a peer without waiting for its calls.
func (c *cluster) stop(peer int) {
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	if err := c.peers[peer].Shutdown(ended); err != nil {
		c.t.Error(err)
	}
}

func (c *cluster) deploy(text string) {
	c.t.Helper()
	testbed.Must(c.t, c.peers[0].Deploy(c.t.Context(), "test.hcl", text))
}

// start returns the id of a new instance. The key may be empty.
func (c *cluster) start(process, key, input string) string {
	c.t.Helper()
	id, err := c.peers[0].Start(c.t.Context(), process, key, json.RawMessage(input))
	testbed.Must(c.t, err)
	return id
}

// await returns an instance once it has a status.
func (c *cluster) await(id, status string) (instance api.Instance) {
	c.t.Helper()
	testbed.Eventually(c.t, id+" is "+status, func() bool {
		var err error
		instance, err = c.client.Inspect(c.t.Context(), id, api.InspectOptions{})
		testbed.Must(c.t, err)
		if api.Final(instance.Status) && instance.Status != status {
			c.t.Fatalf("%s is %s (%v), and will never be %s", instance.Process, instance.Status, instance.Error, status)
		}
		return instance.Status == status
	})
	return instance
}

// link is what `osiris ui` prints.
func (c *cluster) link() string {
	c.t.Helper()
	code, err := c.client.SignInCode(c.t.Context())
	testbed.Must(c.t, err)
	return console.Link(c.client.URL(), code.Code)
}

// open signs in, in a new tab, and goes to a page; "" stays on the first.
func (c *cluster) open(page string) *tab {
	c.t.Helper()
	b := newTab(c.t, c.client.URL())
	b.do(chromedp.Navigate(c.link()))
	b.see(".content h1")
	if page != "" {
		b.visit(page)
	}
	return b
}

func echo(name string) node.Service {
	return node.Func(name, func(_ context.Context, input json.RawMessage) (json.RawMessage, error) { return input, nil })
}
