package repo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

const (
	// standingCall is open to anyone, since members refuse all else from a peer that is none.
	standingCall = "standing"
	inquireEvery = time.Second
	inquiryTime  = 3 * time.Second
	farewellPoll = 100 * time.Millisecond
	// sampledMembers is how many are asked beside the voters, who may all have been replaced.
	sampledMembers = 4
	// sampleLife is how long the same are asked, or a long outage would connect each member to all.
	sampleLife = 15 * time.Second
	// sampleEvery is how many inquiries of the voters go to one of the sample: mostly the leader is just late.
	sampleEvery = 5
)

// fate is why a peer is no longer a member. The numbers are stored.
type fate uint8

const (
	stays    fate = 0
	left     fate = 1
	removed  fate = 2
	stranded fate = 3 // a recovery has lost its admission, or changes of the chart that it has acted on
)

func (f fate) explain(name, dir string) error {
	const remedy = "join again from an empty data folder, with a ticket from `osiris invite`"
	switch f {
	case left:
		return fmt.Errorf("the peer %q in %s has left its cluster; %s", name, dir, remedy)
	case removed:
		return fmt.Errorf("the peer %q in %s was removed from its cluster; %s", name, dir, remedy)
	}
	return fmt.Errorf("the backbone was recovered while the peer %q in %s was out of reach, and lacks changes that this peer has acted on; "+
		"run `osiris peer remove %[1]s` on a member if it is still listed, and %[3]s", name, dir, remedy)
}

// fateIn tells what a newer roster means for a peer.
func fateIn(newer, held backbone.Roster, id transport.PeerID) fate {
	former, gone := newer.FindFormer(id)
	self, listed := newer.Find(id)
	switch {
	case gone && former.Left:
		return left
	case gone:
		return removed
	case !listed || newer.Era > held.Era && outruns(held.Chart, *newer.Basis, self.Peer()):
		return stranded
	}
	return stays
}

// outruns reports whether a peer's chart has news, of a loss or of its own seats, that another lacks.
func outruns(chart, other seating.Chart, self seating.Peer) bool {
	return len(chart.Lost) > len(other.Lost) || slices.ContainsFunc(chart.Seats, func(p seating.Placement) bool {
		q, placed := other.Placement(p.Seat)
		behind := placed && q.Epoch <= p.Epoch && q != p || !placed && p.Open() && !other.Gone(p.Seat)
		return behind && (p.Involves(self) || q.Involves(self))
	})
}

type inquiry struct {
	Cluster string `cbor:"1,keyasint,omitempty"`
	Era     uint64 `cbor:"2,keyasint,omitempty"`
}

// standing is empty if there is no news.
type standing struct {
	Fate   fate             `cbor:"1,keyasint,omitempty"`
	Roster *backbone.Roster `cbor:"2,keyasint,omitempty"` // for a member of an earlier era
}

func (r *repo) tellStanding(_ context.Context, from transport.PeerID, q inquiry) (standing, error) {
	roster := r.roster.Load().Roster
	_, listed := roster.Find(from)
	_, gone := roster.FindFormer(from)
	switch {
	case q.Cluster != roster.Cluster || q.Era > roster.Era:
	case listed && q.Era < roster.Era:
		return standing{Roster: &roster}, nil
	case gone || q.Era < roster.Era:
		return standing{Fate: fateIn(roster, roster, from)}, nil
	}
	return standing{}, nil
}

func (r *repo) askStanding(ctx context.Context, member transport.PeerID) (standing, error) {
	roster := r.roster.Load()
	return transport.Ask[standing](ctx, r.host, member, standingCall, inquiry{Cluster: roster.Cluster, Era: roster.Era})
}

// inquire asks members whether this peer still is one, and of their era, and acts on the answers.
func (r *repo) inquire(ctx context.Context, within time.Duration, members ...transport.PeerID) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	var calls sync.WaitGroup
	for _, member := range members {
		calls.Go(func() {
			switch news, _ := r.askStanding(ctx, member); {
			case news.Roster != nil:
				_ = r.learnRoster(*news.Roster) // it is tried again, or has expelled this peer
			case news.Fate != stays && news.Fate <= stranded:
				r.mu.Lock()
				defer r.mu.Unlock()
				r.expel(news.Fate)
				cancel()
			}
		})
	}
	calls.Wait()
}

func (r *repo) informants() []transport.PeerID {
	roster := r.roster.Load()
	members := roster.ranked("")
	rest := members[len(roster.voters):]
	sample := rand.New(rand.NewPCG(uint64(roster.self.Peer), uint64(time.Now().Truncate(sampleLife).Unix())))
	sample.Shuffle(len(rest), func(i, j int) { rest[i], rest[j] = rest[j], rest[i] })
	return members[:len(roster.voters)+min(len(rest), sampledMembers)]
}

// checkStanding keeps a peer that comes back from leading, or taking up its work, if a member in
// reach knows better.
func (r *repo) checkStanding(ctx context.Context) error {
	r.inquire(ctx, catchUpTime, r.informants()...)
	r.mu.Lock()
	defer r.mu.Unlock()
	return checkMember(r.config, r.membership)
}

func (r *repo) watchStanding() {
	ticker := time.NewTicker(inquireEvery)
	defer ticker.Stop()
	for neglected := 0; ; {
		select {
		case member := <-r.backbone.Doubts():
			r.inquire(r.ctx, inquiryTime, member)
		case <-ticker.C:
			if neglected++; !r.backbone.Neglected() {
				neglected = 0
			} else if neglected%sampleEvery == 0 {
				r.inquire(r.ctx, inquiryTime, r.informants()...)
			} else {
				r.inquire(r.ctx, inquiryTime, r.roster.Load().voters...)
			}
		case <-r.expelled:
			return
		case <-r.ctx.Done():
			return
		}
	}
}

// withdraw commits a change that drops this peer. The leader's answer may never come, because it
// disconnects the peer as it commits, so the peer also asks how it stands.
func (r *repo) withdraw(ctx context.Context, change seating.Change) error {
	writing, cancel := context.WithCancel(ctx)
	defer cancel()
	r.spawn(func() {
		defer cancel()
		for !r.isExpelled() && writing.Err() == nil && r.pause(farewellPoll) {
			r.inquire(writing, catchUpTime, r.informants()...)
		}
	})
	result, err := r.backbone.Write(writing, backbone.Command{Reseat: &change})
	if err == nil {
		err = r.learnRoster(*result.Roster)
	}
	if !r.isExpelled() {
		return err
	}
	r.awaitFarewell(ctx)
	return nil
}

// awaitFarewell waits until the members in reach know that this peer has gone.
func (r *repo) awaitFarewell(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, inquiryTime)
	defer cancel()
	var calls sync.WaitGroup
	for _, m := range r.Members() {
		calls.Go(func() {
			// A member that learns of it breaks off the call under way, so one failure tells nothing.
			for failures := 0; m.ID != r.host.ID() && failures < 2; {
				news, err := r.askStanding(ctx, m.ID)
				if err != nil {
					failures++
				}
				if news.Fate != stays || !r.pause(farewellPoll/4) {
					return
				}
			}
		})
	}
	calls.Wait()
}

func (r *repo) Expelled() <-chan struct{} { return r.expelled }

func (r *repo) Expulsion() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if f := r.membership.Fate; f != stays && f != left {
		return f.explain(r.Self().Name, r.config.Dir)
	}
	return nil
}

func (r *repo) isExpelled() bool {
	select {
	case <-r.expelled:
		return true
	default:
		return false
	}
}

// expel takes the first news that this peer does not stay. It needs r.mu.
func (r *repo) expel(f fate) {
	if f == stays || r.membership.Fate != stays {
		return
	}
	r.membership.Fate = f
	if err := r.membership.save(r.config.DB); err != nil {
		r.log.Error("cannot store that this peer is no longer a member; it will hear of it again", "error", err)
	}
	close(r.expelled)
}
