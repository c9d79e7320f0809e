package backbone

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Command is one entry of the log. It has one of the fields from Found on. A command whose outcome
// is unknown may be sent again.
type Command struct {
	ID   string         `cbor:"1,keyasint,omitempty"`  // the same on every attempt
	Time time.Time      `cbor:"2,keyasint"`            // set by the leader
	By   *access.Caller `cbor:"30,keyasint,omitempty"` // of a Deploy

	Found    *Admission      `cbor:"3,keyasint,omitempty"`
	Join     *Admission      `cbor:"4,keyasint,omitempty"`
	Invite   *Invitation     `cbor:"5,keyasint,omitempty"`
	Deploy   []Definition    `cbor:"6,keyasint,omitempty"`
	Undeploy string          `cbor:"7,keyasint,omitempty"`
	Claim    []cluster.Claim `cbor:"8,keyasint,omitempty"`
	Release  []cluster.Claim `cbor:"9,keyasint,omitempty"`
	Reseat   *seating.Change `cbor:"10,keyasint,omitempty"`
	Exchange *locks.Exchange `cbor:"20,keyasint,omitempty"`
	Amend    *Amendment      `cbor:"31,keyasint,omitempty"`

	AddDocuments   []Document `cbor:"40,keyasint,omitempty"`
	RemoveDocument string     `cbor:"41,keyasint,omitempty"`
	Tick           bool       `cbor:"42,keyasint,omitempty"` // only takes an index

	ClaimItems   []items.Claim `cbor:"50,keyasint,omitempty"`
	ReleaseItems []items.Claim `cbor:"51,keyasint,omitempty"`
}

// Admission asks for a seat in a cluster.
type Admission struct {
	Cluster    string `cbor:"1,keyasint,omitempty"`
	SecretHash []byte `cbor:"2,keyasint,omitempty"`
	Member     Member `cbor:"3,keyasint"`
}

// Invitation makes a ticket's secret good for a while.
type Invitation struct {
	SecretHash []byte        `cbor:"1,keyasint,omitempty"`
	TTL        time.Duration `cbor:"2,keyasint,omitempty"`
}

// Definition is a process to deploy.
type Definition struct {
	Name     string         `cbor:"1,keyasint,omitempty"`
	Hash     string         `cbor:"2,keyasint,omitempty"`
	Plan     []byte         `cbor:"3,keyasint,omitempty"`
	Services []string       `cbor:"4,keyasint,omitempty"`
	Schedule *plan.Schedule `cbor:"5,keyasint,omitzero"`
}

// Result is what a command came to. A refused command has changed nothing.
type Result struct {
	Refusal   *api.Error        `cbor:"-"`
	Roster    *Roster           `cbor:"1,keyasint,omitempty"`  // after Found, Join or Reseat
	Expires   time.Time         `cbor:"2,keyasint"`            // after Invite
	Deployed  []Deployed        `cbor:"3,keyasint,omitempty"`  // in the order of Deploy
	Holders   []cluster.Claim   `cbor:"4,keyasint,omitempty"`  // in the order of Claim
	Verdicts  locks.Reply       `cbor:"20,keyasint,omitzero"`  // after Exchange
	Directory *access.Directory `cbor:"31,keyasint,omitempty"` // after Amend
	Changed   []bool            `cbor:"40,keyasint,omitempty"` // in the order of AddDocuments
	Index     uint64            `cbor:"41,keyasint,omitempty"` // after Tick

	ItemOwners []wire.Seat `cbor:"50,keyasint,omitempty"` // in the order of ClaimItems
}

// Deployed is the outcome of one Definition.
type Deployed struct {
	Number  int  `cbor:"1,keyasint,omitempty"`
	Changed bool `cbor:"2,keyasint,omitempty"`
}

// orNil keeps a nil *api.Error from becoming an error that is not nil.
func orNil(refusal *api.Error) error {
	if refusal == nil {
		return nil
	}
	return refusal
}
