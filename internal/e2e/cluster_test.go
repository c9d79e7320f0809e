//go:build unix

package e2e

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// cluster is a set of peers on loopback, and the ledger that they call.
type cluster struct {
	*ledger
	peers []*peer
}

func newCluster(t *testing.T) *cluster {
	t.Parallel()
	return &cluster{ledger: newLedger(t)}
}

// add starts a peer that provides some of the ledger's services. The first founds the cluster.
func (c *cluster) add(name string, services ...string) *peer {
	c.t.Helper()
	return c.addWith(nil, name, services...)
}

func (c *cluster) addWith(flags []string, name string, services ...string) *peer {
	c.t.Helper()
	p := &peer{t: c.t, name: name, dir: filepath.Join(c.t.TempDir(), name), command: exec.Command}
	p.flags = append([]string{"--listen", reserveAddress(c.t), "--http", "127.0.0.1:0", "--mdns=false"}, flags...)
	if len(c.peers) == 0 {
		p.up("--bootstrap")
	} else {
		p.up("--join", c.peers[0].osiris("invite"))
	}
	c.peers = append(c.peers, p)
	var blocks string
	for _, service := range services {
		blocks += c.block(service, 64)
	}
	if blocks != "" {
		p.load("register", blocks)
	}
	return p
}

// awaitVoters waits until the backbone has grown, so that it survives the loss of any one peer.
func (c *cluster) awaitVoters(n int) {
	c.t.Helper()
	testbed.Eventually(c.t, fmt.Sprintf("the backbone has %d voters", n), func() bool {
		roster, err := c.peers[0].client.Peers(c.t.Context())
		return err == nil && len(slices.DeleteFunc(roster.Peers, func(p api.Peer) bool { return !p.Backbone })) == n
	})
}

// peer is an osiris process and its data folder.
type peer struct {
	*testbed.Process
	t         testing.TB
	name, dir string
	flags     []string
	command   func(string, ...string) *exec.Cmd
	client    *api.Client
}

// up starts the peer, and returns once it is ready.
func (p *peer) up(flags ...string) {
	p.t.Helper()
	args := slices.Concat([]string{"up", "--name", p.name, "--data", p.dir}, p.flags, flags)
	p.Process = testbed.Start(p.t, "peer "+p.name, p.command(testbed.Binary(p.t), args...))
	p.connect()
}

// connect waits until the peer is ready.
func (p *peer) connect() {
	p.t.Helper()
	p.awaitLog("is ready: API at")
	endpoint, err := api.ReadEndpoint(p.dir)
	testbed.Must(p.t, err)
	p.client = api.NewClient(endpoint)
	p.t.Cleanup(p.client.Close)
}

func (p *peer) awaitLog(text string) {
	p.t.Helper()
	testbed.Eventually(p.t, fmt.Sprintf("%s logs %q", p.name, text), func() bool {
		exited, found := p.Exited(), strings.Contains(p.Output(), text)
		if exited && !found {
			p.t.Fatalf("%s exited without logging %q", p.name, text)
		}
		return found
	})
}

// stop ends the peer as a service manager would.
func (p *peer) stop() {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	equal(p.t, "the exit code of "+p.name, p.Wait(), 0)
}

// crash kills all the peers with SIGKILL, and then starts them again.
func crash(peers ...*peer) {
	for _, p := range peers {
		p.Kill()
	}
	for _, p := range peers {
		p.up()
	}
}

// osiris runs a command against the peer, and returns its stdout.
func (p *peer) osiris(args ...string) string {
	p.t.Helper()
	cmd := p.command(testbed.Binary(p.t), append(args, "--data", p.dir)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	testbed.Must(p.t, cmd.Start())
	defer time.AfterFunc(testbed.Patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		p.t.Fatalf("osiris %s on %s: %v\n%s%s", strings.Join(args, " "), p.name, err, &stdout, &stderr)
	}
	return strings.TrimSpace(stdout.String())
}

// load gives a file to "register" or "deploy".
func (p *peer) load(command, text string) {
	p.t.Helper()
	path := filepath.Join(p.t.TempDir(), "file.hcl")
	testbed.Must(p.t, os.WriteFile(path, []byte(text), 0o600))
	p.osiris(command, path)
}

func (p *peer) start(process, input string) string {
	p.t.Helper()
	instance, err := p.client.Start(p.t.Context(), api.StartRequest{Process: process, Input: json.RawMessage(input)}, 0)
	testbed.Must(p.t, err)
	return instance.ID
}

// inspect waits until the instance satisfies a condition. Its home may be out of reach meanwhile.
func (p *peer) inspect(id, what string, holds func(api.Instance) bool) api.Instance {
	p.t.Helper()
	var instance api.Instance
	var err error
	ctx, cancel := context.WithTimeout(p.t.Context(), testbed.Patience)
	defer cancel()
	defer func() {
		if p.t.Failed() {
			p.t.Logf("last seen of %s: %s, waiting for %+v; error: %v", id, instance.Status, instance.Waiting, err)
		}
	}()
	testbed.Eventually(p.t, id+" "+what, func() bool {
		var seen api.Instance
		if seen, err = p.client.Inspect(ctx, id, api.InspectOptions{}); err == nil {
			instance = seen
		} else if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != api.CodeUnavailable {
			p.t.Fatalf("inspect %s on %s: %v", id, p.name, err)
		}
		return err == nil && holds(instance)
	})
	return instance
}

// ends waits until the instance is final or stuck, and checks its status.
func (p *peer) ends(id, status string) api.Instance {
	p.t.Helper()
	instance := p.inspect(id, "ends", func(i api.Instance) bool { return api.Final(i.Status) || i.Status == api.Stuck })
	if instance.Status != status {
		p.t.Fatalf("%s is %s, want %s; error: %+v", id, instance.Status, status, instance.Error)
	}
	return instance
}

// waitsAt returns once the instance reports a wait at a step, with some words in the reason.
func (p *peer) waitsAt(id, step, words string) api.Instance {
	p.t.Helper()
	return p.inspect(id, fmt.Sprintf("waits at %s with %q", step, words), func(i api.Instance) bool {
		return slices.ContainsFunc(i.Waiting, func(w api.Waiting) bool { return w.Step == step && strings.Contains(w.Reason, words) })
	})
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}
