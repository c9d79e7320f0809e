//go:build unix

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const diskProcesses = `
process "pass" {
  step "one" {
    service = "echo"
    input   = input
  }
}
process "listen" {
  wait "go" { signal = "go" }
}`

func diskFull(err error) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == api.CodeDiskFull
}

// onSmallDisk founds a cluster on a disk of 64 MiB: new work is refused below 8, and the reserve is 4.
func onSmallDisk(t *testing.T) (*cluster, *peer, *testbed.Disk) {
	c, small := newCluster(t), testbed.NewDisk(t, 64)
	p := &peer{t: t, name: "a", dir: filepath.Join(small.Dir, "a peer"), command: exec.Command}
	p.flags = []string{"--listen", reserveAddress(t), "--http", "127.0.0.1:0", "--mdns=false"}
	p.up("--bootstrap")
	c.peers = append(c.peers, p)
	p.load("register", c.block("echo", 64))
	p.load("deploy", diskProcesses)
	return c, p, small
}

// jam fills the disk, and sends a signal whose commit must wait for room.
func jam(p *peer, small *testbed.Disk, listener string) {
	p.t.Helper()
	small.Fill(0)
	client, large := p.client, json.RawMessage(`"`+strings.Repeat("x", 6<<20)+`"`) // more than the reserve
	go func() { _, _ = client.Signal(p.t.Context(), listener, "other", "", large) }()
	p.awaitLog("the disk is full, so all work waits")
	small.Fill(0)
}

func TestAFullDiskRefusesNewWorkAndLosesNothing(t *testing.T) {
	c, p, small := onSmallDisk(t)
	c.add("b")
	p.load("register", "trigger \"hook\" {\n process = \"pass\"\n webhook { secret = \"s3cret\" }\n}")
	early, late := p.start("listen", "{}"), p.start("listen", "{}")

	var mu sync.Mutex
	var acknowledged []string
	count := func() int { mu.Lock(); defer mu.Unlock(); return len(acknowledged) }
	var load sync.WaitGroup
	enough := make(chan struct{})
	stopLoad := sync.OnceFunc(func() { close(enough); load.Wait() })
	defer stopLoad()
	for worker := range 4 {
		load.Go(func() {
			for n := 0; ; n++ {
				select {
				case <-enough:
					return
				case <-time.After(10 * time.Millisecond):
				}
				request := api.StartRequest{Process: "pass", Input: json.RawMessage("1")}
				if worker%2 == 0 {
					request.Key = fmt.Sprint(worker, "/", n)
				}
				if instance, err := p.client.Start(t.Context(), request, 0); err == nil {
					mu.Lock()
					acknowledged = append(acknowledged, instance.ID)
					mu.Unlock()
				} else if refusal, _ := errors.AsType[*api.Error](err); !diskFull(err) && (refusal == nil || refusal.Code != api.CodeUnavailable) {
					t.Errorf("a start: %v", err)
				}
			}
		})
	}
	testbed.Eventually(t, "the load runs", func() bool { return count() > 50 })

	small.Fill(2 << 20)
	p.awaitLog("the disk is nearly full")
	files := []api.File{{Name: "x.hcl", Dir: "/", Text: diskProcesses + "\n" + c.block("more", 1)}}
	_, starting := p.client.Start(t.Context(), api.StartRequest{Process: "pass"}, 0)
	_, deploying := p.client.Deploy(t.Context(), files)
	_, registering := p.client.Register(t.Context(), files)
	for _, err := range []error{starting, deploying, registering, postHook(p)} {
		if !diskFull(err) || !strings.Contains(err.Error(), p.dir) {
			t.Errorf("got %v", err)
		}
	}
	p.osiris("signal", early, "go")
	p.ends(early, api.Completed)

	jam(p, small, late)
	if _, err := c.peers[1].client.Cancel(t.Context(), late, false); !diskFull(err) {
		t.Errorf("a cancel: %v", err)
	}
	small.Free()
	p.awaitLog("the disk has room again")
	before := count()
	testbed.Eventually(t, "the load goes on", func() bool { return count() > before+50 })
	stopLoad()
	testbed.Must(t, postHook(p))
	p.load("deploy", `process "later" { output = 1 }`)
	p.osiris("signal", late, "go")
	for _, id := range append(acknowledged, late) {
		p.ends(id, api.Completed)
	}
	calls := map[string]int{}
	for _, call := range c.calls("echo") {
		if calls[call.instance]++; calls[call.instance] > 1 {
			t.Errorf("%s ran twice", call.instance)
		}
	}
	for _, line := range []string{"is nearly full", "is full, so", "has room again"} {
		equal(t, "lines with "+line, strings.Count(p.Output(), line), 1)
	}
}

func TestAPeerStopsAndStartsOnAFullDisk(t *testing.T) {
	_, p, small := onSmallDisk(t)
	listener := p.start("listen", "{}")
	p.stop()
	small.Fill(0)
	p.up() // on its reserve
	p.awaitLog("the disk is nearly full")

	jam(p, small, listener)
	p.Signal(syscall.SIGTERM)
	equal(t, "the exit code", p.Wait(), 1)
	small.Fill(0)
	p.refusesToStart(1, "the disk of the data folder "+p.dir+" is full")

	small.Free()
	p.up()
	p.osiris("signal", listener, "go")
	p.ends(listener, api.Completed)
}

func TestACompactedPeerGoesOnAndADamagedOneIsRefused(t *testing.T) {
	p := newCluster(t).add("a")
	p.load("deploy", diskProcesses)
	listener := p.start("listen", "{}")
	output, _ := exec.Command(testbed.Binary(t), "compact", "--data", p.dir).CombinedOutput()
	equal(t, "compact refuses: "+string(output), strings.Contains(string(output), "stop its peer"), true)
	p.stop()
	var compacted struct{ Files []struct{ Before, After int } }
	testbed.Must(t, json.Unmarshal([]byte(p.osiris("compact", "--json")), &compacted))
	equal(t, "the store has shrunk", compacted.Files[0].After < compacted.Files[0].Before, true)
	p.up()
	p.osiris("signal", listener, "go")
	p.ends(listener, api.Completed)
	p.stop()

	testbed.Must(t, os.Remove(filepath.Join(p.dir, "raft.db")))
	p.refusesToStart(2, "raft.db is damaged: it is missing")
	testbed.Must(t, os.Truncate(filepath.Join(p.dir, "store.db"), 3*int64(os.Getpagesize())))
	p.refusesToStart(2, "store.db is damaged: it is cut short")
}

func (p *peer) refusesToStart(code int, words string) {
	p.t.Helper()
	p.Process = testbed.Start(p.t, "peer "+p.name, p.command(testbed.Binary(p.t), append([]string{"up", "--data", p.dir}, p.flags...)...))
	p.awaitLog(words)
	equal(p.t, "the exit code", p.Wait(), code)
}

func postHook(p *peer) error {
	endpoint, err := api.ReadEndpoint(p.dir)
	testbed.Must(p.t, err)
	request, err := http.NewRequest(http.MethodPost, endpoint.URL+api.HookPrefix+"hook", strings.NewReader("{}"))
	testbed.Must(p.t, err)
	request.Header.Set("Authorization", "Bearer s3cret")
	response, err := http.DefaultClient.Do(request)
	testbed.Must(p.t, err)
	defer response.Body.Close()
	var body struct{ Error *api.Error }
	if testbed.Must(p.t, json.NewDecoder(response.Body).Decode(&body)); body.Error == nil {
		return nil
	}
	equal(p.t, "the status of a refused webhook", response.StatusCode, http.StatusServiceUnavailable)
	return body.Error
}
