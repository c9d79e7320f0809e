package node

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// maxActions is how many of an instance's signals, cancels and retries are shown.
const maxActions = 1000

func (p *peer) Tokens(ctx context.Context) (api.Tokens, error) {
	d, partial := p.repo.Directory(ctx)
	listing := api.Tokens{Partial: partial}
	for _, token := range d.Tokens {
		listing.Tokens = append(listing.Tokens, presentToken(token))
	}
	return listing, nil
}

func (p *peer) CreateToken(ctx context.Context, name string, roles []string, ttl time.Duration) (api.NewToken, error) {
	secret := access.NewSecret()
	wanted := access.Token{Name: name, Digest: access.DigestOf(secret), Roles: roles, CreatedBy: access.From(ctx).String()}
	d, err := p.repo.CreateToken(ctx, wanted, ttl)
	if err != nil {
		return api.NewToken{}, err
	}
	at := slices.IndexFunc(d.Tokens, func(t access.Token) bool { return t.Digest == wanted.Digest })
	if at < 0 {
		return api.NewToken{}, api.Errorf(api.CodeConflict, "the token %q was revoked as it was being made; create it again", name)
	}
	p.log.Info("a token was created", "token", name, "roles", roles, "by", wanted.CreatedBy)
	return api.NewToken{Token: presentToken(d.Tokens[at]), Secret: secret}, nil
}

func (p *peer) RevokeToken(ctx context.Context, name string) error {
	err := p.repo.RevokeToken(ctx, name)
	if err == nil {
		p.log.Info("a token was revoked", "token", name, "by", access.From(ctx).String())
	}
	return err
}

func presentToken(t access.Token) api.Token {
	return api.Token{Name: t.Name, Roles: t.Roles, Created: t.Created.UTC(), CreatedBy: t.CreatedBy, Expires: t.Expires.UTC(), Expired: t.Expired(time.Now())}
}

func (p *peer) Roles(ctx context.Context) (api.Roles, error) {
	d, partial := p.repo.Directory(ctx)
	listing := api.Roles{Partial: partial}
	for i, role := range d.AllRoles() {
		listing.Roles = append(listing.Roles, api.Role{Name: role.Name, Includes: role.Includes, Builtin: i < len(access.Builtin)})
	}
	return listing, nil
}

func (p *peer) CreateRole(ctx context.Context, name string, includes []string) (api.Role, error) {
	role := access.Role{Name: name, Includes: union(nil, includes...)}
	return api.Role{Name: name, Includes: role.Includes}, p.repo.CreateRole(ctx, role)
}

func (p *peer) RemoveRole(ctx context.Context, name string) error {
	return p.repo.RemoveRole(ctx, name)
}

// checkStarter refuses a start that its process does not admit. Keys go by the name of the process, so one
// that runs undeployed must not take those of a namesake which would refuse its starter.
func (p *peer) checkStarter(ctx context.Context, version cluster.Version, key string) error {
	by, allow := access.From(ctx), version.Plan.Allow
	if by.Has(access.Admin) {
		return nil
	}
	if allow.Admits(by) && version.Number == 0 && key != "" {
		namesake, err := p.repo.Resolve(ctx, version.Plan.Name)
		if err != nil {
			return err
		} else if namesake.Plan != nil {
			allow = namesake.Plan.Allow
		}
	}
	if !allow.Admits(by) {
		return api.Errorf(api.CodeDenied, "nothing was started: the process %q %s", version.Plan.Name, allow.Refusal(by))
	}
	return nil
}

// unknownRoles warns of those in an `allow` that do not exist. What is the block, as in `the service "pay"`.
func (p *peer) unknownRoles(what string, allow access.Allow) (warnings []string) {
	known := p.repo.Keyring().Directory().RoleNames()
	for _, role := range allow {
		if !slices.Contains(known, role) {
			warning := fmt.Sprintf("%s allows the role %q, which does not exist yet; add it with `osiris role create`", what, role)
			if hint := source.DidYouMean(role, known); hint != "" {
				warning += "." + hint
			}
			warnings = append(warnings, warning)
		}
	}
	return warnings
}

func (p *peer) unknownProcessRoles(plans []*plan.Process) (caveats []caveat) {
	for _, process := range plans {
		for _, warning := range p.unknownRoles(process.Name, process.Allow) {
			caveats = append(caveats, caveat{process.Name, mention{"allow", ""}, "Unknown role", warning})
		}
	}
	return caveats
}

func (p *peer) unknownServiceRoles(added blocks) (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(added.services)) {
		warnings = append(warnings, p.unknownRoles(fmt.Sprintf("the service %q", name), added.services[name].Offer.Allow)...)
	}
	return warnings
}

// action is what the journal keeps of a request.
func (r homeRequest) action(query string) engine.Action {
	kinds := map[string]string{querySignal: api.ActionSignal, queryCancel: api.ActionCancel, queryRetry: api.ActionRetry}
	return engine.Action{Kind: kinds[query], Signal: r.Signal, Force: r.Force, Skip: r.Skip}
}

// actions returns the newest, oldest first. They are at the home, and at its sponsor if they came before the instance began.
func (w whole) actions(limit int) []api.Action {
	var all []engine.Action
	for _, t := range w {
		all = append(all, t.Actions...)
	}
	slices.SortStableFunc(all, func(a, b engine.Action) int { return cmp.Compare(a.At, b.At) })
	var shown []api.Action
	for _, a := range all[max(0, len(all)-limit):] {
		shown = append(shown, api.Action{Action: a.Kind, By: a.By, At: presentTime(a.At), Signal: a.Signal, Force: a.Force, Skip: a.Skip})
	}
	return shown
}
