package transport

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// The test runs itself twice more, as "left" and "right", each in a network namespace of its own.
// A veth pair joins the two and leads nowhere else.
const roleVariable = "OSIRIS_TEST_MDNS_ROLE"

func TestMDNSFindsMembersWhenAllAddressesChange(t *testing.T) {
	t.Parallel()
	switch os.Getenv(roleVariable) {
	case "left":
		playLeft(t)
	case "right":
		playRight(t)
	default:
		if _, err := exec.LookPath("ip"); err != nil {
			testbed.Lacks(t, "the ip command")
		}
		left := inNamespace(t, "left")
		left.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		left.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		left.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
		var output bytes.Buffer
		left.Stdout, left.Stderr = &output, &output
		if err := left.Start(); err != nil {
			testbed.Lacks(t, "network namespaces: %v", err)
		}
		if err := left.Wait(); err != nil {
			t.Fatalf("%v\n%s", err, &output)
		}
		if strings.Contains(output.String(), "--- SKIP") {
			t.Skip(output.String())
		}
	}
}

func inNamespace(t *testing.T, role string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return cmd
}

func ip(format string, args ...any) error {
	if output, err := exec.Command("ip", strings.Fields(fmt.Sprintf(format, args...))...).CombinedOutput(); err != nil {
		return fmt.Errorf("ip %s: %w: %s", format, err, output)
	}
	return nil
}

// startSide starts a host that knows the other side's id, and no address.
func startSide(t *testing.T, side, other byte) (*Host, PeerID) {
	testbed.Must(t, ip("link set lo up"))
	testbed.Must(t, ip("addr add 192.0.2.%d/24 dev wire", side))
	testbed.Must(t, ip("link set wire up"))
	key := func(n byte) []byte { return bytes.Repeat([]byte{n}, ed25519.SeedSize) }
	double := startHost(t, Config{Key: key(other)})
	testbed.Must(t, double.Close())
	h := startHost(t, Config{Key: key(side), Listen: "0.0.0.0:0", MDNS: true})
	h.SetRoster([]Member{{ID: h.ID()}, {ID: double.ID()}})
	return h, double.ID()
}

func renumber(side int) error {
	if err := ip("addr del 192.0.2.%d/24 dev wire", side); err != nil {
		return err
	}
	return ip("addr add 198.51.100.%d/24 dev wire", side)
}

func playLeft(t *testing.T) {
	right := inNamespace(t, "right")
	right.Stdout, right.Stderr = os.Stdout, os.Stderr
	stdin, err := right.StdinPipe()
	testbed.Must(t, err)
	testbed.Must(t, right.Start())
	if err := ip("link add wire type veth peer name wire netns %d", right.Process.Pid); err != nil {
		testbed.Lacks(t, "veth devices: %v", err)
	}
	h, other := startSide(t, 1, 2)
	moved := make(chan struct{}, 1)
	h.OnAddrsChanged(func() { signal(moved) })
	eventually(t, "the sides meet", func() bool {
		_, err := h.Call(t.Context(), other, "ready", nil)
		return err == nil
	})

	// The answer may be lost with the address that it came from.
	_, _ = h.Call(t.Context(), other, "renumber", nil)
	testbed.Must(t, renumber(1))
	next(t, moved)
	eventually(t, "the new address is advertised first", func() bool {
		return slices.IndexFunc(h.Addrs(), func(a string) bool { return strings.HasPrefix(a, "198.51.100.1:") }) == 0
	})
	eventually(t, "the sides meet again", func() bool { return reaches(t.Context(), h, other) })
	testbed.Must(t, stdin.Close())
	testbed.Must(t, right.Wait())
}

func playRight(t *testing.T) {
	eventually(t, "the wire is there", func() bool { return ip("link show wire") == nil })
	h, _ := startSide(t, 2, 1)
	h.Handle("renumber", func(context.Context, PeerID, []byte) ([]byte, error) {
		if err := renumber(2); err != nil {
			t.Error(err)
		}
		return nil, nil
	})
	h.Handle("ready", echo)
	_, err := io.ReadAll(os.Stdin)
	testbed.Must(t, err)
}
