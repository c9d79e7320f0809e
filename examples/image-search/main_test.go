//go:build unix

package main

import (
	"bytes"
	"html"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/sample"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// The test binary is the program too, which saves building that.
const asProgram = "IMAGE_SEARCH_TEST_PROGRAM"

func TestMain(m *testing.M) {
	if os.Getenv(asProgram) != "" {
		main()
		return
	}
	m.Run()
}

func start(t *testing.T, args ...string) *testbed.Process {
	program, err := os.Executable()
	testbed.Must(t, err)
	command := exec.Command(program, args...)
	command.Env = append(command.Environ(), asProgram+"=1", "TMPDIR="+t.TempDir())
	return testbed.Start(t, strings.Join(args, " "), command)
}

func finish(t *testing.T, p *testbed.Process, wantCode int) {
	t.Helper()
	if code := p.Wait(); code != wantCode {
		t.Fatalf("the exit code is %d, want %d", code, wantCode)
	}
}

// printed waits for a line of output, and returns the pattern's group.
func printed(t *testing.T, p *testbed.Process, pattern string) string {
	t.Helper()
	var match []string
	testbed.Eventually(t, "it prints "+pattern, func() bool {
		if p.Exited() {
			t.Fatalf("it has exited before printing %s", pattern)
		}
		match = regexp.MustCompile(pattern + `\n`).FindStringSubmatch(p.Output())
		return match != nil
	})
	return match[1]
}

func encode(t *testing.T, name string, picture image.Image) []byte {
	var file bytes.Buffer
	if strings.EqualFold(filepath.Ext(name), ".png") {
		testbed.Must(t, png.Encode(&file, picture))
	} else {
		testbed.Must(t, jpeg.Encode(&file, picture, nil))
	}
	return file.Bytes()
}

func write(t *testing.T, path string, content []byte) {
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(t, os.WriteFile(path, content, 0o600))
}

func TestBrowsingOwnPictures(t *testing.T) {
	dir, data := filepath.Join(t.TempDir(), `my "${pictures}"`), t.TempDir()
	const odd = `<b>sea & "sky" #1+?.JPEG`
	for name, family := range map[string]int{odd: 4, "a trip/sea é.PNG": 4, "wood.jpg": 7, "not-by-name.gif": 4} {
		write(t, filepath.Join(dir, name), encode(t, name, sample.Families[family].Draw(uint64(len(name)), 300)))
	}
	write(t, filepath.Join(dir, "broken.png"), []byte("no picture"))

	program := start(t, "-data", data, dir)
	site := printed(t, program, `Search at +(\S+)`)
	get := func(link, host string) (int, string) {
		request, err := http.NewRequest(http.MethodGet, site+html.UnescapeString(link), nil)
		testbed.Must(t, err)
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		testbed.Must(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		testbed.Must(t, err)
		return response.StatusCode, string(body)
	}
	var page string
	testbed.Eventually(t, "the pictures are indexed", func() bool {
		_, page = get("", "")
		return strings.Contains(page, ">3 pictures in the index")
	})
	firstLink := regexp.MustCompile(`href="(\?path=[^"]+)"`).FindStringSubmatch(page)[1]
	_, page = get(firstLink, "")
	if !regexp.MustCompile(`(?s)<h3>&lt;b&gt;sea &amp;.*>sea é\.PNG<.*>wood\.jpg<`).MatchString(page) || strings.Contains(page, "<b>sea") {
		t.Errorf("the page of %s is %s", odd, regexp.MustCompile(`data:[^"]+`).ReplaceAllString(page, ""))
	}
	if status, _ := get(firstLink, "pictures.example"); status != http.StatusForbidden {
		t.Errorf("under a foreign name the status is %d", status)
	}

	testbed.Must(t, os.Remove(filepath.Join(dir, odd)))
	testbed.Eventually(t, "a deleted picture is not found", func() bool {
		status, _ := get(firstLink, "")
		return status == http.StatusNotFound
	})

	program.Kill()
	write(t, filepath.Join(dir, "wood.jpg"), nil)
	file := filepath.Join(t.TempDir(), "page.html")
	finish(t, start(t, "-data", data, "-page", file), 0)
	if saved, err := os.ReadFile(file); err != nil || !bytes.Contains(saved, []byte(">1 picture in the index")) {
		t.Errorf("a restart did not notice the damaged file: %v", err)
	}
	finish(t, start(t, "-data", data, t.TempDir()), 1)
}

func TestMistakes(t *testing.T) {
	for want, args := range map[string][]string{
		"no such file":    {filepath.Join(t.TempDir(), "absent")},
		"after the flags": {".", "-page", "page.html"},
		"no role":         {"-role", "shape"},
		"needs -data":     {"-role", "index"},
		"needs -join":     {"-role", "index", "-data", t.TempDir()},
	} {
		if p := start(t, args...); p.Wait() == 0 || !strings.Contains(p.Output(), want) {
			t.Errorf("%q does not fail with %q: %s", args, want, p.Output())
		}
	}
}
