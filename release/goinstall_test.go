//go:build unix

package release

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

const (
	module = "github.com/osiris-hdb/osiris"
	// quickly saves a third of the time for the module's own packages, which are all that must be compiled anew.
	quickly = "-gcflags=" + module + "/...=-N -l -dwarf=false"
)

func TestGoInstall(t *testing.T) {
	t.Parallel()
	s, bin := takeSnapshot(t), t.TempDir()
	borrowModuleCache(t)
	run(t, testbed.Root(), nil, "go", "mod", "graph") // so that the cache has every go.mod, also of what no test has built
	run(t, bin, []string{
		"GOBIN=" + bin, "GOPRIVATE=" + module, "GONOPROXY=" + module, "GOPROXY=off", "GOSUMDB=off",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + s.gitDir + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + module,
	}, "go", "install", quickly, "-ldflags=-s -w", module+"/cmd/osiris@"+s.commit)
	checkInstalled(t, bin, s.version(), s.commit[:12])
}

// borrowModuleCache lets a test put snapshots into the user's module cache, and takes them out again.
// A cache of its own would change the path of every library, and Go would compile them all anew.
func borrowModuleCache(t *testing.T) {
	cache := run(t, ".", nil, "go", "env", "GOMODCACHE")
	lock, err := os.Open(cache) // against this test in another checkout
	testbed.Must(t, err)
	testbed.Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	t.Cleanup(func() {
		defer lock.Close()
		downloads := filepath.Join(cache, "cache", "download", module, "@v")
		removeAll(t, filepath.Join(cache, filepath.Dir(module)), filepath.Base(module)+"@"+snapshotVersion)
		removeAll(t, filepath.Join(cache, "cache", "vcs"), fmt.Sprintf("%x", sha256.Sum256([]byte("git3:https://"+module))))
		removeAll(t, downloads, snapshotVersion)
		removeAll(t, downloads, "list") // an index, which Go writes again with the next download
		for _, dir := range []string{downloads, filepath.Join(cache, filepath.Dir(module))} {
			for os.Remove(dir) == nil { // while it is empty
				dir = filepath.Dir(dir)
			}
		}
	})
}

// removeAll removes the entries of a folder that begin so, although Go has made them read-only.
func removeAll(t *testing.T, dir, prefix string) {
	entries, _ := os.ReadDir(dir) // after a failure there may be none
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		testbed.Must(t, filepath.WalkDir(path, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.IsDir() {
				return err
			}
			return os.Chmod(path, 0o700)
		}))
		testbed.Must(t, os.RemoveAll(path))
	}
}
