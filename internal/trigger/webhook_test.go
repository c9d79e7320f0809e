package trigger

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/value"
)

// deliver returns a member of the request's event, or the code of its refusal.
func deliver(t *testing.T, member, body string, headers ...string) string {
	t.Helper()
	dir, feed := t.TempDir(), newFeed()
	write(t, filepath.Join(dir, "secret"), "\ufeffsesame\r\n")
	r := httptest.NewRequest(http.MethodPost, "/hooks/t", strings.NewReader(body))
	r.ContentLength = -1
	for i := 0; i < len(headers); i += 2 {
		r.Header.Add(headers[i], headers[i+1])
	}
	_, err := mustLoad(t, dir, `webhook { secret = file("secret") }`).Source.(Receiver).Receive(r, feed)
	if refusal, ok := errors.AsType[*api.Error](err); ok && len(feed.events) == 0 {
		return refusal.Code
	}
	must(t, err)
	got, _ := value.Field(feed.events[0], member)
	return string(got)
}

func sign(secret, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(body))
	return fmt.Sprintf("sha256=%x", mac.Sum(nil))
}

func TestAWebhookNeedsItsSecret(t *testing.T) {
	const body = `[1, 2]`
	for _, c := range []struct{ header, text, want string }{
		{"Authorization", "bearer sesame", "[1,2]"},
		{signatureHeader, sign("sesame", body), "[1,2]"},
		{"Accept", "*/*", api.CodeUnauthorized},
		{"Authorization", "Bearer ", api.CodeUnauthorized},
		{"Authorization", "Bearer sesam", api.CodeUnauthorized},
		{signatureHeader, sign("other", body), api.CodeUnauthorized},
		{signatureHeader, sign("sesame", "[1,2]"), api.CodeUnauthorized},
		{signatureHeader, "sha256=", api.CodeUnauthorized},
	} {
		if got := deliver(t, "body", body, c.header, c.text); got != c.want {
			t.Errorf("%s: %s gave %s, want %s", c.header, c.text, got, c.want)
		}
	}
}

func TestBodies(t *testing.T) {
	const (
		form, multipart = "application/x-www-form-urlencoded", "multipart/form-data; boundary=B"
		exact           = `{"n":1.10,"big":12345678901234567890123,"s":"<\u00e9>"}`
		parts           = "--B\r\nContent-Disposition: form-data; name=a\r\n\r\né\r\n" +
			"--B\r\nContent-Disposition: form-data; name=f; filename=x.png\r\nContent-Type: image/png\r\n\r\n\xff\r\n--B--\r\n"
	)
	for _, c := range []struct{ contentType, body, want string }{
		{"application/json", "\ufeff " + exact, exact},
		{"application/cloudevents+json; charset=utf-8", "5", "5"},
		{"application/json", "", "null"},
		{"application/json", `{"a":`, api.CodeInvalid},
		{"application/json", strings.Repeat("[", 300) + strings.Repeat("]", 300), api.CodeTooLarge},
		{"", "5", "5"},
		{"", "five", `"five"`},
		{"text/plain", "5", `"5"`},
		{"text/plain; charset=iso-8859-1", "caf\xe9", `"café"`},
		{"application/octet-stream", "\xff\x00", api.CodeInvalid},
		{"text/plain", strings.Repeat("x", value.MaxSize+1), api.CodeTooLarge},
		{form, exact, exact},
		{form, `{"a": "b=c"`, api.CodeInvalid},
		{form, "b=x+%C3%A9;y&a=1&a=2", `{"a":["1","2"],"b":"x é;y"}`},
		{form, "a=%zz", api.CodeInvalid},
		{form, "just words", `"just words"`},
		{multipart, parts, `{"a":"é","f":{"filename":"x.png","type":"image/png","base64":"/w=="}}`},
		{multipart, parts[:60], api.CodeInvalid},
	} {
		if got := deliver(t, "body", c.body, "Authorization", "Bearer sesame", "Content-Type", c.contentType); got != c.want {
			t.Errorf("%s %.60q gave %.200s, want %s", c.contentType, c.body, got, c.want)
		}
	}
}

func TestHeadersHoldNoCredentials(t *testing.T) {
	got := deliver(t, "headers", "", "Authorization", "Bearer sesame", signatureHeader, sign("sesame", ""),
		"Cookie", "a=b", "X-Hub-Signature", "sha1=00", "X-Tag", "one", "X-Tag", "two")
	if want := `{"host":"example.com","x-tag":"one, two"}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestUncheckedBodiesAreBounded(t *testing.T) {
	hook, large := &webhook{}, strings.Repeat("x", 2*smallBody)
	read := func(body string) error {
		r := httptest.NewRequest(http.MethodPost, "/hooks/t", strings.NewReader(body))
		r.Header.Set(signatureHeader, sign("sesame", body))
		_, err := hook.readProven(r, "sesame")
		return err
	}
	must(t, read(large))
	hook.unproven.Add(maxUnproven) // as if other requests were under way
	must(t, read("small"))
	if err := read(large); !errors.Is(err, errCrowded) {
		t.Errorf("got %v", err)
	}
	if held := hook.unproven.Load(); held != maxUnproven {
		t.Errorf("%d bytes were not given back", held-maxUnproven)
	}
}
