package access

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func token(name string, roles ...string) Token {
	return Token{Name: name, Digest: DigestOf(name), Roles: roles}
}

func TestACallerHasWhatItsRolesInclude(t *testing.T) {
	var ring Keyring
	ring.Adopt(Directory{
		Index: 1,
		Roles: []Role{{"audit", nil}, {"chief", []string{"finance", "audit"}}, {"finance", []string{Operator}}, {"root", []string{Admin}}},
		Tokens: []Token{
			token("ann", "audit"), token("cy", "chief"), token("op", Operator), token("rue", "root", "audit"), token("vi", Viewer, "audit"),
		},
	})
	allows := []Allow{nil, NewAllow([]string{Viewer}), NewAllow([]string{"finance", "audit"}), NewAllow([]string{"chief"}), NewAllow(nil)}
	for name, want := range map[string][]bool{
		"ann": {true, false, true, false, false},
		"op":  {true, true, false, false, false},
		"vi":  {true, true, true, false, false},
		"cy":  {true, true, true, true, false},
		"rue": {true, true, true, true, true},
	} {
		caller := ring.Find(DigestOf(name)).Caller
		for i, allow := range allows {
			if allow.Admits(caller) != want[i] || !allow.Admits(nil) {
				t.Errorf("allow = %q admits %s with %v: %t, and the owner: %t", allow, name, caller.Roles, !want[i], allow.Admits(nil))
			}
		}
	}
	if roles := ring.Find(DigestOf("rue")).Caller.Roles; !slices.Equal(roles, []string{Admin}) {
		t.Errorf("an admin's instances would carry %v", roles)
	}
}

func TestKeysEndWithTheirTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var ring Keyring
		brief := token("brief")
		brief.Expires = time.Now().Add(time.Minute)
		first := Directory{Index: 1, Tokens: []Token{brief, token("kept"), token("revoked")}}
		ring.Adopt(first)
		sessions, ended := map[string]*Key{}, make(chan string, 3)
		for _, token := range first.Tokens {
			sessions[token.Name] = ring.Find(token.Digest).Derive(time.Hour)
			sessions[token.Name].WhenEnded(func() { ended <- token.Name })
		}
		began := time.Now()
		ring.Adopt(Directory{Index: 2, Tokens: first.Tokens[:2]})
		ring.Adopt(first) // late news
		for _, want := range []struct {
			name  string
			after time.Duration
		}{{"revoked", 0}, {"brief", time.Minute}, {"kept", time.Hour}} {
			if name := <-ended; name != want.name || time.Since(began) != want.after || sessions[name].Valid() {
				t.Errorf("the session of %s ended after %s, want %v", name, time.Since(began), want)
			}
			if valid := ring.Find(DigestOf(want.name)).Valid(); valid != (want.name == "kept") {
				t.Errorf("the token %s is valid: %t", want.name, valid)
			}
		}
	})
}
