// Package testbed gives tests the real osiris program, processes that end with the test, and
// machines on a network that leads nowhere.
package testbed

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

var (
	binDir string
	build  = sync.OnceValues(buildBinary)
)

// Main is the TestMain of a package that calls Binary.
func Main(m *testing.M) {
	var err error
	if binDir, err = os.MkdirTemp("", "osiris-bin-"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(binDir)
	m.Run()
}

// Binary returns the path of the osiris program, which is built on first use unless
// OSIRIS_TEST_BINARY names one.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("OSIRIS_TEST_BINARY"); path != "" {
		return path
	}
	if binDir == "" {
		t.Fatal("the package's TestMain must call testbed.Main")
	}
	path, err := build()
	Must(t, err)
	return path
}

// Root returns the folder of the repository.
func Root() string {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	panic("the test does not run inside the repository")
}

func buildBinary() (string, error) {
	if err := DependOnSources(); err != nil {
		return "", err
	}
	path := filepath.Join(binDir, "osiris")
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	output, err := exec.Command("go", "build", "-C", Root(), "-buildvcs=false", "-o", path, "./cmd/osiris").CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("build osiris: %w\n%s", err, output)
	}
	return path, nil
}

// DependOnSources looks at every source file. "go test" reuses a result unless a file that the test
// itself looked at has changed, and it does not see what "go build" reads.
func DependOnSources() error {
	return filepath.WalkDir(Root(), func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == "go.mod" || strings.HasSuffix(path, ".go"):
			_, err = os.Stat(path)
		}
		return err
	})
}

// NeedsReleaseTools skips a test if release/build cannot make this machine's archive.
func NeedsReleaseTools(t testing.TB) {
	t.Helper()
	for _, program := range []string{"bash", "git", "gzip", "sha256sum"} {
		if _, err := exec.LookPath(program); err != nil {
			Lacks(t, "%s", program)
		}
	}
	if about, _ := exec.Command("tar", "--version").Output(); !strings.Contains(string(about), "GNU") {
		Lacks(t, "GNU tar")
	}
}
