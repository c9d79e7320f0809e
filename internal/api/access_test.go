package api

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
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
		var secrets []string
		for range maxGrants + 1 {
			secret, _ := g.issue(time.Hour)
			secrets = append(secrets, secret)
			time.Sleep(time.Second)
		}
		if len(g.expires) != maxGrants || g.has(secrets[0]) || !g.has(secrets[1]) {
			t.Errorf("of %d grants, the oldest alone should have gone", len(g.expires))
		}
		time.Sleep(time.Hour)
		if newest := secrets[maxGrants]; g.has(newest) || g.take(newest) {
			t.Error("a grant has outlived its time")
		}
	})
}
