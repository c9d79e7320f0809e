//go:build unix

package examples

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

// A caller makes a call with a key, or undoes it, and returns the output, "permanent CODE" or "transient".
type caller func(undo bool, key string) string

// checkHabits is for a service with room for two calls, which keeps its data in a folder.
func checkHabits(t *testing.T, dir string, call caller) {
	const do, undo = false, true
	want := func(what, got, want string) {
		t.Helper()
		if !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}
	want("undoing a call that never ran", call(undo, "late"), "null")
	want("a call after its compensation", call(do, "late"), "permanent undone")
	first := call(do, "a")
	want("a call", first, "{")
	want("another", call(do, "b"), "{")
	want("a repeat", call(do, "a"), first)
	want("one too many", call(do, "c"), "permanent sold_out")
	want("a compensation", call(undo, "a"), "null")
	want("its repeat", call(undo, "a"), "null")

	testbed.Must(t, os.Rename(dir, dir+".away"))
	want("a call without the data", call(do, "d"), "transient")
	testbed.Must(t, os.Rename(dir+".away", dir))
	want("its next attempt", call(do, "d"), "{")
	want("one too many again", call(do, "e"), "permanent sold_out")
}

func program(t *testing.T, name string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(name); err != nil {
		testbed.Lacks(t, "%s", name)
	}
	return exec.Command(name, args...)
}

func declared(answer []byte) string {
	var body struct{ Error api.Error }
	if json.Unmarshal(answer, &body) != nil || body.Error.Code == "" {
		return "transient"
	}
	return "permanent " + body.Error.Code
}

func TestPythonHasTheHabitsOfAService(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	checkHabits(t, dir, func(undo bool, key string) string {
		action, variable := "hold", "OSIRIS_KEY="
		if undo {
			action, variable = "free", "OSIRIS_UNDOES="
		}
		command := program(t, "python3", filepath.Join(example("python"), "seats.py"), action)
		command.Env = append(command.Environ(), variable+key, "SEATS_DB="+filepath.Join(dir, "seats.db"))
		command.Stdin = strings.NewReader(`{"train": "Zürich", "seats": 2}`)
		output, err := command.Output()
		if err != nil {
			return declared(output)
		}
		return string(output)
	})
}

func TestNodeHasTheHabitsOfAService(t *testing.T) {
	t.Parallel()
	dir, command := t.TempDir(), program(t, "node", filepath.Join(example("node"), "rooms.mjs"), "0")
	command.Env = append(command.Environ(), "ROOMS_FILE="+filepath.Join(dir, "rooms.json"))
	server := testbed.Start(t, "rooms.mjs", command)
	testbed.Eventually(t, "the server prints its URL", func() bool { return strings.HasSuffix(server.Output(), "\n") })
	url := strings.TrimSpace(server.Output())
	checkHabits(t, dir, func(undo bool, key string) string {
		path, header := "/reserve", "Idempotency-Key"
		if undo {
			path, header = "/release", "Osiris-Undoes"
		}
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url+path, strings.NewReader(`{"night": "fri"}`))
		testbed.Must(t, err)
		request.Header.Set(header, key)
		response, err := http.DefaultTransport.RoundTrip(request)
		testbed.Must(t, err)
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		testbed.Must(t, err)
		switch response.StatusCode / 100 {
		case 2:
			return string(answer)
		case 5:
			return "transient"
		}
		return "permanent " + strings.TrimPrefix(declared(answer), "permanent ")
	})
}
