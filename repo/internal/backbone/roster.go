package backbone

import (
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Role is a member's part in the backbone.
type Role uint8

// The roles.
const (
	Outside Role = iota
	Learner      // gets the log, and has no vote
	Voter
)

// Member is a peer on the roster.
type Member struct {
	Name  string           `cbor:"1,keyasint,omitempty"`
	ID    transport.PeerID `cbor:"2,keyasint,omitempty"`
	Seat  wire.Seat        `cbor:"3,keyasint,omitempty"`
	Addrs []string         `cbor:"4,keyasint,omitempty"` // when it joined
	Role  Role             `cbor:"5,keyasint,omitempty"`
}

// Peer returns the member's number in the chart.
func (m Member) Peer() seating.Peer { return seating.Peer(m.Seat) }

// Roster lists a cluster's members in seat order. Members is never changed in place.
type Roster struct {
	Cluster string        `cbor:"1,keyasint,omitempty"`
	Index   uint64        `cbor:"2,keyasint,omitempty"` // of the log entry that last changed it
	Members []Member      `cbor:"3,keyasint,omitempty"`
	Chart   seating.Chart `cbor:"4,keyasint"` // has the same members
	Former  []Former      `cbor:"5,keyasint,omitempty"`
	// Era is the index at which the log began anew in the last recovery, and Basis the chart then.
	// Peers of different eras share no Raft and no leader.
	Era   uint64         `cbor:"6,keyasint,omitempty"`
	Basis *seating.Chart `cbor:"7,keyasint,omitempty"`
}

// Former is a peer that was a member, and can never be one again.
type Former struct {
	ID   transport.PeerID `cbor:"1,keyasint"`
	Left bool             `cbor:"2,keyasint,omitempty"` // by itself; else it was removed
}

// FindFormer returns the former member with an id.
func (r Roster) FindFormer(id transport.PeerID) (Former, bool) {
	if i := slices.IndexFunc(r.Former, func(f Former) bool { return f.ID == id }); i >= 0 {
		return r.Former[i], true
	}
	return Former{}, false
}

// Admit returns the roster with one more member, to which it gives its seats.
func (r Roster) Admit(m Member) Roster {
	chart, peer := r.Chart.Admit(m.Name)
	m.Seat = peer.Seat()
	r.Chart, r.Members = chart, append(slices.Clip(r.Members), m)
	return r
}

// Find returns the member with an id.
func (r Roster) Find(id transport.PeerID) (Member, bool) {
	if i := slices.IndexFunc(r.Members, func(m Member) bool { return m.ID == id }); i >= 0 {
		return r.Members[i], true
	}
	return Member{}, false
}

// Voters returns the ids of the members that vote.
func (r Roster) Voters() []transport.PeerID {
	var voters []transport.PeerID
	for _, m := range r.Members {
		if m.Role == Voter {
			voters = append(voters, m.ID)
		}
	}
	return voters
}

// The length is checked apart, since a counted repeat of these classes compiles to 2 MiB.
var validName = regexp.MustCompile(`^[\pL\pN][\pL\pM\pN._-]*$`)

const maxNameLength = 63

// CheckName refuses a name that would be awkward in a command, a header or a table.
func CheckName(name string) *api.Error {
	switch {
	case name == "":
		return api.Errorf(api.CodeInvalid, "a new peer needs a name; give it one with --name")
	case utf8.RuneCountInString(name) > maxNameLength || !validName.MatchString(name):
		return api.Errorf(api.CodeInvalid,
			"%.80q cannot name a peer; give --name up to %d letters, digits, dots, dashes and underscores, beginning with a letter or digit", name, maxNameLength)
	}
	return nil
}
