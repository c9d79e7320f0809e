package repo

import (
	"context"
	"time"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/planstore"
)

// PlansBucket is the one part of the metadata plane's store that a backup keeps. The rest is signed
// by the peers of the old cluster, and is made anew from the Heritage.
const PlansBucket = planstore.Bucket

func (r *repo) Capture(ctx context.Context, freeze func() error) (cluster.Heritage, error) {
	h := cluster.Heritage{Self: r.Self().Peer}
	roster, state, err := r.backbone.CaptureAlone(ctx, freeze)
	if h.Chart, h.State = roster.Chart, state; state != nil || err != nil {
		return h, err
	}
	h.State, h.Partial = r.backbone.Catalog(ctx, r.remnants, r.keyring.Directory())
	r.mu.Lock()
	defer r.mu.Unlock()
	if h.Chart = r.membership.Roster.Chart; h.Alone() {
		return h, api.Errorf(api.CodeUnavailable, "the cluster's members have just changed; try again")
	}
	return h, freeze()
}

// CaptureStopped is Capture for a peer that does not run, whose store is open to read.
func CaptureStopped(dir string, db *bbolt.DB, id transport.PeerID) (cluster.Heritage, error) {
	member, err := loadMembership(db)
	if err != nil {
		return cluster.Heritage{}, err
	}
	salvage, err := backbone.NewSalvage(dir, id, member.Roster)
	if err != nil {
		return cluster.Heritage{}, err
	}
	roster := salvage.Roster()
	self, listed := roster.Find(id)
	if !listed || self.Role == backbone.Outside || salvage.LogIndex == 0 || salvage.Interrupted {
		return cluster.Heritage{}, api.Errorf(api.CodeInvalid,
			"the peer in %s is stopped and is no voter, so its folder lacks the cluster's definitions; start it with `osiris up`, and back it up then", dir)
	}
	h := cluster.Heritage{Self: self.Peer(), Chart: roster.Chart, State: salvage.Heritage()}
	h.Partial = !h.Alone()
	return h, nil
}

// Restore makes a store the only member of a new cluster, given a Heritage whose chart has no other.
// It returns the names of the processes that are deployed.
func Restore(dir string, db *bbolt.DB, id transport.PeerID, h cluster.Heritage) ([]string, error) {
	roster, deployed, err := backbone.Inherit(dir, h, id, time.Now().UTC())
	if err != nil {
		return nil, err
	}
	return deployed, membership{Roster: roster}.save(db)
}

// StoredExpulsion says why the stopped peer in a folder is no longer a member, if it knows that it is not.
func StoredExpulsion(dir string) (reason string, err error) {
	err = datadir.Read(dir, func(db *bbolt.DB) error {
		member, err := loadMembership(db)
		reason = map[fate]string{
			left: "it has left its cluster", removed: "it was removed from its cluster", stranded: "the backbone was recovered without it",
		}[member.Fate]
		return err
	})
	return reason, err
}
