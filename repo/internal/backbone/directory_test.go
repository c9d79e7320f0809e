package backbone

import (
	"bytes"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func newToken(name string, ttl time.Duration, roles ...string) Amendment {
	return Amendment{Create: &access.Token{Name: name, Digest: access.DigestOf(name), Roles: roles}, TTL: ttl}
}

func newRole(name string, includes ...string) Amendment {
	return Amendment{AddRole: &access.Role{Name: name, Includes: includes}}
}

func TestAmendingTheDirectory(t *testing.T) {
	s, now := newState(), time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	var log []Command
	for i, c := range []struct {
		Amendment
		code, says string
	}{
		{newRole("finance", "operater"), api.CodeInvalid, `"operator"?`},
		{newRole("loop", "loop"), api.CodeInvalid, "no role"},
		{newRole("Admin"), api.CodeConflict, "already"},
		{newRole("two words"), api.CodeInvalid, "cannot name"},
		{newRole("finance", "operator", "operator"), "", ""},
		{newRole("chief", "finance"), "", ""},
		{newToken("ann", 0), api.CodeInvalid, "needs a role"},
		{newToken(access.Owner, 0, "admin"), api.CodeInvalid, "cannot name"},
		{newToken("zoë@example.org", 0, "viewer"), "", ""},
		{newToken("ann", 4*time.Minute, "chief"), "", ""},
		{newToken("Ann", 0, "viewer"), api.CodeConflict, "already"},
		{Amendment{RemoveRole: "chief"}, api.CodeConflict, `token "ann"`},
		{Amendment{RemoveRole: "finance"}, api.CodeConflict, `"chief" includes`},
		{Amendment{RemoveRole: "chief"}, "", ""}, // ann's has expired
		{Amendment{RemoveRole: "viewer"}, api.CodeConflict, "built in"},
		{Amendment{RemoveRole: "chief"}, api.CodeNotFound, "no role"},
		{newToken("ann", 0, "finance"), "", ""},
		{Amendment{Revoke: "anne"}, api.CodeNotFound, `"ann"?`},
		{Amendment{Revoke: "ann"}, "", ""},
		{newToken("ann", 0, "viewer"), "", ""},
	} {
		command, before := Command{ID: fmt.Sprint(i), Time: now.Add(time.Duration(i) * time.Minute), Amend: &c.Amendment}, s.Directory
		shared := wire.Encode(before)
		refusal := c.check()
		if refusal == nil {
			refusal = s.apply(uint64(i+1), command).Refusal
		}
		switch {
		case refusal == nil && c.code == "":
			log = append(log, command)
		case refusal == nil || refusal.Code != c.code || !strings.Contains(refusal.Message, c.says) || !reflect.DeepEqual(s.Directory, before):
			t.Errorf("change %d: %v, want %s with %q and nothing changed", i, refusal, c.code, c.says)
		}
		if !bytes.Equal(wire.Encode(before), shared) {
			t.Errorf("change %d has written to a directory that others hold", i)
		}
	}

	f := &fsm{}
	if err := f.Restore(io.NopCloser(bytes.NewReader(wire.Encode(s.heritage(true))))); err != nil {
		t.Fatal(err)
	}
	for _, command := range log { // a late repeat must neither bring a token back nor revoke its successor
		if result := f.state.apply(100, command); result.Refusal != nil || !reflect.DeepEqual(f.state.Directory, s.Directory) {
			t.Errorf("repeating change %s: %v, and the directory is %+v", command.ID, result.Refusal, f.state.Directory)
		}
	}
	if got := fmt.Sprint(s.Directory.Roles, len(s.Directory.Tokens), s.Directory.Tokens[0].Roles); got != "[{finance [operator]}] 2 [viewer]" {
		t.Errorf("the directory ends with %s", got)
	}
}

func TestAFullDirectoryMakesRoomOnlyOfExpiredTokens(t *testing.T) {
	now := time.Now()
	d := directory{Tokens: make([]access.Token, maxTokens), Roles: make([]access.Role, maxRoles)}
	d.Tokens[0].Expires = now.Add(time.Hour)
	for _, a := range []Amendment{newToken("more", 0, "viewer"), newRole("more")} {
		if refusal := d.amend(a, now); refusal == nil || refusal.Code != api.CodeTooLarge {
			t.Errorf("past the limit: %v", refusal)
		}
	}
	if refusal := d.amend(newToken("more", 0, "viewer"), now.Add(time.Hour)); refusal != nil || len(d.Tokens) != maxTokens {
		t.Errorf("with one expired: %v, and %d tokens", refusal, len(d.Tokens))
	}
}
