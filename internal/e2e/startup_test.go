//go:build unix

package e2e

import (
	"os/exec"
	"regexp"
	"strconv"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// Every command pays for what a package sets up, and a peer twice over in garbage.
func TestNoPackageTakesAMiBToStart(t *testing.T) {
	cmd := exec.Command(testbed.Binary(t), "version")
	cmd.Env = append(cmd.Environ(), "GODEBUG=inittrace=1")
	output, err := cmd.CombinedOutput()
	testbed.Must(t, err)
	packages := regexp.MustCompile(`(?m)^init (\S+) .* (\d+) bytes`).FindAllStringSubmatch(string(output), -1)
	if len(packages) == 0 {
		t.Fatalf("no package is traced in %s", output)
	}
	for _, p := range packages {
		if bytes, _ := strconv.Atoi(p[2]); bytes > 1<<20 {
			t.Errorf("%s allocates %d bytes", p[1], bytes)
		}
	}
}
