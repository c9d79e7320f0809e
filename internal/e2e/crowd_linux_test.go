package e2e

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.etcd.io/bbolt"
	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const (
	crowdSteps   = 5
	crowdClients = 16
	crowdPoll    = 50 * time.Millisecond
)

// crowd is a cluster of many processes, as `osiris up` makes it by default.
type crowd struct {
	b                *testing.B
	voters, ordinary []*peer
	pids             map[*peer]int
	ports            map[string]bool // on which peers listen for each other, as /proc/net/tcp writes them
}

// BenchmarkCrowd has every peer off the backbone provide a step of one process.
func BenchmarkCrowd(b *testing.B) {
	sizes, deploys, window := []int{5, 50}, 9, 9*time.Second
	if testing.Short() {
		sizes, deploys, window = []int{4}, 1, 100*time.Millisecond
	}
	testbed.Binary(b)
	for _, size := range sizes {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			c := &crowd{b: b, pids: map[*peer]int{}, ports: map[string]bool{}}
			b.ReportMetric(c.join(size).Seconds(), "join-s")
			b.ReportMetric(c.connections(), "conns-joined")
			c.provide()
			var reached, returned []time.Duration
			for version := range deploys {
				reach, answer := c.deploy(version + 1)
				reached, returned = append(reached, reach), append(returned, answer)
			}
			for name, took := range map[string][]time.Duration{"reached": reached, "returned": returned} {
				slices.Sort(took)
				b.ReportMetric(took[deploys/2].Seconds()*1000, name+"-ms")
				b.ReportMetric(took[deploys-1].Seconds()*1000, name+"-max-ms")
			}

			c.work(window / 3) // the home subscribes, and sessions open
			time.Sleep(window * 2 / 3)
			c.watchBackbone("idle", func() { time.Sleep(window) })
			c.watchBackbone("busy", func() { b.ReportMetric(float64(c.work(window))/window.Seconds(), "steps/s") })
			b.ReportMetric(c.connections(), "conns-busy")
			b.ReportMetric(0, "ns/op")
		})
	}
}

func (c *crowd) launch(number int, flags ...string) *peer {
	p := &peer{t: c.b, name: fmt.Sprint("peer", number), dir: c.b.TempDir()}
	args := []string{"up", "--name", p.name, "--data", p.dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0", "--mdns=false"}
	cmd := exec.Command(testbed.Binary(c.b), append(args, flags...)...)
	p.Process = testbed.Start(c.b, p.name, cmd)
	c.pids[p] = cmd.Process.Pid
	return p
}

// join starts all peers but the founder at once. It returns the time until all are ready and listed
// as up, and the backbone has its voters.
func (c *crowd) join(size int) time.Duration {
	founder := c.launch(0, "--bootstrap")
	founder.connect()
	ticket, err := founder.client.Invite(c.b.Context(), time.Hour)
	testbed.Must(c.b, err)
	began, peers := time.Now(), map[string]*peer{founder.name: founder}
	for number := 1; number < size; number++ {
		p := c.launch(number, "--join", ticket.Ticket)
		peers[p.name] = p
	}
	for _, p := range peers {
		p.connect()
	}
	voters := 3
	if size >= 7 {
		voters = 5
	}
	testbed.Eventually(c.b, "all are up", func() bool {
		roster, _ := founder.client.Peers(c.b.Context())
		c.voters, c.ordinary = nil, nil
		for _, member := range roster.Peers {
			c.ports[fmt.Sprintf("%04X", netip.MustParseAddrPort(member.Addresses[0]).Port())] = true
			if member.Status == "up" && member.Backbone {
				c.voters = append(c.voters, peers[member.Name])
			} else if member.Status == "up" {
				c.ordinary = append(c.ordinary, peers[member.Name])
			}
		}
		return len(c.voters) == voters && len(c.ordinary) == size-voters
	})
	return time.Since(began)
}

func (c *crowd) provide() {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.Copy(w, r.Body)
	}))
	c.b.Cleanup(echo.Close)
	for i := range max(crowdSteps, len(c.ordinary)) {
		text := fmt.Sprintf("service \"echo%d\" {\nhttp { url = %q }\n}\n", i%crowdSteps, echo.URL)
		_, err := c.ordinary[i%len(c.ordinary)].client.Register(c.b.Context(), []api.File{{Name: "echo.hcl", Text: text}})
		testbed.Must(c.b, err)
	}
}

// deploy returns the time until every subscriber was seen with the version, and until the deploy
// returned, for which they also fetch the provider lists that the version makes them need.
func (c *crowd) deploy(version int) (reached, returned time.Duration) {
	text := "process \"chain\" {\n"
	for step := range crowdSteps {
		text += fmt.Sprintf("step \"s%[1]d\" {\nservice = \"echo%[1]d\"\ninput = { version = %d }\n}\n", step, version)
	}
	began := time.Now()
	var deploying errgroup.Group
	var done atomic.Bool
	deploying.Go(func() error {
		defer done.Store(true)
		_, err := c.ordinary[0].client.Deploy(c.b.Context(), []api.File{{Name: "chain.hcl", Text: text + "}\n"}})
		returned = time.Since(began)
		return err
	})
	var asking errgroup.Group // all at once, or the time would be that of asking them in turn
	for _, p := range c.ordinary {
		asking.Go(func() error {
			for range time.Tick(crowdPoll) {
				due := done.Load()
				replica, err := p.client.Replica(c.b.Context())
				if err != nil || len(replica.Fragments) == 1 && replica.Fragments[0].Version == version {
					return err
				} else if due {
					break
				}
			}
			return fmt.Errorf("the deploy of version %d has returned, and %s lacks it", version, p.name)
		})
	}
	missed := asking.Wait()
	reached = time.Since(began)
	testbed.Must(c.b, errors.Join(deploying.Wait(), missed))
	return reached, returned
}

// work runs instances from one home for a while, and returns the number of their steps.
func (c *crowd) work(length time.Duration) int64 {
	var clients errgroup.Group
	var steps atomic.Int64
	end := time.Now().Add(length)
	for range crowdClients {
		clients.Go(func() error {
			for time.Now().Before(end) {
				start := api.StartRequest{Process: "chain", Input: json.RawMessage("null")}
				if instance, err := c.ordinary[0].client.Start(c.b.Context(), start, time.Minute); err != nil {
					return err
				} else if instance.Status != api.Completed {
					return fmt.Errorf("%s is %s", instance.ID, instance.Status)
				}
				steps.Add(crowdSteps)
			}
			return nil
		})
	}
	testbed.Must(c.b, clients.Wait())
	return steps.Load()
}

// watchBackbone reports all that the voters read and wrote during a phase, to sockets and files, and
// the growth of their log.
func (c *crowd) watchBackbone(name string, phase func()) {
	index, bytes, began := c.logIndex(), c.votersBytes(), time.Now()
	phase()
	c.b.ReportMetric(float64(c.votersBytes()-bytes)/1024/time.Since(began).Seconds(), "backbone-KiB/s-"+name)
	c.b.ReportMetric(float64(c.logIndex()-index), "log-entries-"+name)
}

func (c *crowd) read(format string, args ...any) []byte {
	data, err := os.ReadFile(fmt.Sprintf(format, args...))
	testbed.Must(c.b, err)
	return data
}

func (c *crowd) votersBytes() (total int) {
	for _, p := range c.voters {
		var read, written int
		_, err := fmt.Sscanf(string(c.read("/proc/%d/io", c.pids[p])), "rchar: %d\nwchar: %d", &read, &written)
		testbed.Must(c.b, err)
		total += read + written
	}
	return total
}

// logIndex reads a copy of a voter's log, since the voter has a lock on it.
func (c *crowd) logIndex() (index uint64) {
	path := filepath.Join(c.b.TempDir(), "raft.db")
	testbed.Must(c.b, os.WriteFile(path, c.read("%s/raft.db", c.voters[0].dir), 0o600))
	db, err := bbolt.Open(path, 0o600, &bbolt.Options{ReadOnly: true})
	testbed.Must(c.b, err)
	defer db.Close()
	testbed.Must(c.b, db.View(func(tx *bbolt.Tx) error {
		last, _ := tx.Bucket([]byte("logs")).Cursor().Last()
		index = binary.BigEndian.Uint64(last)
		return nil
	}))
	return index
}

// connections returns the mean number that an ordinary peer has with other peers.
func (c *crowd) connections() float64 {
	const established = "01"
	between := map[string]bool{}
	for line := range strings.Lines(string(c.read("/proc/net/tcp"))) {
		fields := strings.Fields(line)
		_, local, _ := strings.Cut(fields[1], ":")
		_, remote, _ := strings.Cut(fields[2], ":")
		if fields[3] == established && (c.ports[local] || c.ports[remote]) {
			between["socket:["+fields[9]+"]"] = true
		}
	}
	count := 0
	for _, p := range c.ordinary {
		files, err := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", c.pids[p]))
		testbed.Must(c.b, err)
		for _, file := range files {
			if target, _ := os.Readlink(file); between[target] {
				count++
			}
		}
	}
	return float64(count) / float64(len(c.ordinary))
}
