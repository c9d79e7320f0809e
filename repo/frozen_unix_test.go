//go:build unix

package repo

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/seating"
)

const asFounder = "OSIRIS_TEST_FOUNDER"

func TestNothingWaitsOnAFrozenLeader(t *testing.T) {
	if os.Getenv(asFounder) != "" {
		fmt.Println(found(t, "a").ticket(time.Hour))
		must(io.Copy(io.Discard, os.Stdin))
		return
	}
	t.Parallel()
	founder := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	founder.Env = append(os.Environ(), asFounder+"=1", "TMPDIR="+t.TempDir())
	input, output := must(founder.StdinPipe()), must(founder.StdoutPipe())
	must(0, founder.Start())
	defer func() { _, _, _ = founder.Process.Kill(), input.Close(), founder.Wait() }()
	ticket := strings.TrimSpace(must(bufio.NewReader(output).ReadString('\n')))
	newPeer(t, cluster.Config{Name: "b", Ticket: ticket, Backbone: true}).up().addVoter("c").awaitVoters("a", "b", "c")
	edge := newPeer(t, cluster.Config{Name: "edge", Ticket: ticket}).up()

	must(0, founder.Process.Signal(syscall.SIGSTOP))
	frozen := time.Now()
	edge.swap(edge.Chart().Mirror(4), 4, 2)
	t.Logf("a swap was committed %v after the leader froze", time.Since(frozen))
	edge.ok(edge.Consult(t.Context()))

	must(0, founder.Process.Signal(syscall.SIGCONT))
	edge.reseat(seating.Change{Remove: []seating.Peer{1}})
	same(t, "members", len(edge.Members()), 3)
}
