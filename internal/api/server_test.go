package api

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/value"
)

func TestRequestsReachTheBackend(t *testing.T) {
	type raw = json.RawMessage
	for _, c := range []struct {
		line, body string
		want       []any
	}{
		{"POST /v1/instances", `{"process":"p"}`, []any{"Start", StartRequest{Process: "p"}, time.Duration(0)}},
		{"POST /v1/instances?wait=1d", "\ufeff{\"process\":\"p\",\"input\":null,\"key\":\"k\"}\r\n",
			[]any{"Start", StartRequest{Process: "p", Input: raw("null"), Key: "k"}, 24 * time.Hour}},
		{"GET /v1/instances?process=&status=&limit=&after=", "", []any{"Instances", Filter{Limit: defaultPage}}},
		{"GET /v1/instances?limit=99999", "", []any{"Instances", Filter{Limit: MaxPage}}},
		{"GET /v1/instances/x?wait=2s", "", []any{"Inspect", "x", InspectOptions{Wait: 2 * time.Second}}},
		{"POST /v1/instances/x/signals/go", "", []any{"Signal", "x", "go", "", raw("null")}},
		{"POST /v1/instances/x/signals/go?key=k", "[1, 2]", []any{"Signal", "x", "go", "k", raw("[1,2]")}},
		{"POST /v1/instances/x/cancel?force=true", "{}", []any{"Cancel", "x", true}},
		{"POST /v1/instances/x/retry", "", []any{"Retry", "x", false, raw(nil)}},
		{"GET /v1/bulk/cancel?process=p&status=stuck&trigger=t&older_than=1d", "", []any{"PreviewCancel", Selector{"p", Stuck, "t", 24 * time.Hour}}},
		{"POST /v1/bulk/retry", `{"ids":["x"],"skip":true,"output":1.0}`, []any{"RetryMany", BulkRetry{[]string{"x"}, true, raw("1.0")}}},
		{"POST /v1/tickets", "", []any{"Invite", DefaultTTL}},
	} {
		backend := &fakeBackend{}
		status, answer := exchange(t, serve(t, backend), c.line, c.body)
		if status != http.StatusOK || !reflect.DeepEqual(backend.called(), c.want) {
			t.Errorf("%s: %d %s, called %v, want %v", c.line, status, answer, backend.called(), c.want)
		}
	}
}

func TestBadRequestsNeverReachTheBackend(t *testing.T) {
	nested := func(depth int) string {
		return `{"process":"p","input":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
	}
	backend := &fakeBackend{}
	endpoint := serve(t, backend)
	for _, c := range []struct {
		line, body string
		status     int
		says       string
	}{
		{"GET /", "", 404, "no route"},
		{"GET /v1/nothing", "", 404, "no route"},
		{"GET /v1//peers", "", 404, "no route"},
		{"GET /v1/instances/", "", 404, "no route"},
		{"PUT /v1/instances", "", 405, "GET, POST"},
		{"GET /v1/peers?verbose=1", "", 400, "verbose"},
		{"GET /v1/instances?status=done", "", 400, "completed"},
		{"GET /v1/instances?limit=0", "", 400, "limit"},
		{"GET /v1/instances?limit=1&limit=2", "", 400, "more than once"},
		{"GET /v1/instances?process=%zz", "", 400, "query"},
		{"GET /v1/instances/x?wait=soon", "", 400, "duration"},
		{"GET /v1/instances/x?wait=-1s", "", 400, "duration"},
		{"POST /v1/tickets?ttl=0s", "", 400, "ttl"},
		{"POST /v1/instances", "", 400, "exactly one"},
		{"POST /v1/instances", `{"process":"p","service":"s"}`, 400, "exactly one"},
		{"POST /v1/instances", `{oops`, 400, "1:2"},
		{"POST /v1/instances", `[]`, 400, "JSON object"},
		{"POST /v1/instances", `{"process":7}`, 400, "process"},
		{"POST /v1/instances", `{"process":"p","inputs":{}}`, 400, "inputs"},
		{"POST /v1/instances", `{"process":"p"} {}`, 400, "goes on"},
		{"POST /v1/instances", "{\"process\":\"p\",\"input\":\"\xff\"}", 400, "UTF-8"},
		{"POST /v1/instances", nested(value.MaxDepth + 1), 413, "256"},
		{"POST /v1/instances", nested(50_000), 413, "256"},
		{"POST /v1/instances/x/signals/go", `"` + strings.Repeat("x", value.MaxSize) + `"`, 413, "16 MiB"},
		{"POST /v1/instances/x/cancel?force=yes", "", 400, "true or false"},
		{"POST /v1/instances/x/cancel", `{"force":true}`, 400, "force"},
		{"POST /v1/instances/x/retry", `{"output":1}`, 400, "skip=true"},
		{"POST /v1/bulk/cancel", "", 400, "no instances"},
		{"POST /v1/bulk/cancel", `{"ids":[` + strings.Repeat(`"x",`, MaxBulk) + `"x"]}`, 413, "1000"},
		{"POST /v1/bulk/retry", `{"ids":["x"],"output":1}`, 400, "skip"},
		{"GET /v1/bulk/retry?status=running", "", 400, "stuck"},
		{"POST /v1/processes", `{"files":[]}`, 400, "no files"},
	} {
		status, answer := exchange(t, endpoint, c.line, c.body)
		var body errorBody
		if err := json.Unmarshal([]byte(answer), &body); err != nil || body.Error == nil ||
			status != c.status || body.Error.status() != status || !strings.Contains(body.Error.Message, c.says) {
			t.Errorf("%s %.40s: %d %s, want %d and %q", c.line, c.body, status, answer, c.status, c.says)
		}
		if called := backend.called(); called != nil {
			t.Fatalf("%s called %v", c.line, called[0])
		}
	}
}

func TestOnlyHealthNeedsNoToken(t *testing.T) {
	endpoint := serve(t, &fakeBackend{})
	for _, endpoint.Token = range []string{"", "wrong", testToken + "x"} {
		for line, want := range map[string]int{"GET /healthz": 200, "GET /v1/peers": 401, "GET /v1/nothing": 401, "GET /%761/peers": 401} {
			if status, _ := exchange(t, endpoint, line, ""); status != want {
				t.Errorf("%s with token %q: %d, want %d", line, endpoint.Token, status, want)
			}
		}
	}
}

func TestBackendErrorsGetTheirStatus(t *testing.T) {
	for err, want := range map[error]int{
		Errorf(CodeNotFound, "gone"):                          404,
		fmt.Errorf("start: %w", Errorf(CodeConflict, "used")): 409,
		Errorf(CodeUnavailable, "away"):                       503,
		context.DeadlineExceeded:                              503,
		errors.New("disk on fire"):                            500,
	} {
		status, answer := exchange(t, serve(t, &fakeBackend{err: err}), "GET /v1/peers", "")
		if status != want || !strings.Contains(answer, err.Error()) {
			t.Errorf("%v: %d %s, want %d", err, status, answer, want)
		}
	}
}

func TestListsAreNeverNull(t *testing.T) {
	endpoint := serve(t, &fakeBackend{})
	for _, line := range []string{"GET /v1/peers", "GET /v1/services", "GET /v1/processes", "GET /v1/replica", "GET /v1/instances"} {
		if _, answer := exchange(t, endpoint, line, ""); strings.Contains(answer, "null") || !strings.Contains(answer, "[]") {
			t.Errorf("%s: %s", line, answer)
		}
	}
	if _, answer := exchange(t, endpoint, "GET /v1/instances/x", ""); !strings.Contains(answer, `"waiting":[],"steps":[]`) {
		t.Errorf("an instance with no steps: %s", answer)
	}
}

// Many clients write all of a request before they read anything.
func TestAClientThatSendsTooMuchStillGetsItsAnswer(t *testing.T) {
	connection, err := net.Dial("tcp", strings.TrimPrefix(serve(t, &fakeBackend{}).URL, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	body := make([]byte, maxBody+1)
	head := fmt.Sprintf("POST /v1/instances HTTP/1.1\r\nHost: peer\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n", testToken, len(body))
	if _, err := (&net.Buffers{[]byte(head), body}).WriteTo(connection); err != nil {
		t.Fatal(err)
	}
	response, err := http.ReadResponse(bufio.NewReader(connection), nil)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if answer, _ := io.ReadAll(response.Body); response.StatusCode != 413 || !strings.Contains(string(answer), "16 MiB") {
		t.Errorf("%d %s", response.StatusCode, answer)
	}
}
