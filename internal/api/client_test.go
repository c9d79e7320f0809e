package api

import (
	"encoding/json"
	"errors"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"time"
)

func TestClientCarriesEveryArgument(t *testing.T) {
	const odd = "a/b ?&#%é"
	files := []File{{Name: odd, Dir: "/d", Text: "<x>\n"}}
	payload := json.RawMessage(`{"a":1}`)
	backend := &fakeBackend{}
	client := reflect.ValueOf(NewClient(serve(t, backend)))
	calls := [][]any{
		{"Peers"}, {"Replica"}, {"Services"}, {"Triggers"}, {"Processes"},
		{"Invite", 90 * time.Minute},
		{"Register", files}, {"Unregister", odd},
		{"Deploy", files}, {"Undeploy", ".."},
		{"Versions", odd}, {"Definition", odd, 3}, {"DefinitionOf", odd}, {"Validate", files[0]},
		{"Start", StartRequest{File: &files[0], Input: payload, Key: odd}, 1500 * time.Microsecond},
		{"Inspect", odd, InspectOptions{Wait: time.Second, Last: 5, NoValues: true}},
		{"Instances", Filter{Process: odd, Status: Stuck, Key: odd, Prefix: "p", Active: true, Waiting: true, Limit: 7, After: odd, NoValues: true}},
		{"Signal", "id", odd, odd, payload},
		{"Cancel", "id", true},
		{"Retry", "id", true, payload},
		{"PreviewCancel", Selector{odd, Running, odd, time.Hour}}, {"CancelMany", BulkCancel{[]string{"id"}, Running, true}},
		{"PreviewRetry", Selector{}}, {"RetryMany", BulkRetry{[]string{"id"}, true, payload}},
		{"Sources"}, {"Locks", odd}, {"Doctor"}, {"Activity"}, {"Backup"},
		{"AddDocuments", []DocumentText{{odd, "<x>\n"}}, true}, {"RemoveDocument", odd, ScopePublic}, {"Contents"},
		{"Subscribe", odd, odd}, {"Unsubscribe", odd}, {"Lookup", Lookup{odd, true, 3}}, {"Explain", odd},
		{"Tokens"}, {"CreateToken", odd, []string{odd}, time.Hour}, {"RevokeToken", odd},
		{"Roles"}, {"CreateRole", odd, []string{odd}}, {"RemoveRole", odd},
		{"PutItem", ItemWrite{odd, payload, time.Minute, new(uint64(0)), odd}}, {"RevokeItem", ItemWrite{Key: "..", IfVersion: new(uint64(3))}},
		{"GetItem", "a//b/"}, {"Items", ItemFilter{odd, odd, 5}},
		{"Views"}, {"ViewRows", ViewFilter{Name: odd, After: odd}},
		{"Away", odd, time.Minute}, {"Back", ""}, {"Leave", time.Second}, {"Departure"},
		{"Stakes", []string{"a", odd}}, {"Remove", []string{"a"}},
	}
	if want := reflect.TypeFor[Backend]().NumMethod() - 3; len(calls) != want { // WatchItems, WatchView and Query have tests of their own
		t.Errorf("%d methods are tried, of %d", len(calls), want)
	}
	for _, call := range calls {
		arguments := []reflect.Value{reflect.ValueOf(t.Context())}
		for _, argument := range call[1:] {
			arguments = append(arguments, reflect.ValueOf(argument))
		}
		results := client.MethodByName(call[0].(string)).Call(arguments)
		if err := results[len(results)-1]; !err.IsNil() || !reflect.DeepEqual(backend.called(), call) {
			t.Errorf("%v arrived as %v, with error %v", call, backend.called(), err)
		}
	}
}

func TestValuesComeBackByteForByte(t *testing.T) {
	client := NewClient(serve(t, &fakeBackend{}))
	for _, text := range []string{`null`, `1.10`, `123456789012345678901234567890e-400`, "\"<&> \u2028 e\u0301\"", `"\u00e9\ud800"`, `{"b":1,"a":2,"b":3}`} {
		instance, err := client.Start(t.Context(), StartRequest{Process: "p", Input: json.RawMessage(text)}, 0)
		if err != nil || string(instance.Output) != text {
			t.Errorf("%s came back as %s, %v", text, instance.Output, err)
		}
	}
}

func TestClientTellsARefusalFromSilence(t *testing.T) {
	_, err := NewClient(serve(t, &fakeBackend{err: Errorf(CodeConflict, "used")})).Peers(t.Context())
	if refusal, ok := errors.AsType[*Error](err); !ok || *refusal != (Error{CodeConflict, "used"}) {
		t.Errorf("a refusal: %#v", err)
	}
	stranger := httptest.NewServer(http.NotFoundHandler())
	client := NewClient(Endpoint{URL: stranger.URL})
	for _, what := range []string{"another program", "a closed port"} {
		if _, ok := errors.AsType[*UnreachableError](client.Health(t.Context())); !ok {
			t.Errorf("%s passed for a peer", what)
		}
		stranger.Close()
	}
}

func TestEndpointFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, endpointFile)
	if err := os.WriteFile(path, []byte("{"), 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadEndpoint(dir); err == nil {
		t.Error("a damaged file was accepted")
	}
	want := Endpoint{URL: "http://127.0.0.1:1", Token: "t"}
	if err := WriteEndpoint(dir, want); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadEndpoint(dir); got != want {
		t.Errorf("read %v, %v", got, err)
	}
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("others can read it: %v, %v", info, err)
	}
	if err := errors.Join(RemoveEndpoint(dir), RemoveEndpoint(dir)); err != nil {
		t.Error(err)
	}
	if _, err := ReadEndpoint(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after removal: %v", err)
	}
	if left, _ := os.ReadDir(dir); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

func BenchmarkStart(b *testing.B) {
	client := NewClient(serve(b, &fakeBackend{}))
	request := StartRequest{Process: "p", Input: json.RawMessage(`{"counter":0}`)}
	b.ReportAllocs()
	for b.Loop() {
		if _, err := client.Start(b.Context(), request, time.Minute); err != nil {
			b.Fatal(err)
		}
	}
}
