package backbone

import (
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

// maxHash is well above the length of a plan's hash, which becomes a key.
const maxHash = 128

var errMisfit = api.Errorf(api.CodeUnavailable, "the leader's answer does not fit the request; run one version of Osiris on all peers")

// check refuses a command that must not enter the log, where it would be for good.
func (c Command) check() error {
	for _, a := range []*Admission{c.Found, c.Join} {
		if a != nil && (a.Cluster == "" || a.Member.ID == "") {
			return api.Errorf(api.CodeInvalid, "the request to join names no cluster or no peer; get a new ticket with `osiris invite` on a member")
		}
	}
	if c.Amend != nil {
		if refusal := c.Amend.check(); refusal != nil {
			return refusal
		}
	}
	for _, claim := range c.ClaimItems {
		if err := items.CheckKey(claim.Key); err != nil {
			return err
		}
	}
	for _, d := range c.AddDocuments {
		if refusal := CheckDocumentName(d.Name); refusal != nil {
			return refusal
		}
	}
	for _, d := range c.Deploy {
		p, err := plan.Decode(d.Plan)
		if err != nil {
			return api.Errorf(api.CodeInvalid, "%v", err)
		}
		misnamed := func(name string) bool { return !source.ValidName(name) }
		if p.Name != d.Name || p.Hash != d.Hash || len(d.Hash) > maxHash || p.Fragment ||
			misnamed(d.Name) || !slices.Equal(p.Services(), d.Services) || slices.ContainsFunc(d.Services, misnamed) {
			return api.Errorf(api.CodeInvalid, "the definition of the process %.128q is malformed", d.Name)
		}
	}
	return nil
}

// fits reports whether a result has what those who gave the command rely on.
func (r Result) fits(c Command) bool {
	return len(r.Deployed) == len(c.Deploy) && len(r.Holders) == len(c.Claim) && len(r.Changed) == len(c.AddDocuments) &&
		len(r.ItemOwners) == len(c.ClaimItems) && (r.Directory != nil || c.Amend == nil) &&
		(r.Roster != nil || c.Found == nil && c.Join == nil && c.Reseat == nil)
}

// Sound reports whether a roster from another peer could be one of a cluster's.
func (r Roster) Sound(cluster string) bool {
	return r.Cluster == cluster && len(r.Members) > 0 && len(r.Members) == len(r.Chart.Members) && (r.Era == 0 || r.Basis != nil)
}

// whole reports whether a decoded state has all that commands write to.
func (s *state) whole() bool {
	return s != nil && s.Tickets != nil && s.Processes != nil && s.Plans != nil && s.Claims != nil && s.Schedules != nil &&
		s.Starting != nil && s.Documents != nil
}
