//go:build linux

package chaos

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const (
	// answerTime is how long a client waits before it turns to another peer.
	answerTime = 8 * time.Second
	// stopTime is twice what a peer may take to stop.
	stopTime = time.Minute
)

// cluster is a set of peers, each on a machine of its own, with the bank's processes deployed.
type cluster struct {
	t      *testing.T
	dir    string // logs and data folders; kept after a failure
	peers  []*peer
	ledger *ledger

	mu    sync.Mutex
	notes []string
}

func newCluster(t *testing.T) *cluster {
	if *peerCount < 5 {
		t.Fatal("-peers must be at least 5, so that a minority can provide every service")
	}
	t.Parallel()
	lan := testbed.NewLAN(t)
	lan.NeedFirewall()
	dir, err := os.MkdirTemp("", "osiris-chaos-")
	testbed.Must(t, err)
	c := &cluster{t: t, dir: dir, ledger: newLedger()}
	t.Cleanup(c.keepOrRemove)
	server := &http.Server{Handler: c.ledger}
	t.Cleanup(func() { _ = server.Close() })
	entry := []string{"--bootstrap"}
	for i := range *peerCount {
		p := &peer{t: t, name: fmt.Sprint("peer", i+1), address: fmt.Sprint("192.0.2.", i+1)}
		p.dir, p.machine = filepath.Join(dir, p.name), lan.Add(p.address+"/24")
		p.client = &http.Client{Transport: &http.Transport{DialContext: p.machine.Dial, MaxIdleConnsPerHost: 64}}
		t.Cleanup(p.client.CloseIdleConnections)
		listener := p.machine.Listen(ledgerAddress)
		go func() { _ = server.Serve(listener) }() // until Close
		p.flags = append(entry, c.write(p.name+".hcl", services(i)))
		p.start()
		p.awaitReady()
		c.peers = append(c.peers, p)
		if i == 0 {
			entry = []string{"--join", p.osiris("invite")}
		}
	}
	testbed.Eventually(t, "the backbone can lose a voter", func() bool { return len(c.voters()) >= 3 })
	c.peers[0].osiris("deploy", c.write("bank.hcl", processes()))
	return c
}

func (c *cluster) write(name, text string) (path string) {
	path = filepath.Join(c.dir, name)
	testbed.Must(c.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (c *cluster) voters() (names []string) {
	var roster api.Peers
	testbed.Must(c.t, c.peers[0].ask(c.t.Context(), "GET /v1/peers", nil, &roster))
	for _, member := range roster.Peers {
		if member.Backbone {
			names = append(names, member.Name)
		}
	}
	return names
}

// note records an event, with the time as the peers' logs give it.
func (c *cluster) note(event string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.notes = append(c.notes, time.Now().Format("15:04:05.000 ")+event)
}

func (c *cluster) keepOrRemove() {
	if !c.t.Failed() {
		testbed.Must(c.t, os.RemoveAll(c.dir))
		return
	}
	var lines strings.Builder
	requests, _ := c.ledger.books()
	for _, r := range requests {
		testbed.Must(c.t, json.NewEncoder(&lines).Encode(r))
	}
	c.write("ledger.jsonl", lines.String())
	notes := strings.Join(c.notes, "\n")
	c.write("faults.log", notes+"\n")
	c.t.Logf("the faults:\n%s", notes)
	c.t.Logf("-seed %d -faults %d -peers %d; logs, stores and the ledger are kept in %s", *seed, *faultCount, *peerCount, c.dir)
}

// peer is a machine, and the osiris process that it runs now.
type peer struct {
	t                  *testing.T
	name, address, dir string
	flags              []string
	machine            *testbed.Machine
	client             *http.Client

	turn    sync.Mutex // held by the fault that acts on the process
	process *testbed.Process
	down    atomic.Bool // it was ended on purpose
}

func (p *peer) log() string { return p.dir + ".log" }

// start does not wait, so that the next fault can strike a peer that is starting.
func (p *peer) start() {
	args := slices.Concat([]string{"up", "--name", p.name, "--data", p.dir}, p.flags)
	p.process = testbed.StartLogged(p.t, p.log(), p.machine.Command(testbed.Binary(p.t), args...))
	p.down.Store(false)
}

func (p *peer) awaitReady() {
	testbed.Eventually(p.t, p.name+" is ready", func() bool {
		p.mustRun()
		return p.ask(p.t.Context(), "GET /healthz", nil, new(struct{})) == nil
	})
}

func (p *peer) mustRun() {
	if p.process.Exited() {
		log := p.process.Output()
		p.t.Fatalf("%s has exited by itself, with code %d:\n%s", p.name, p.process.Wait(), log[max(0, len(log)-4096):])
	}
}

func (p *peer) signal(signal syscall.Signal) {
	p.mustRun()
	p.process.Signal(signal)
}

func (p *peer) kill() {
	p.mustRun()
	p.down.Store(true)
	p.process.Kill()
}

// terminate ends the peer as a service manager would.
func (p *peer) terminate() {
	p.awaitReady()
	p.down.Store(true)
	p.signal(syscall.SIGTERM)
	for deadline := time.Now().Add(stopTime); !p.process.Exited() && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
	}
	if !p.process.Exited() {
		p.process.Signal(syscall.SIGQUIT)
		p.process.Wait()
		p.t.Errorf("%s still ran %v after SIGTERM; its goroutines are in %s", p.name, stopTime, p.log())
	} else if code := p.process.Wait(); code != 0 {
		p.t.Errorf("%s exited with code %d on SIGTERM", p.name, code)
	}
}

// osiris runs a command against the peer, and returns its stdout.
func (p *peer) osiris(args ...string) string {
	cmd := p.machine.Command(testbed.Binary(p.t), append(args, "--data", p.dir)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		p.t.Fatalf("osiris %s on %s: %v\n%s", args[0], p.name, err, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// refusal is an answer other than success.
type refusal struct {
	status  int
	message string
}

func (r *refusal) Error() string { return r.message }

// ask makes one request, such as "GET /v1/peers", from the peer's own machine.
func (p *peer) ask(ctx context.Context, route string, body, answer any) error {
	endpoint, err := api.ReadEndpoint(p.dir)
	if err != nil {
		return err
	}
	var sent []byte
	if body != nil {
		if sent, err = json.Marshal(body); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, answerTime)
	defer cancel()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(ctx, method, endpoint.URL+path, bytes.NewReader(sent))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+endpoint.Token)
	response, err := p.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode/100 == 2 {
		return json.NewDecoder(response.Body).Decode(answer)
	}
	var refused struct{ Error api.Error }
	if err := json.NewDecoder(response.Body).Decode(&refused); err != nil {
		return err
	}
	return &refusal{response.StatusCode, fmt.Sprintf("%s answered %s with %s: %s", p.name, route, response.Status, refused.Error.Message)}
}
