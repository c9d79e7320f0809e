package service

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func endpointAt(t *testing.T, url string, attributes ...string) *Service {
	return load(t, t.TempDir(), fmt.Sprintf("http {\nurl = %q\n%s\n}", url, strings.Join(attributes, "\n")))
}

func TestHTTPAnswers(t *testing.T) {
	const (
		jsonType = "application/json"
		declined = `{"error":{"code":"declined","message":"no funds"}}`
	)
	for _, c := range []struct {
		status                             int
		contentType, body, attribute, want string
	}{
		{200, jsonType, ` {"a": 1.10}`, ``, `ok {"a":1.10}`},
		{201, "Application/Problem+JSON; charset=utf-8", "\ufeff[]", ``, `ok []`},
		{200, "text/plain", "1\n", ``, `ok "1\n"`},
		{200, "text/plain; charset=iso-8859-1", "\xe9", ``, `ok "é"`},
		{204, jsonType, ``, ``, `ok null`},
		{200, jsonType, `{`, ``, "permanent bad_output unknown:"},
		{200, "image/png", "\x89PNG", ``, "permanent bad_output unknown:"},
		{200, "text/plain", strings.Repeat("x", value.MaxSize), ``, "permanent too_large unknown:"},
		{200, jsonType, "1" + strings.Repeat(" ", maxBody), ``, "permanent too_large unknown:"},
		{302, "", ``, ``, "permanent http_302:"},
		{402, "text/plain", declined, ``, "permanent declined: no funds"},
		{404, "", ``, ``, "permanent http_404:"},
		{409, "", ``, ``, "permanent http_409 conflict:"},
		{408, "", ``, ``, "transient http_408:"},
		{429, "", ``, ``, "transient http_429:"},
		{503, jsonType, declined, ``, "transient http_503: no funds"},
		{503, jsonType, declined, `permanent = [503]`, "permanent declined:"},
		{404, "", ``, `transient = [404]`, "transient http_404:"},
		{404, jsonType, `7`, "ok = [404]\nresult = [response.status, response.body]", `ok [404,7]`},
		{200, jsonType, `7`, `ok = [404]`, `ok 7`},
		{400, jsonType, `{"why":"sold_out"}`, `error_code = response.body.why`, "permanent sold_out:"},
		{502, "text/html", `<p>`, `error_code = response.body.why`, "transient http_502:"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", c.contentType)
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		wantOutcome(t, endpointAt(t, server.URL, c.attribute).Run(t.Context(), request(`{}`)), c.want)
	}
}

func TestHTTPRequests(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fields := []string{r.Method, r.RequestURI, string(body)}
		for _, name := range []string{"Content-Type", "Idempotency-Key", "Osiris-Instance", "Osiris-Step", "Osiris-Attempt", "Osiris-Peer", "Osiris-Undoes", "X"} {
			fields = append(fields, r.Header.Get(name))
		}
		fmt.Fprint(w, strings.Join(fields, "|"))
	})
	undo := request(`[1.10]`)
	undo.Undoes = "k0"
	for attributes, want := range map[string]string{
		``:                                     `ok "POST|/?a%20b|[1.10]|application/json|k1|i1|st|2|p1|k0|"`,
		`method = "get"`:                       `ok "GET|/?a%20b|||k1|i1|st|2|p1|k0|"`,
		"method = \"PUT\"\nbody = null":        `ok "PUT|/?a%20b|null|application/json|k1|i1|st|2|p1|k0|"`,
		`headers = { X = "${call.undoes}\n" }`: `ok "POST|/?a%20b|[1.10]|application/json|k1|i1|st|2|p1|k0|k0"`,
		`headers = { X = "${call.key}\r\nY: 1" }`: `permanent expression: s.hcl:4: headers entry "X" must not contain line breaks`,
	} {
		wantOutcome(t, endpointAt(t, server.URL+"/?a b", attributes).Run(t.Context(), undo), want)
	}
}

func TestRedirectKeepsHeadersFromOtherServers(t *testing.T) {
	other := serve(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "got:", r.Header.Get("X-Key"), r.Referer())
	})
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if target, ok := map[string]string{"/away": other.URL, "/here": "/end", "/loop": "/loop"}[r.URL.Path]; ok {
			http.Redirect(w, r, target, http.StatusFound)
			return
		}
		fmt.Fprint(w, "got:", r.Header.Get("X-Key"))
	})
	for path, want := range map[string]string{"/away": `ok "got:"`, "/here": `ok "got:s3"`, "/loop": "permanent http_302:"} {
		s := endpointAt(t, server.URL+path, `method = "GET"`, `headers = { X-Key = "s3" }`)
		wantOutcome(t, s.Run(t.Context(), request(`{}`)), want)
	}
}

func TestDroppedConnectionIsNotSentAgain(t *testing.T) {
	var calls atomic.Int32
	server := serve(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 2 {
			panic(http.ErrAbortHandler)
		}
	})
	s := endpointAt(t, server.URL)
	wantOutcome(t, s.Run(t.Context(), request(``)), "ok null")
	wantOutcome(t, s.Run(t.Context(), request(``)), "transient connection unknown:")
	if calls.Load() != 2 {
		t.Errorf("the server saw %d calls", calls.Load())
	}
}

func TestHTTPTimeout(t *testing.T) {
	server := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/slow" {
			<-t.Context().Done()
		}
	})
	s := endpointAt(t, server.URL+"/${input}")
	wantOutcome(t, s.Run(t.Context(), request(`"connect"`)), "ok null")
	slow := request(`"slow"`)
	slow.Timeout = 300 * time.Millisecond
	wantOutcome(t, s.Run(t.Context(), slow), "transient timeout unknown:")
}

func TestHTTPMessagesKeepSecrets(t *testing.T) {
	server := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "refused "+r.URL.RawQuery+" "+strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), http.StatusForbidden)
	})
	s := endpointAt(t, strings.Replace(server.URL, "//", "//me:secret1@", 1)+"/secret2?k=secret3", `headers = { Authorization = "Bearer secret4" }`)
	for _, want := range []string{"permanent http_403:", "unavailable connection: cannot connect to 127.0.0.1:"} {
		got := s.Run(t.Context(), request(`{}`))
		if wantOutcome(t, got, want); strings.Contains(got.Message, "secret") {
			t.Errorf("leaked: %s", got.Message)
		}
		server.Close()
		s, _ = source.Load(s.Stored, Decode) // without the idle connection
	}
}

func TestRetryAfter(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"7": 7 * time.Second, "Tue, 01 Jan 2030 00:01:00 GMT": time.Minute, "Mon, 01 Jan 2001 00:00:00 GMT": 0, "-1": 0, "soon": 0,
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Date", "Tue, 01 Jan 2030 00:00:00 GMT")
			w.Header().Set("Retry-After", text)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		if got := endpointAt(t, server.URL).Run(t.Context(), request(`{}`)).RetryAfter; got != want {
			t.Errorf("Retry-After: %s gives %v", text, got)
		}
	}
}
