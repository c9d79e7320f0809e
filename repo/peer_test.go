package repo

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/process"
)

// peer is a repo with its own host and store, which can be stopped and opened again.
type peer struct {
	*repo
	t      testing.TB
	wanted cluster.Config
	key    []byte
	listen string

	mu      sync.Mutex
	changes map[cluster.Change]bool
}

var portsTaken atomic.Int32

// freeAddress stays below the ports that the system hands out, so a restarted peer finds its own free.
func freeAddress() string {
	for {
		address := fmt.Sprintf("127.0.0.1:%d", 10000+(os.Getpid()*97+int(portsTaken.Add(1)))%9000)
		if listener, err := net.Listen("tcp", address); err == nil && listener.Close() == nil {
			return address
		}
	}
}

func newPeer(t testing.TB, config cluster.Config) *peer {
	config.Dir = t.TempDir()
	config.Logger = hclog.New(&hclog.LoggerOptions{Name: config.Name, Level: hclog.LevelFromString(os.Getenv("OSIRIS_LOG"))})
	p := &peer{t: t, wanted: config, key: transport.NewKey(), listen: freeAddress(), changes: map[cluster.Change]bool{}}
	p.wanted.Changed = func(change cluster.Change) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.changes[change] = true
	}
	t.Cleanup(p.stop)
	return p
}

func found(t testing.TB, name string, services ...string) *peer {
	return newPeer(t, cluster.Config{Name: name, Bootstrap: true, Backbone: true}).up().offer(services...)
}

func (p *peer) addVoter(name string) *peer {
	return newPeer(p.t, cluster.Config{Name: name, Ticket: p.ticket(time.Hour), Backbone: true}).up()
}

func (p *peer) addEdge(name string, services ...string) *peer {
	return newPeer(p.t, cluster.Config{Name: name, Ticket: p.ticket(time.Hour)}).up().offer(services...)
}

func (p *peer) tryUp() error {
	config := p.wanted
	config.DB = must(bbolt.Open(filepath.Join(config.Dir, "store.db"), 0o600, nil))
	config.Host = must(transport.New(transport.Config{Key: p.key, Listen: p.listen, Logger: config.Logger}))
	opened, err := Open(p.t.Context(), config)
	if err != nil {
		return errors.Join(err, config.Host.Close(), config.DB.Close())
	}
	p.repo = opened.(*repo)
	return nil
}

func (p *peer) up() *peer {
	p.t.Helper()
	p.ok(p.tryUp())
	return p
}

func (p *peer) stop() {
	if p.repo != nil {
		p.ok(errors.Join(p.Close(), p.host.Close(), p.config.DB.Close()))
		p.repo = nil
	}
}

func (p *peer) ok(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatalf("%s: %v", p.wanted.Name, err)
	}
}

func (p *peer) ticket(ttl time.Duration) string { return must(p.Invite(p.t.Context(), ttl)).Ticket }

func (p *peer) offer(services ...string) *peer {
	var offers []call.Offer
	for _, service := range services {
		offers = append(offers, call.Offer{Service: service, Concurrency: 4})
	}
	p.ok(p.Offer(p.t.Context(), offers))
	return p
}

func (p *peer) deploy(processes ...*plan.Process) []api.Deployed {
	return must(p.Deploy(p.t.Context(), processes))
}

func (p *peer) resolve(name string) cluster.Version { return must(p.Resolve(p.t.Context(), name)) }

// told tells whether a change was reported since the last time that it was asked about.
func (p *peer) told(change cluster.Change) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	defer delete(p.changes, change)
	return p.changes[change]
}

// holds puts the replica in one line, like "p@1[s2] a=[x y]".
func (p *peer) holds() string {
	replica := p.Replica()
	var fragments, lists []string
	for _, f := range replica.Fragments {
		fragments = append(fragments, fmt.Sprintf("%s@%d%v", f.Process, f.Version, f.Steps))
	}
	for service, peers := range replica.Providers {
		lists = append(lists, fmt.Sprintf("%s=%v", service, peers))
	}
	slices.Sort(lists)
	return strings.Join(append(fragments, lists...), " ")
}

func (p *peer) peers(keep func(api.Peer) bool) (names []string) {
	for _, member := range must(p.Peers(p.t.Context())).Peers {
		if keep(member) {
			names = append(names, member.Name)
		}
	}
	return names
}

func isVoter(p api.Peer) bool { return p.Backbone }
func isUp(p api.Peer) bool    { return p.Status == "up" }

func compile(text string) *plan.Process {
	file, diags := source.Parse("test.hcl", "", []byte(text))
	processes, more := process.Compile([]*source.File{file})
	if diags = append(diags, more...); diags.HasErrors() {
		panic(diags)
	}
	return processes[0]
}

// chain is a process whose steps s1, s2 and so on call the services.
func chain(name string, services ...string) *plan.Process {
	var steps strings.Builder
	for i, service := range services {
		fmt.Fprintf(&steps, "step \"s%d\" {\nservice = %q\ninput = { n = %d }\n}\n", i+1, service, i)
	}
	return compile(fmt.Sprintf("process %q {\n%s}\n", name, steps.String()))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func refused(t testing.TB, err error, code string, words ...string) {
	t.Helper()
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Code != code || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(refusal.Message, w) }) {
		t.Fatalf("got %v, want a refusal as %s with %q", err, code, words)
	}
}
