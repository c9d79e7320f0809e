package node

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// testdata/formats holds a data folder of each store format, with instances in flight. Every later
// version must open them all and finish those instances, so they are never written again.
var recordFormat = flag.Bool("record-format", false, "store a data folder of the current format, if there is none")

var storeFiles = []string{"store.db", "raft.db"}

const inFlight = `
process "waits" {
  failover = true
  writes   = ["account"]
  step "first" {
    service = "echo"
    input   = input
    compensate { service = "echo" }
  }
  wait "go" { signal = "go" }
  output = [step.first, step.go]
}

process "queues" {
  writes = ["account"]
  step "child" { process = "forks" }
}

process "forks" {
  each "all" {
    items       = range(20)
    concurrency = 2
    step "item" {
      service = "work"
      input   = each.value
      when    = each.value >= 17
      retry { forever = true }
    }
    let "double" { value = 2 * each.value }
  }
  output = sum(step.all)
}

process "sticks" {
  loop "many" {
    while = loop.index < 20
    step "round" {
      service = "echo"
      compensate { service = "undo" }
    }
  }
  fail "stop" { code = "no" }
}`

const keptTrigger = `
trigger "noted" {
  process = "late"
  call { service = "echo" }
  when = event.input == "kept"
}`

func formatDir(format int) string { return filepath.Join("testdata", "formats", fmt.Sprint(format)) }

func TestEveryStoredFormatOpensAndItsInstancesFinish(t *testing.T) {
	if _, err := os.Stat(formatDir(wire.StoreFormat)); errors.Is(err, os.ErrNotExist) && *recordFormat {
		record(t, formatDir(wire.StoreFormat))
	}
	for format := 1; format <= wire.StoreFormat; format++ {
		config := loopback(t, "a", nil, echo("echo"), echo("work"), echo("undo"))
		config.Retain = 100 * 365 * 24 * time.Hour
		for _, name := range storeFiles {
			packed := must(os.ReadFile(filepath.Join(formatDir(format), name+".gz")))
			writeFile(t, filepath.Join(config.DataDir, name), must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(packed))))))
		}
		finishInFlight(t, start(t, config))
	}
}

func finishInFlight(t *testing.T, n *Node) {
	id := func(process string) string {
		page := must(n.peer.Instances(t.Context(), api.Filter{Process: process, Key: process}))
		return page.Instances[0].ID
	}
	ends := func(id, want string) {
		t.Helper()
		ended := finish(t, n, id)
		if got := fmt.Sprintf("%s %s after %d steps", ended.Status, ended.Output, len(ended.Steps)); got != want {
			t.Errorf("%s: %s, want %s", ended.Process, got, want)
		}
	}
	if again := must(n.Start(t.Context(), "waits", "waits", "kept")); again != id("waits") {
		t.Errorf("a stored key gave the new instance %s", again)
	}
	must(n.peer.Signal(t.Context(), id("waits"), "go", "", []byte("7")))
	ends(id("waits"), `completed ["kept",7] after 1 steps`)
	ends(id("queues"), "completed 380 after 1 steps")
	ends(id("forks"), "completed 380 after 3 steps")
	must(n.peer.Retry(t.Context(), id("sticks"), false, nil))
	ends(id("sticks"), "failed null after 41 steps")

	deploy(t, n, `process "late" { output = input.output }`)
	eventually(t, "the kept event starts its instance", func() bool {
		late := must(n.peer.Instances(t.Context(), api.Filter{Process: "late", Status: api.Completed})).Instances
		return len(late) == 1 && string(late[0].Output) == `"kept"`
	})
}

func record(t *testing.T, dir string) {
	calls := make(chan Call, 2)
	work := held(calls, nil)
	work.Concurrency = 1
	refuse := Func("undo", func(context.Context, any) (any, error) { return nil, &Error{Code: "refused"} })
	config := loopback(t, "a", nil, echo("echo"), work, refuse)
	n := start(t, config)
	must(n.peer.Register(t.Context(), []api.File{{Name: "trigger.hcl", Dir: "/", Text: keptTrigger}}))
	deploy(t, n, inFlight)
	for _, process := range []string{"waits", "queues", "forks", "sticks"} {
		must(n.Start(t.Context(), process, process, "kept"))
	}
	<-calls
	eventually(t, "all wait", func() bool {
		open := must(n.peer.Instances(t.Context(), api.Filter{Waiting: true})).Instances
		return open[0].Status == api.Stuck && open[3].Waiting[0].Step == "go"
	})
	stop(t, n)
	for _, name := range storeFiles {
		var packed bytes.Buffer
		writer := must(gzip.NewWriterLevel(&packed, gzip.BestCompression))
		must(writer.Write(must(os.ReadFile(filepath.Join(config.DataDir, name)))))
		must(0, writer.Close())
		writeFile(t, filepath.Join(dir, name+".gz"), packed.Bytes())
	}
}

func writeFile(t *testing.T, path string, data []byte) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, data, 0o600)); err != nil {
		t.Fatal(err)
	}
}
