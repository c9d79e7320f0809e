package backbone

import (
	"context"
	"strconv"
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/items"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// ownersHold is how long the leader keeps a watcher of items waiting for a new owner.
const ownersHold = 20 * time.Second

// itemDirectory implements cluster.ItemDirectory.
type itemDirectory struct {
	b            *Backbone
	owners, held *Route[cluster.OwnersQuery, items.Owners]
	counts       *Route[struct{}, map[wire.Seat]int]
}

func newItemDirectory(b *Backbone) *itemDirectory {
	d := &itemDirectory{b: b}
	d.owners, d.held = NewRoute(b, "items.owners", d.answer), NewRoute(b, "items.await", d.answer).Held()
	d.counts = NewRoute(b, "items.counts", func(context.Context, transport.PeerID, struct{}) (map[wire.Seat]int, error) {
		return read(b.fsm, func(s *state) map[wire.Seat]int { return s.Items.Counts() }), nil
	})
	return d
}

// ItemDirectory returns the list of who owns each item's key.
func (b *Backbone) ItemDirectory() cluster.ItemDirectory { return b.items }

func (d *itemDirectory) Claim(ctx context.Context, claims []items.Claim) ([]wire.Seat, error) {
	result, err := d.b.Write(ctx, Command{ClaimItems: claims})
	return result.ItemOwners, err
}

func (d *itemDirectory) Release(ctx context.Context, claims []items.Claim) error {
	_, err := d.b.Write(ctx, Command{ReleaseItems: claims})
	return err
}

func (d *itemDirectory) Owners(ctx context.Context, query cluster.OwnersQuery, patience time.Duration) (items.Owners, error) {
	if query.Hold {
		return d.held.Try(ctx, query, ownersHold+answerTime)
	}
	return d.owners.Insist(ctx, query, patience)
}

func (d *itemDirectory) Counts(ctx context.Context) (map[wire.Seat]int, error) {
	return d.counts.Try(ctx, struct{}{}, answerTime)
}

func (d *itemDirectory) Era() string {
	roster := d.b.Roster()
	return roster.Cluster + "/" + strconv.FormatUint(roster.Era, 10)
}

// answer is Owners on the leader.
func (d *itemDirectory) answer(ctx context.Context, _ transport.PeerID, query cluster.OwnersQuery) (items.Owners, error) {
	t := d.b.term.Load()
	if t == nil {
		return items.Owners{}, errNotLeader
	}
	pattern, err := items.ParsePattern(query.Pattern)
	if err != nil {
		return items.Owners{}, err
	}
	if !query.New {
		return read(d.b.fsm, func(s *state) items.Owners { return s.Items.Owners(pattern) }), nil
	}
	for expired := time.After(ownersHold); ; {
		claimed := d.b.fsm.nextClaim()
		found := read(d.b.fsm, func(s *state) items.Owners { return s.Items.Since(pattern, query.Since) })
		if query.Since = found.Index; !query.Hold || len(found.Seats) > 0 || found.Gap {
			return found, nil
		}
		select {
		case <-claimed:
		case <-expired:
			return found, nil
		case <-t.ended:
			return found, errNotLeader
		case <-ctx.Done():
			return found, errNotLeader
		}
	}
}

// nextClaim returns a channel that is closed when the key of an item may have got an owner.
func (f *fsm) nextClaim() <-chan struct{} {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.claimed == nil {
		f.claimed = make(chan struct{})
	}
	return f.claimed
}

func (s *state) claimItems(index uint64, claims []items.Claim) Result {
	owners := make([]wire.Seat, len(claims))
	for i, c := range claims {
		if _, placed := s.Roster.Chart.Placement(c.Seat); placed {
			owners[i] = s.Items.Claim(index, c)
		}
	}
	return Result{ItemOwners: owners}
}

func (s *state) releaseItems(claims []items.Claim) Result {
	for _, c := range claims {
		s.Items.Release(c)
	}
	return Result{}
}
