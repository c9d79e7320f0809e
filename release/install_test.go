//go:build unix

package release

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

// snapshotVersion begins the version that Go gives any snapshot, and no real commit.
const snapshotVersion = "v0.0.0-20000101000000-"

// snapshot is the checkout as it is now, committed to a repository of its own. So the tests see
// uncommitted changes, and need no .git.
type snapshot struct {
	gitDir, commit string
	env            []string // has git use it
}

func takeSnapshot(t *testing.T) snapshot {
	testbed.NeedsReleaseTools(t)
	testbed.Must(t, testbed.DependOnSources())
	s := snapshot{gitDir: t.TempDir()}
	s.env = []string{"GIT_DIR=" + s.gitDir, "GIT_WORK_TREE=" + testbed.Root(), "GIT_INDEX_FILE=" + filepath.Join(s.gitDir, "index"),
		"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1"}
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		s.env = append(s.env, role+"NAME=test", role+"EMAIL=test@example.com", role+"DATE=2000-01-01T00:00:00Z")
	}
	s.commit = run(t, testbed.Root(), s.env, "sh", "-ec", "git init -q; git add -A; git commit -qm snapshot; git rev-parse HEAD")
	return s
}

func (s snapshot) version() string { return snapshotVersion + s.commit[:12] }

// run returns the stdout of a program that must succeed.
func run(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command, stderr := exec.Command(program, args...), new(bytes.Buffer)
	command.Dir, command.Stderr = dir, stderr
	command.Env = append(command.Environ(), env...)
	stdout, err := command.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", command, err, stdout, stderr)
	}
	return strings.TrimSpace(string(stdout))
}

func read(t *testing.T, path ...string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	testbed.Must(t, err)
	return content
}

func TestInstallFromTheArchive(t *testing.T) {
	t.Parallel()
	s, downloads := takeSnapshot(t), filepath.Join(t.TempDir(), "my downloads")
	// -trimpath changes the cache key of every package, and would cost minutes.
	run(t, ".", s.env, "bash", "build", "--out", downloads, "host", "--", "-trimpath=false")
	sums := string(read(t, downloads, "SHA256SUMS"))
	name := fmt.Sprintf("osiris_%s_%s_%s", s.version()[1:], runtime.GOOS, runtime.GOARCH)
	if want := fmt.Sprintf("%x  %s.tar.gz\n", sha256.Sum256(read(t, downloads, name+".tar.gz")), name); sums != want {
		t.Fatalf("SHA256SUMS has %q, want %q", sums, want)
	}
	for entry := range strings.Lines(run(t, downloads, nil, "tar", "--utc", "-xvvzf", name+".tar.gz")) {
		if !strings.Contains(entry, " 0/0 ") || !strings.Contains(entry, " 2000-01-01 00:00 ") {
			t.Errorf("an entry depends on who built it, or when: %s", entry)
		}
	}
	for file, want := range map[string]string{
		"LICENSE": "MIT License", "NOTICES": "go.etcd.io/bbolt@", "completions/osiris.bash": "__start_osiris",
		"completions/osiris.zsh": "#compdef osiris", "completions/osiris.fish": "complete -c osiris",
	} {
		if !bytes.Contains(read(t, downloads, name, file), []byte(want)) {
			t.Errorf("%s lacks %q", file, want)
		}
	}
	bin := filepath.Join(downloads, name)
	checkInstalled(t, bin, s.version(), s.commit)
	checkPackagedSettings(t, filepath.Join(bin, "osiris"))
}

// checkInstalled is a newcomer in an empty folder, who types what "osiris init" suggests.
func checkInstalled(t *testing.T, bin, version, commit string) {
	home := t.TempDir()
	env := []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "ARCHIVE_DIR="}
	var named struct{ Version, Commit string }
	testbed.Must(t, json.Unmarshal([]byte(run(t, home, env, "sh", "-c", "osiris version --json")), &named))
	if named.Version != version || named.Commit != commit {
		t.Errorf("version says %+v, want %s and %s", named, version, commit)
	}
	if text := run(t, home, env, "sh", "-c", "osiris version"); !strings.Contains(text, "commit "+commit) {
		t.Errorf("version says %q", text)
	}

	_, suggested, _ := strings.Cut(run(t, home, env, "sh", "-c", `osiris init "my first project"`), ":\n")
	var archived struct{ SHA256, Stored string }
	testbed.Must(t, json.NewDecoder(strings.NewReader(run(t, home, env, "sh", "-ec", suggested))).Decode(&archived))
	document := read(t, testbed.Root(), "examples", "archive", "archive.hcl")
	if archived.SHA256 != fmt.Sprintf("%x", sha256.Sum256(document)) || !bytes.Equal(read(t, archived.Stored), document) ||
		!strings.Contains(archived.Stored, "/my first project/stored/") {
		t.Errorf("the main job gave %+v", archived)
	}
}

// checkPackagedSettings holds the unit to the program: an unconfigured peer must not be restarted.
func checkPackagedSettings(t *testing.T, osiris string) {
	command := exec.Command(osiris, "up", "--config", "debian/peer.hcl", "--data", t.TempDir())
	command.Env = []string{}
	output, _ := command.CombinedOutput()
	line := fmt.Sprintf("\nRestartPreventExitStatus=%d\n", command.ProcessState.ExitCode())
	if !bytes.Contains(output, []byte("holds no peer yet")) || !bytes.Contains(read(t, "debian", "osiris.service"), []byte(line)) {
		t.Errorf("the unit lacks %q, or the peer stopped for another reason:\n%s", line, output)
	}
}
