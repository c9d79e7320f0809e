package api

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/access"
)

// staffed serves a backend with a token for each role. A token's secret is its name.
func staffed(t *testing.T, backend Backend) (url string, keyring *access.Keyring) {
	d := access.Directory{Index: 1, Roles: []access.Role{
		{Name: "bare"}, {Name: "finance", Includes: []string{access.Operator}}, {Name: "root", Includes: []string{access.Admin}},
	}}
	for _, role := range d.RoleNames() {
		d.Tokens = append(d.Tokens, access.Token{Name: role, Digest: access.DigestOf(role), Roles: []string{role}})
	}
	d.Tokens = append(d.Tokens, access.Token{Name: "expired", Digest: access.DigestOf("expired"), Roles: []string{access.Admin}, Expires: time.Now()})
	keyring = &access.Keyring{}
	keyring.Adopt(d)
	server := httptest.NewServer(NewHandler(backend, testToken, keyring, hclog.NewNullLogger()))
	t.Cleanup(server.Close)
	return server.URL, keyring
}

func openSession(t *testing.T, url, token string) string {
	t.Helper()
	code, err := NewClient(Endpoint{URL: url, Token: token}).SignInCode(t.Context())
	var session Session
	if err == nil {
		_, answer := exchange(t, Endpoint{URL: url}, "POST /v1/session", `{"code":"`+code.Code+`"}`)
		err = json.Unmarshal([]byte(answer), &session)
	}
	if err != nil || session.Token == "" {
		t.Fatalf("no session for %s: %v", token, err)
	}
	return session.Token
}

func TestEveryRouteWithEveryRole(t *testing.T) {
	backend := &fakeBackend{}
	url, _ := staffed(t, backend)
	ladder := []need{anyone, anyToken, viewer, operator, admin}
	reaches := map[string]need{
		"": anyone, "wrong": anyone, "expired": anyone, "bare": anyToken, "viewer": viewer,
		"operator": operator, "finance": operator, "admin": admin, "root": admin, testToken: admin,
	}
	sessions := map[string]string{}
	for token, reach := range reaches {
		if reach != anyone {
			sessions[token] = openSession(t, url, token)
		}
	}
	wildcard := regexp.MustCompile(`\{.*?\}`)
	eachRoute(func(r route) {
		if r.needs == anyone {
			return
		}
		// A handler refuses this once the caller is admitted, so no route changes anything.
		line := wildcard.ReplaceAllString(r.line, "1") + "?unheard_of=1"
		for token, reach := range reaches {
			want := http.StatusBadRequest
			if reach == anyone {
				want = http.StatusUnauthorized
			} else if slices.Index(ladder, reach) < slices.Index(ladder, r.needs) {
				want = http.StatusForbidden
			}
			bearers := []string{token, sessions[token]}
			if r.id == "createSignInCode" { // which no session may ask for
				bearers = bearers[:1]
			}
			for _, bearer := range bearers {
				if status, answer := exchange(t, Endpoint{URL: url, Token: bearer}, line, ""); status != want {
					t.Errorf("%s as %q (by session: %t): %d %s, want %d", line, token, bearer != token, status, answer, want)
				}
			}
		}
	})
	if called := backend.called(); called != nil {
		t.Errorf("the backend was asked for %v", called)
	}
}

// A route that is to ask less than this allows has to be named here.
func TestNoRouteAsksTooLittle(t *testing.T) {
	exceptions := map[need][]string{
		anyone:   {"getHealth", "getMetrics", "getPublicOpenAPI", "signIn", "callWebhook"},
		anyToken: {"createSignInCode", "getBearer", "signOut", "getOpenAPI"},
		viewer:   {"query", "validateFile"},
		admin:    {"downloadBackup", "listTokens", "previewRemoval"},
	}
	work := regexp.MustCompile(`^/v1/(instances|bulk|items)\b`)
	eachRoute(func(r route) {
		want := admin
		if method, path := r.split(); method == http.MethodGet {
			want = viewer
		} else if work.MatchString(path) {
			want = operator
		}
		for needs, ids := range exceptions {
			if slices.Contains(ids, r.id) {
				want = needs
			}
		}
		if r.needs != want || r.handle == nil && r.needs != anyone {
			t.Errorf("%s (%s) needs %s, want %s, and only its own handler can check that", r.line, r.id, r.needs, want)
		}
	})
}

func TestNoServerStartsWithARouteThatNamesNoRole(t *testing.T) {
	defer func() {
		if complaint, _ := recover().(string); !strings.Contains(complaint, "GET /v1/new") {
			t.Errorf("it went on with %q", complaint)
		}
	}()
	byPath([]section{{routes: []route{{line: "GET /v1/new", handle: health}}}})
}

// patientBackend holds its answers open.
type patientBackend struct {
	fakeBackend
	waiting chan string
}

func (b *patientBackend) Inspect(ctx context.Context, _ string, _ InspectOptions) (Instance, error) {
	b.waiting <- access.From(ctx).String()
	<-ctx.Done()
	return Instance{}, ctx.Err()
}

func (b *patientBackend) Read(buffer []byte) (int, error) { return len(buffer), nil }

func (b *patientBackend) Backup(context.Context) (io.ReadCloser, error) { return io.NopCloser(b), nil }

func TestWhatIsOpenEndsWithItsToken(t *testing.T) {
	backend := &patientBackend{waiting: make(chan string)}
	url, keyring := staffed(t, backend)
	as := func(token string) *Client { return NewClient(Endpoint{URL: url, Token: token}) }
	wait := func(token string) <-chan error {
		ended := make(chan error, 1)
		go func() {
			_, err := as(token).Inspect(t.Context(), "x", InspectOptions{Wait: time.Hour})
			ended <- err
		}()
		if name := <-backend.waiting; name != "root" {
			t.Errorf("the backend was asked by %s", name)
		}
		return ended
	}
	unauthorized := func(what string, err error) {
		t.Helper()
		if refusal, ok := errors.AsType[*Error](err); !ok || refusal.Code != CodeUnauthorized {
			t.Errorf("%s: %v", what, err)
		}
	}

	left, kept := openSession(t, url, "root"), openSession(t, url, "root")
	ofLeft, ofKept, ofToken := wait(left), wait(kept), wait("root")
	exchange(t, Endpoint{URL: url, Token: left}, "DELETE /v1/session", "")
	unauthorized("the wait of a session that signed out", <-ofLeft)
	code, err := as("root").SignInCode(t.Context())
	download, err2 := as("root").Backup(t.Context())
	if err := errors.Join(err, err2); err != nil || len(ofKept)+len(ofToken) > 0 {
		t.Fatalf("signing out has ended more than its session: %v", err)
	}
	defer download.Close()

	keyring.Adopt(access.Directory{Index: 2})
	unauthorized("the wait of a session", <-ofKept)
	unauthorized("the wait of the token", <-ofToken)
	_, err = as(kept).Peers(t.Context())
	unauthorized("the session", err)
	if status, _ := exchange(t, Endpoint{URL: url}, "POST /v1/session", `{"code":"`+code.Code+`"}`); status != http.StatusUnauthorized {
		t.Errorf("its sign-in code gave %d", status)
	}
	if _, err := io.Copy(io.Discard, download); err == nil {
		t.Error("a download that was cut off looks whole")
	}
}
