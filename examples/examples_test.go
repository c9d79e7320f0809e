//go:build unix

package examples

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type object = map[string]any

// terminal is a user in an empty folder.
type terminal struct {
	*testing.T
	dir string
	env []string
}

func newTerminal(t *testing.T) *terminal {
	dir := filepath.Join(t.TempDir(), "my files")
	testbed.Must(t, os.Mkdir(dir, 0o700))
	return &terminal{T: t, dir: dir}
}

func example(name string) string { return filepath.Join(testbed.Root(), "examples", name) }

func (t *terminal) command(args ...string) *exec.Cmd {
	command := exec.Command(testbed.Binary(t), args...)
	command.Dir = t.dir
	command.Env = append(command.Environ(), t.env...)
	return command
}

func (t *terminal) osiris(wantCode int, args ...string) []byte {
	t.Helper()
	command, stderr := t.command(args...), new(bytes.Buffer)
	command.Stderr = stderr
	stdout, err := command.Output()
	if code := command.ProcessState.ExitCode(); code != wantCode {
		t.Fatalf("osiris %s: %v, want exit code %d\n%.2000s\n%s", args, err, wantCode, stdout, stderr)
	}
	return stdout
}

// run runs an example on a throw-away cluster. With an error code, the instance must fail with it.
func (t *terminal) run(name string, input object, wantError string) (inst api.Instance) {
	t.Helper()
	text, err := json.Marshal(input)
	testbed.Must(t, err)
	testbed.Must(t, json.Unmarshal(t.osiris(min(len(wantError), 1), "dev", example(name), "--run", name, "--input", string(text), "--json"), &inst))
	if wantError != "" && inst.Error.Code != wantError {
		t.Fatalf("the error is %+v, want %s", inst.Error, wantError)
	}
	return inst
}

// folder makes a folder for results, and names it in a variable.
func (t *terminal) folder(variable string) string {
	dir := t.TempDir()
	t.env = append(t.env, variable+"="+dir)
	return dir
}

func (t *terminal) save(name string, content []byte) {
	path := filepath.Join(t.dir, name)
	testbed.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	testbed.Must(t, os.WriteFile(path, content, 0o600))
}

func (t *terminal) read(path string) []byte {
	content, err := os.ReadFile(path)
	testbed.Must(t, err)
	return content
}

func (t *terminal) glob(parts ...string) []string {
	paths, err := filepath.Glob(filepath.Join(parts...))
	testbed.Must(t, err)
	return paths
}

func (t *terminal) want(what string, got, want any) {
	t.Helper()
	if fmt.Sprintf("%s", got) != fmt.Sprintf("%s", want) {
		t.Errorf("%s: got %s, want %s", what, got, want)
	}
}

func steps(inst api.Instance) (names []string) {
	for _, s := range inst.Steps {
		names = append(names, s.Action+" "+s.Name)
	}
	return names
}

func TestTestBlocks(t *testing.T) {
	user := newTerminal(t)
	readmes := user.glob(example("*"), "README.md")
	if len(readmes) == 0 {
		t.Fatal("there is no example")
	}
	for _, readme := range readmes {
		user.osiris(0, "test", filepath.Dir(readme), "--explore")
		user.osiris(0, "fmt", filepath.Dir(readme), "--check")
	}
}

func TestArchive(t *testing.T) {
	t.Parallel()
	user := newTerminal(t)
	store := user.folder("ARCHIVE_DIR")
	const name = `-a "scan" $(of) it's é.pdf`
	document := make([]byte, 3<<20+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(document) // it cannot fail
	user.save(name, document)

	inst := user.run("archive", object{"path": name}, "")
	var output struct {
		Bytes, Lines   int
		SHA256, Stored string
	}
	testbed.Must(t, json.Unmarshal(inst.Output, &output))
	if output.Bytes != len(document) || output.Lines != bytes.Count(document, []byte("\n")) ||
		output.SHA256 != fmt.Sprintf("%x", sha256.Sum256(document)) || filepath.Base(output.Stored) != name {
		t.Errorf("the output is %s", inst.Output)
	}
	peers := map[string]string{}
	for _, s := range inst.Steps {
		peers[s.Name] = s.Peer
	}
	if peers["read"] == peers["checksum"] || peers["read"] == peers["count"] || peers["read"] == peers["store"] || peers["checksum"] == peers["store"] {
		t.Errorf("the steps did not cross three peers: %v", peers)
	}

	undone := user.run("archive", object{"path": name, "sha256": "0bad"}, "checksum_mismatch")
	user.want("steps", steps(undone), []string{"do read", "do checksum", "do count", "do store", "undo store"})
	user.want("folders in the store", user.glob(store, "*"), []string{filepath.Dir(output.Stored)})
	if !bytes.Equal(user.read(output.Stored), document) {
		t.Error("the stored copy differs from the document")
	}
}

func TestArchiveAtItsEdges(t *testing.T) {
	t.Parallel()
	user := newTerminal(t)
	store := user.folder("ARCHIVE_DIR")
	user.save("large", make([]byte, 10<<20+1))
	user.save("empty", nil)
	user.run("archive", object{"path": "large"}, "too_large")
	user.run("archive", object{"path": "missing"}, "not_found")
	user.run("archive", object{"path": "."}, "unreadable")
	user.run("archive", object{"path": filepath.Join(user.dir, "empty")}, "")
	if copies := user.glob(store, "*", "*"); len(copies) != 1 || len(user.read(copies[0])) != 0 {
		t.Errorf("the store holds %q, want one empty file", copies)
	}
}

func TestOrder(t *testing.T) {
	t.Parallel()
	user := newTerminal(t)
	program := filepath.Join(t.TempDir(), "shop")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", program, "./order/shop").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	shop := testbed.Start(t, "shop", exec.Command(program, "-listen", "127.0.0.1:0"))
	testbed.Eventually(t, "the shop's URL", func() bool { return strings.HasSuffix(shop.Output(), "\n") })
	url := strings.TrimSpace(shop.Output())
	user.env = append(user.env, "SHOP_URL="+url)

	user.want("lamps", user.run("order", object{"item": "lamp", "count": 2}, "").Output, `{"cents":8000,"paid_by":"card","parcel":"P-1"}`)
	user.want("desk", user.run("order", object{"item": "desk"}, "").Output, `{"cents":30000,"paid_by":"invoice","parcel":"P-2"}`)
	user.want("piano", steps(user.run("order", object{"item": "piano"}, "no_credit")), []string{"do hold", "do debit", "do invoice", "undo hold"})

	response, err := http.Get(url)
	testbed.Must(t, err)
	defer response.Body.Close()
	books, err := io.ReadAll(response.Body)
	testbed.Must(t, err)
	user.want("books", books, `{"stock":{"desk":4,"lamp":18,"piano":1},"takings":38000,"parcels":2}`+"\n")
}

func TestApproval(t *testing.T) {
	t.Parallel()
	user := newTerminal(t)
	outbox, clusters := filepath.Join(t.TempDir(), "outbox"), user.folder("TMPDIR")
	user.env = append(user.env, "OUTBOX="+outbox)
	expired := user.run("approval", object{"subject": "roof", "patience": "10ms"}, "")
	user.want("with no answer", expired.Output, `{"outcome":"expired"}`)

	dev := testbed.Start(t, "dev", user.command("dev", example("approval")))
	testbed.Eventually(t, "the cluster", func() bool { return strings.Contains(dev.Output(), "Ready") })
	data := "--data=" + user.glob(clusters, "*", "b")[0]
	id := strings.TrimSpace(string(user.osiris(0, "start", "approval", data, "--input", `{"subject": "door"}`)))
	user.osiris(0, "signal", id, "decision", data, "--input", `{"approved": true}`)
	user.want("with an answer", user.osiris(0, "wait", id, data), `{"outcome":"approved"}`+"\n")

	var messages []string
	for line := range strings.Lines(string(user.read(outbox))) {
		_, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		messages = append(messages, text)
	}
	user.want("messages", messages, []string{
		"Please decide: roof", "Reminder: roof", "Reminder: roof", "Expired: roof", "Please decide: door", "Approved: door",
	})
}

func TestBatch(t *testing.T) {
	t.Parallel()
	user := newTerminal(t)
	results := user.folder("BATCH_DIR")
	names := []string{"-n", "a b.log", "line\nbreak", `quote"'$x`, "é", "*"}
	for _, name := range names {
		user.save("-logs/"+name, bytes.Repeat([]byte(name), 100))
	}
	user.save("-logs/folder/left out", nil)

	var output struct {
		Files, Before int
		Folder        string
	}
	testbed.Must(t, json.Unmarshal(user.run("batch", object{"folder": "-logs"}, "").Output, &output))
	if output.Files != len(names) || output.Before != 100*len(strings.Join(names, "")) {
		t.Errorf("the output is %+v", output)
	}
	for _, name := range names {
		reader, err := gzip.NewReader(bytes.NewReader(user.read(filepath.Join(output.Folder, name+".gz"))))
		testbed.Must(t, err)
		content, err := io.ReadAll(reader)
		testbed.Must(t, err)
		user.want(name, content, strings.Repeat(name, 100))
	}

	before := user.glob(results, "*", "*")
	testbed.Must(t, os.Symlink("nowhere", filepath.Join(user.dir, "-logs", "z")))
	if undone := user.run("batch", object{"folder": "-logs"}, "unreadable"); !slices.Contains(steps(undone), "undo compress") {
		t.Errorf("nothing was undone: %q", steps(undone))
	}
	user.want("results", user.glob(results, "*", "*"), before)
}
