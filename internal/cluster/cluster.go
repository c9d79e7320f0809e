// Package cluster declares what a peer asks of the metadata plane. Package repo implements it.
package cluster

import (
	"context"
	"time"

	"github.com/hashicorp/go-hclog"
	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Config is what the metadata plane needs to open.
type Config struct {
	Name      string // may be empty for a peer that is already a member
	Bootstrap bool   // ignored, like Ticket, by a peer that is already a member
	Ticket    string
	Backbone  bool // may become a voter
	Dir       string
	DB        *bbolt.DB // the peer's store; the metadata plane keeps its own buckets there
	Host      *transport.Host
	Logger    hclog.Logger
	// Changed is told, after the fact, of each change to what the Repo answers. It does not block.
	Changed func(Change)
}

// Change names what changed; the zero value stands for the roster.
type Change struct {
	Service  string // its provider list arrived or changed, or a provider's Broken or Suspect did
	LoadOnly bool   // only the Calls of Service's providers changed
	Process  string // its current version became known, changed or went
	Plan     string // more of the plan with this hash is held
}

// Member is a peer on the roster.
type Member struct {
	Name string
	ID   transport.PeerID
	Peer seating.Peer
	Seat wire.Seat // its first plain seat, which names it as a provider
}

// Version is a deployed process: its number and its whole definition.
type Version struct {
	Number int
	Plan   *plan.Process
	By     *access.Caller // who deployed it
}

// Claim gives a start key of a process to one instance.
type Claim struct {
	Process  string `cbor:"1,keyasint,omitempty"`
	Key      string `cbor:"2,keyasint,omitempty"`
	Instance string `cbor:"3,keyasint,omitempty"`
	Digest   string `cbor:"4,keyasint,omitempty"` // of the input
	// Occurrence is set on a schedule's firing, in Unix nanoseconds.
	Occurrence int64 `cbor:"5,keyasint,omitempty"`
}

// Occurrence is a time at which a process's schedule comes due.
type Occurrence struct {
	Process string
	At      time.Time
}

// Repo is a peer's view of the roster and of the repositories of processes, services and load.
// It is safe for concurrent use. Methods without a context answer from memory and never block;
// what they return is shared and read-only. Errors meant for users are *api.Error.
type Repo interface {
	// Cluster returns the id that the cluster got when it was founded.
	Cluster() string
	Self() Member
	Members() []Member
	Member(peer seating.Peer) (Member, bool)
	MemberByID(id transport.PeerID) (Member, bool)
	// Host returns the member that is a seat's primary.
	Host(seat wire.Seat) (Member, bool)
	// Chart is stored before it is shown, so it never goes back, even across a restart.
	Chart() seating.Chart
	// Consult returns nil only if a leader that has just verified its quorum answered, and this peer
	// has adopted its roster. It tries once, for about 2 s.
	Consult(ctx context.Context) error
	// Reseat commits a change, riding out an election, and adopts the roster that results. Unless
	// the change is a Swap or a Retire, the members in reach have that too when it returns.
	Reseat(ctx context.Context, change seating.Change) error
	// Expelled is closed once this peer knows that it is no longer a member.
	Expelled() <-chan struct{}
	// Expulsion then says why, or is nil if the peer has left by itself.
	Expulsion() error
	Peers(ctx context.Context) (api.Peers, error)
	Invite(ctx context.Context, ttl time.Duration) (api.Ticket, error)
	Access
	SourceDirectory

	// Offer replaces this peer's registrations, and with them its implicit subscriptions. It returns
	// once it has their snapshots and reachable subscribers have the change, or has given up on those.
	Offer(ctx context.Context, offers []call.Offer) error
	// Providers returns a service's provider list, by peer name. If the list is not held, known is
	// false, and it is subscribed to and fetched.
	Providers(service string) (providers []call.Provider, known bool)
	PublishLoad(service string, load call.Load)
	// Suspect tells the others that a provider is out of reach.
	Suspect(service string, seat wire.Seat)
	Services(ctx context.Context) (api.Services, error)

	Deploy(ctx context.Context, processes []*plan.Process) ([]api.Deployed, error)
	Undeploy(ctx context.Context, process string) error
	Processes(ctx context.Context) (api.Processes, error)
	Versions(ctx context.Context, process string) (api.Versions, error)
	// Current returns a process's current version, which has no Plan if it is not deployed. If this
	// peer cannot tell, known is false, and the process is subscribed to and fetched.
	Current(process string) (version Version, known bool)
	// Resolve is Current, waiting for the answer.
	Resolve(ctx context.Context, process string) (Version, error)

	// Plan returns all that is held of a plan, or nil.
	Plan(hash string) *plan.Process
	// Fetch gets a whole plan from any peer that has it, trying the seat's host first, until it succeeds.
	Fetch(hash string, from wire.Seat)
	// Borrow returns a whole plan to be shown, from a seat's host or else the backbone, and does not
	// store it. The seat may be 0. With no plan and no error, neither has it.
	Borrow(ctx context.Context, hash string, from wire.Seat) (*plan.Process, error)
	// Keep stores a whole plan that is not deployed, for an ad hoc instance.
	Keep(ctx context.Context, process *plan.Process) error
	// DropPlans forgets the plans that are not current, were not asked for since the given time, and
	// are not in the set that inUse returns.
	DropPlans(ctx context.Context, since time.Time, inUse func() (map[string]bool, error)) error
	Replica() api.Replica
	// Capture returns what a backup needs of the backbone. It calls freeze at the moment that this is
	// true of; freeze must be quick, and must not use the Repo.
	Capture(ctx context.Context, freeze func() error) (Heritage, error)

	// AwaitDue returns once this peer leads the backbone and occurrences are due. Each stays due
	// until it is claimed or too old. It is for one caller at a time.
	AwaitDue(ctx context.Context) ([]Occurrence, error)
	// Claim returns the claim that holds the key: this one, or an earlier. Repeating it is harmless.
	// If an occurrence is passed over, its key has no holder, and the claim returned is zero.
	Claim(ctx context.Context, claim Claim) (Claim, error)
	// Release drops those of the claims that are held by the instance that they name.
	Release(ctx context.Context, claims []Claim) error

	Arbiter() Arbiter
	Catalog() Catalog
	ItemDirectory() ItemDirectory

	Close() error
}
