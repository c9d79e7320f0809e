package node

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// stamping is a service that changes its input all over, since a store keeps equal parts of values only once.
func stamping(peer byte) Service {
	return Func(fmt.Sprintf("on.%c", peer), func(_ context.Context, v json.RawMessage) (json.RawMessage, error) {
		return stamp(v), nil
	})
}

func stamp(document []byte) []byte {
	for i := len(`{"file":"`); i < len(document)-32; i += 4 << 10 {
		strconv.AppendUint(document[:i], rand.Uint64(), 36)
	}
	return document
}

// document is a value of about that size, most of it a file in base64.
func document(size int) []byte {
	file := make([]byte, size/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file) // it cannot fail
	return fmt.Appendf(nil, `{"file":"%s"}`, base64.StdEncoding.EncodeToString(file))
}

// stampingTicket is set for a copy of the test binary that is to be one peer of BenchmarkLarge.
const stampingTicket = "OSIRIS_TEST_STAMPING_TICKET"

// spawnStamping starts a peer in a process of its own. In one process, each peer's garbage would
// stop all five.
func spawnStamping(b *testing.B, name byte, home *Node) {
	cmd := exec.Command(os.Args[0], "-test.run=none", "-test.bench=BenchmarkLarge", string(name))
	cmd.Env = append(os.Environ(), stampingTicket+"="+must(home.Invite(b.Context(), time.Hour)), "TMPDIR="+b.TempDir())
	process := testbed.Start(b, string(name), cmd)
	testbed.Eventually(b, "the peer is ready", func() bool { return strings.Contains(process.Output(), "stamping\n") })
}

// serveStamping is the other end of spawnStamping. It runs until it is killed.
func serveStamping(b *testing.B, name, ticket string) {
	config := loopback(b, name, nil, stamping(name[0]))
	config.Bootstrap, config.Join = false, ticket
	start(b, config)
	fmt.Println("stamping")
	select {}
}

// BenchmarkLarge passes large values through five peers. Small instances take the same way at 100 a
// second: alone, then beside one large instance after another, without pause.
func BenchmarkLarge(b *testing.B) {
	if ticket := os.Getenv(stampingTicket); ticket != "" {
		serveStamping(b, flag.Arg(0), ticket)
	}
	home := start(b, loopback(b, "a", nil, stamping('a')))
	for _, peer := range []byte("bcde") {
		spawnStamping(b, peer, home)
	}
	deploy(b, home, chainOf("p", "bcdea", "LAST"))
	small := document(200)
	smalls := func() latencies {
		return openLoop(100, window(3*time.Second), func(int) { completeAs(b, home, "p", small) })
	}
	completeAs(b, home, "p", small)
	for _, kib := range []int{100, 1024} {
		b.Run(fmt.Sprint(kib, "KiB"), func(b *testing.B) {
			large := document(kib << 10)
			alone := smalls()
			var beside latencies
			done, stop := closedLoop(1, func() { completeAs(b, home, "p", stamp(slices.Clone(large))) })
			for b.Loop() {
				beside = smalls()
			}
			stop()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(done.Load())*float64(kib)/1024/b.Elapsed().Seconds(), "MiB/s")
			b.ReportMetric(alone.ms(50), "alone-p50-ms")
			b.ReportMetric(beside.ms(50)/alone.ms(50), "p50-times")
			b.ReportMetric(alone.ms(99), "alone-p99-ms")
			b.ReportMetric(beside.ms(99)/alone.ms(99), "p99-times")
		})
	}
}
