package backbone

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
)

const (
	// Every peer gets the whole directory at each change, and an instance may carry all roles.
	maxTokens = 10_000
	maxRoles  = 256
	// rememberedAmendments is more than can come between two attempts at one.
	rememberedAmendments = 64
)

// Amendment is a change to the directory. It has one of the fields from Create on.
type Amendment struct {
	TTL time.Duration `cbor:"1,keyasint,omitempty"` // of Create; 0: for ever

	Create     *access.Token `cbor:"2,keyasint,omitempty"` // without its times
	Revoke     string        `cbor:"3,keyasint,omitempty"`
	AddRole    *access.Role  `cbor:"4,keyasint,omitempty"`
	RemoveRole string        `cbor:"5,keyasint,omitempty"`
}

// Directory returns the tokens and roles, as far as this peer has applied the log.
func (b *Backbone) Directory() access.Directory {
	return read(b.fsm, func(s *state) access.Directory { return s.Directory })
}

// AddDirectory takes a survivor's directory, if it is newer than the log's.
func (s *Salvage) AddDirectory(d access.Directory) {
	if d.Index > s.state.Directory.Index {
		s.state.Directory = d
	}
}

func (s *state) amend(index uint64, c Command) Result {
	if !slices.Contains(s.Amended, c.ID) {
		d := directory(s.Directory)
		if refusal := d.amend(*c.Amend, c.Time); refusal != nil {
			return Result{Refusal: refusal}
		}
		d.Index, s.Amended = index, append(slices.Clone(s.Amended[max(0, len(s.Amended)+1-rememberedAmendments):]), c.ID)
		s.Directory = access.Directory(d)
	}
	return Result{Directory: new(s.Directory)}
}

// directory is one that is being amended. Its lists are shared, so they are replaced.
type directory access.Directory

func (d *directory) amend(a Amendment, now time.Time) *api.Error {
	switch {
	case a.Create != nil:
		return d.create(*a.Create, a.TTL, now)
	case a.AddRole != nil:
		return d.addRole(*a.AddRole)
	case a.RemoveRole != "":
		return d.removeRole(a.RemoveRole, now)
	}
	return d.revoke(a.Revoke)
}

func (d *directory) create(token access.Token, ttl time.Duration, now time.Time) *api.Error {
	if refusal := d.checkRoles(token.Roles); refusal != nil {
		return refusal
	}
	if len(token.Roles) == 0 {
		return api.Errorf(api.CodeInvalid, "a token needs a role; give one of %s", strings.Join(d.roleNames(), ", "))
	}
	namesake := func(t access.Token) bool { return strings.EqualFold(t.Name, token.Name) }
	full := len(d.Tokens) >= maxTokens
	tokens := slices.DeleteFunc(slices.Clone(d.Tokens), func(t access.Token) bool {
		return t.Expired(now) && (full || namesake(t) || now.Sub(t.Expires) > rememberExpired)
	})
	if i := slices.IndexFunc(tokens, namesake); i >= 0 {
		return api.Errorf(api.CodeConflict, "there is a token %q already; choose another name, or revoke that one first", tokens[i].Name)
	}
	if len(tokens) >= maxTokens {
		return api.Errorf(api.CodeTooLarge, "the cluster has the limit of %d tokens; revoke some", maxTokens)
	}
	if token.Created, token.Roles = now, sortedSet(token.Roles); ttl > 0 {
		token.Expires = now.Add(ttl)
	}
	at, _ := slices.BinarySearchFunc(tokens, token.Name, func(t access.Token, name string) int { return strings.Compare(t.Name, name) })
	d.Tokens = slices.Insert(tokens, at, token)
	return nil
}

func (d *directory) revoke(name string) *api.Error {
	var names []string
	for i, token := range d.Tokens {
		if names = append(names, token.Name); token.Name == name {
			d.Tokens = slices.Concat(d.Tokens[:i], d.Tokens[i+1:])
			return nil
		}
	}
	return api.Errorf(api.CodeNotFound, "there is no token %.80q; `osiris token list` lists them.%s", name, source.DidYouMean(name, names))
}

func (d *directory) addRole(role access.Role) *api.Error {
	for _, name := range d.roleNames() {
		if strings.EqualFold(name, role.Name) {
			return api.Errorf(api.CodeConflict, "there is a role %q already, and a role cannot be changed; choose another name", name)
		}
	}
	if refusal := d.checkRoles(role.Includes); refusal != nil {
		return refusal
	}
	if len(d.Roles) >= maxRoles {
		return api.Errorf(api.CodeTooLarge, "the cluster has the limit of %d roles; remove some", maxRoles)
	}
	role.Includes = sortedSet(role.Includes)
	d.Roles = append(slices.Clone(d.Roles), role)
	slices.SortFunc(d.Roles, func(a, b access.Role) int { return strings.Compare(a.Name, b.Name) })
	return nil
}

func (d *directory) removeRole(name string, now time.Time) *api.Error {
	at := slices.IndexFunc(d.Roles, func(role access.Role) bool { return role.Name == name })
	if at < 0 && slices.Contains(d.roleNames(), name) {
		return api.Errorf(api.CodeConflict, "the role %q is built in, and cannot be removed", name)
	} else if at < 0 {
		return api.Errorf(api.CodeNotFound, "there is no role %.80q; `osiris role list` lists them.%s", name, source.DidYouMean(name, d.roleNames()))
	}
	for _, role := range d.Roles {
		if slices.Contains(role.Includes, name) {
			return api.Errorf(api.CodeConflict, "the role %q includes %q; remove that one first", role.Name, name)
		}
	}
	for _, token := range d.Tokens {
		if slices.Contains(token.Roles, name) && !token.Expired(now) {
			return api.Errorf(api.CodeConflict, "the token %q has the role %q; revoke it first", token.Name, name)
		}
	}
	d.Roles = slices.Concat(d.Roles[:at], d.Roles[at+1:])
	return nil
}

func (d *directory) roleNames() []string { return access.Directory(*d).RoleNames() }

func (d *directory) checkRoles(roles []string) *api.Error {
	known := d.roleNames()
	for _, role := range roles {
		if !slices.Contains(known, role) {
			return api.Errorf(api.CodeInvalid, "there is no role %.80q; `osiris role create` adds one.%s", role, source.Hint(role, known))
		}
	}
	return nil
}

// check keeps what is plainly malformed, and may be large, out of the log.
func (a *Amendment) check() *api.Error {
	var roles []string
	var refusal *api.Error
	switch {
	case a.Create != nil:
		roles, refusal = a.Create.Roles, checkAccessName("token", a.Create.Name)
	case a.AddRole != nil:
		roles, refusal = a.AddRole.Includes, checkAccessName("role", a.AddRole.Name)
	case a.RemoveRole != "":
		refusal = checkAccessName("role", a.RemoveRole)
	default:
		refusal = checkAccessName("token", a.Revoke)
	}
	if len(roles) > maxRoles {
		return api.Errorf(api.CodeTooLarge, "%d roles are past the limit of %d", len(roles), maxRoles)
	}
	for _, role := range roles {
		refusal = cmp.Or(refusal, checkAccessName("role", role))
	}
	return refusal
}

func checkAccessName(what, name string) *api.Error {
	if access.ValidName(name) {
		return nil
	}
	return api.Errorf(api.CodeInvalid, "%.80q cannot name a %s. %s", name, what, access.NameRule)
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
