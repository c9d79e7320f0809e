package backbone

import (
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/expr"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// An expired ticket is remembered for so long, to tell its bearer what is wrong with it.
const rememberExpired = 30 * 24 * time.Hour

// Process is the newest version of a process. It outlives an undeploy, so that numbering goes on.
type Process struct {
	Name       string    `cbor:"1,keyasint,omitempty"`
	Number     int       `cbor:"2,keyasint,omitempty"`
	Hash       string    `cbor:"3,keyasint,omitempty"`
	Deployed   time.Time `cbor:"4,keyasint"`
	Undeployed bool      `cbor:"5,keyasint,omitempty"`
	Index      uint64    `cbor:"6,keyasint,omitempty"` // of the log entry that last changed it
	Command    string    `cbor:"7,keyasint,omitempty"` // that entry's ID, to know a repeat
	// Services are those of all versions: a new leader must withdraw the fragments that no longer exist.
	Services []string       `cbor:"8,keyasint,omitempty"`
	Earlier  []Version      `cbor:"9,keyasint,omitempty"`  // oldest first
	By       *access.Caller `cbor:"10,keyasint,omitempty"` // who deployed it
}

// state is all that the backbone agrees on. It has no I/O, clock or randomness.
type state struct {
	Roster    Roster                   `cbor:"1,keyasint"`
	Tickets   map[string]time.Time     `cbor:"3,keyasint,omitempty"` // expiry, by the secret's hash
	Processes map[string]Process       `cbor:"4,keyasint,omitempty"`
	Plans     map[string][]byte        `cbor:"5,keyasint,omitempty"` // of every version, by hash
	Claims    map[string]cluster.Claim `cbor:"6,keyasint,omitempty"`
	Locks     *locks.Table             `cbor:"-"`                    // it has an encoding of its own
	Items     *items.Directory         `cbor:"-"`                    // likewise
	Schedules map[string]Schedule      `cbor:"7,keyasint,omitempty"` // by process
	// Starting has the time of the grant, by instance, of firings that have yet to ask for their name.
	Starting map[string]time.Time `cbor:"8,keyasint,omitempty"`

	Documents map[string]Document `cbor:"40,keyasint,omitempty"`

	Directory access.Directory `cbor:"31,keyasint,omitzero"`
	Amended   []string         `cbor:"32,keyasint,omitempty"` // the IDs of the last commands that changed it, to know a repeat
}

func newState() *state {
	return &state{
		Tickets:   map[string]time.Time{},
		Processes: map[string]Process{},
		Plans:     map[string][]byte{},
		Claims:    map[string]cluster.Claim{},
		Locks:     locks.New(),
		Items:     &items.Directory{},
		Schedules: map[string]Schedule{},
		Starting:  map[string]time.Time{},
		Documents: map[string]Document{},
	}
}

// clone can be shallow because the maps' values are never changed in place. The table of names
// and the directory of items are, and the clone shares them.
func (s *state) clone() *state {
	c := *s
	c.Tickets, c.Processes = maps.Clone(s.Tickets), maps.Clone(s.Processes)
	c.Plans, c.Claims = maps.Clone(s.Plans), maps.Clone(s.Claims)
	c.Schedules, c.Starting, c.Documents = maps.Clone(s.Schedules), maps.Clone(s.Starting), maps.Clone(s.Documents)
	return &c
}

func (s *state) apply(index uint64, c Command) Result {
	switch {
	case c.Found != nil:
		return s.found(index, *c.Found)
	case c.Join != nil:
		if refusal := s.vet(*c.Join, c.Time); refusal != nil {
			return Result{Refusal: refusal}
		}
		return s.admit(index, c.Join.Member, Outside)
	case c.Reseat != nil:
		return s.reseat(index, *c.Reseat)
	case c.Invite != nil:
		return s.invite(*c.Invite, c.Time)
	case c.Deploy != nil:
		return s.deploy(index, c)
	case c.Undeploy != "":
		return s.undeploy(index, c)
	case c.AddDocuments != nil:
		return s.addDocuments(index, c)
	case c.RemoveDocument != "":
		return s.removeDocument(index, c)
	case c.Tick:
		return Result{Index: index}
	case c.Claim != nil:
		return s.claim(c.Claim, c.Time)
	case c.Release != nil:
		return s.release(c.Release)
	case c.Amend != nil:
		return s.amend(index, c)
	case c.ClaimItems != nil:
		return s.claimItems(index, c.ClaimItems)
	case c.ReleaseItems != nil:
		return s.releaseItems(c.ReleaseItems)
	case c.Exchange != nil:
		if refusal := s.refuseGone(c.Exchange.Seat); refusal != nil {
			return Result{Refusal: refusal}
		}
		s.heardFrom(c.Exchange.Requests)
		return Result{Verdicts: s.Locks.Apply(*c.Exchange)}
	}
	return Result{Refusal: api.Errorf(api.CodeInvalid, "the backbone does not know this command; run one version of Osiris on all peers")}
}

func (s *state) found(index uint64, a Admission) Result {
	if s.Roster.Cluster != "" {
		roster := s.Roster
		return Result{Roster: &roster}
	}
	s.Roster.Cluster = a.Cluster
	return s.admit(index, a.Member, Voter)
}

// vet says why a peer may not join, if it may not.
func (s *state) vet(a Admission, now time.Time) *api.Error {
	const remedy = "get a new one with `osiris invite` on a member"
	if a.Cluster != s.Roster.Cluster {
		return api.Errorf(api.CodeInvalid, "the ticket is for another cluster; %s", remedy)
	}
	if _, gone := s.Roster.FindFormer(a.Member.ID); gone {
		return api.Errorf(api.CodeInvalid, "this peer has left the cluster or was removed from it; join again from an empty data folder")
	}
	if m, ok := s.Roster.Find(a.Member.ID); ok {
		if m.Name != a.Member.Name {
			return api.Errorf(api.CodeConflict, "this data folder has already joined as %q; use that name, or another folder", m.Name)
		}
		return nil
	}
	expires, ok := s.Tickets[hex.EncodeToString(a.SecretHash)]
	if !ok {
		return api.Errorf(api.CodeInvalid, "the cluster does not know this ticket; %s", remedy)
	}
	if !now.Before(expires) {
		return api.Errorf(api.CodeInvalid, "the ticket expired at %s; %s", expires.UTC().Format(time.RFC3339), remedy)
	}
	for _, m := range s.Roster.Members {
		if strings.EqualFold(m.Name, a.Member.Name) {
			return api.Errorf(api.CodeConflict, "the name %q is in use by another peer; choose another with --name", m.Name)
		}
	}
	return CheckName(a.Member.Name)
}

func (s *state) admit(index uint64, m Member, role Role) Result {
	if _, ok := s.Roster.Find(m.ID); !ok {
		m.Role = role
		s.Roster = s.Roster.Admit(m)
		s.Roster.Index = index
	}
	roster := s.Roster
	return Result{Roster: &roster}
}

// setRoles copies Raft's configuration to the roster, where peers off the backbone can see it.
func (s *state) setRoles(index uint64, roles map[transport.PeerID]Role) {
	members := slices.Clone(s.Roster.Members)
	for i := range members {
		members[i].Role = roles[members[i].ID]
	}
	s.Roster.Index, s.Roster.Members = index, members
}

func (s *state) invite(i Invitation, now time.Time) Result {
	maps.DeleteFunc(s.Tickets, func(_ string, expires time.Time) bool { return now.Sub(expires) > rememberExpired })
	expires := now.Add(i.TTL)
	s.Tickets[hex.EncodeToString(i.SecretHash)] = expires
	return Result{Expires: expires}
}

func (s *state) deploy(index uint64, c Command) Result {
	var result Result
	for _, d := range c.Deploy {
		p := s.Processes[d.Name]
		if p.Hash != d.Hash || p.Undeployed {
			services := slices.Concat(p.Services, d.Services)
			slices.Sort(services)
			p = Process{
				Name: d.Name, Number: p.Number + 1, Hash: d.Hash, Deployed: c.Time, By: c.By,
				Index: index, Command: c.ID, Services: slices.Compact(services), Earlier: p.before(p.Number + 1),
			}
			s.Processes[d.Name] = p
			s.reschedule(d.Name, d.Schedule, c.Time)
		}
		if s.Plans[d.Hash] == nil {
			s.Plans[d.Hash] = d.Plan
		}
		result.Deployed = append(result.Deployed, Deployed{Number: p.Number, Changed: p.Command == c.ID})
	}
	return result
}

func (s *state) undeploy(index uint64, c Command) Result {
	p, ok := s.Processes[c.Undeploy]
	switch {
	case ok && !p.Undeployed:
		p.Undeployed, p.Index, p.Command = true, index, c.ID
		s.Processes[p.Name] = p
		s.reschedule(p.Name, nil, c.Time)
	case !ok || p.Command != c.ID:
		return Result{Refusal: s.notDeployed(c.Undeploy)}
	}
	return Result{}
}

func (s *state) notDeployed(name string) *api.Error {
	names := slices.Sorted(maps.Keys(s.Processes))
	names = slices.DeleteFunc(names, func(name string) bool { return s.Processes[name].Undeployed })
	if near := expr.Suggest(name, names); near != "" {
		return api.Errorf(api.CodeNotFound, "no process %q is deployed; did you mean %q?", name, near)
	}
	return api.Errorf(api.CodeNotFound, "no process %q is deployed; `osiris processes` lists those that are", name)
}

func (s *state) claim(claims []cluster.Claim, now time.Time) Result {
	holders := make([]cluster.Claim, len(claims))
	for i, c := range claims {
		key := claimKey(c)
		holder, held := s.Claims[key]
		granted := !held
		if s.Roster.Chart.Gone(ident.Home(c.Instance)) {
			granted = false
		} else if c.Occurrence != 0 {
			granted = s.fire(c, now)
		}
		if granted {
			holder, s.Claims[key] = c, c
		}
		holders[i] = holder
	}
	return Result{Holders: holders}
}

func (s *state) release(claims []cluster.Claim) Result {
	for _, c := range claims {
		if key := claimKey(c); s.Claims[key].Instance == c.Instance {
			delete(s.Claims, key)
		}
	}
	return Result{}
}

func claimKey(c cluster.Claim) string {
	return strconv.Itoa(len(c.Process)) + ":" + c.Process + c.Key
}
