package api

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
)

func TestACodeOpensOneSession(t *testing.T) {
	holder := serve(t, &fakeBackend{})
	code, err := NewClient(holder).SignInCode(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	redeem := `{"code":"` + code.Code + `"}`
	want := func(token, line, body string, wanted int) string {
		t.Helper()
		status, answer := exchange(t, Endpoint{URL: holder.URL, Token: token}, line, body)
		if status != wanted {
			t.Fatalf("%s %.40s: %d %s, want %d", line, body, status, answer, wanted)
		}
		return answer
	}
	want(code.Code, "GET /v1/peers", "", http.StatusUnauthorized)
	want("", "POST /v1/session/codes", "", http.StatusUnauthorized)
	want("", "POST /v1/session", `{"code":""}`, http.StatusUnauthorized)
	want("", "POST /v1/session", `{"code":"`+strings.Repeat("x", maxRedeemBody)+`"}`, http.StatusBadRequest)
	var session Session
	if err := json.Unmarshal([]byte(want("", "POST /v1/session", redeem, http.StatusOK)), &session); err != nil {
		t.Fatal(err)
	}
	want("", "POST /v1/session", redeem, http.StatusUnauthorized)
	want("", "POST /v1/session", `{"code":"`+session.Token+`"}`, http.StatusUnauthorized)
	want(session.Token, "GET /v1/peers", "", http.StatusOK)
	want(session.Token, "POST /v1/session/codes", "", http.StatusUnauthorized)
	want(session.Token, "DELETE /v1/session", "", http.StatusOK)
	want(session.Token, "GET /v1/peers", "", http.StatusUnauthorized)
}

func TestGrantsExpireAndAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var g grants
		another, _ := g.issue(access.OwnerKey(), time.Hour)
		var secrets []string
		eager := access.OwnerKey()
		for range maxGrants {
			time.Sleep(time.Second)
			secret, _ := g.issue(eager, time.Hour)
			secrets = append(secrets, secret)
		}
		if len(g.held) != maxGrants || g.find(secrets[0]).Valid() || !g.find(secrets[1]).Valid() || !g.find(another).Valid() {
			t.Errorf("of %d grants, only the oldest of the token with the most should have gone", len(g.held))
		}
		time.Sleep(time.Hour)
		if newest := secrets[maxGrants-1]; g.find(newest).Valid() || g.take(newest) != nil {
			t.Error("a grant has outlived its time")
		}
	})
}
