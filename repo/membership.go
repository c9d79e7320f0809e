package repo

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

var (
	membershipBucket = []byte("repo.membership")
	membershipKey    = []byte("self")
)

// membership is what makes a store a member's.
type membership struct {
	Roster   backbone.Roster `cbor:"1,keyasint"`           // the newest seen
	Founding bool            `cbor:"2,keyasint,omitempty"` // the backbone may not exist yet
	Fate     fate            `cbor:"3,keyasint,omitempty"`
}

// enter returns the stored membership, or else makes one and stores it.
func enter(ctx context.Context, config cluster.Config) (m membership, joined bool, err error) {
	if m, err = loadMembership(config.DB); err != nil {
		return m, false, err
	}
	if m.Roster.Cluster != "" {
		return m, false, checkMember(config, m)
	}
	if config.Name == "" {
		host, _ := os.Hostname() // without one, the name is refused as empty
		config.Name, _, _ = strings.Cut(host, ".")
	}
	if err := checkNewcomer(config); err != nil {
		return m, false, err
	}
	self := backbone.Member{Name: config.Name, ID: config.Host.ID(), Addrs: config.Host.Addrs()}
	if config.Bootstrap {
		self.Role = backbone.Voter
		m = membership{Founding: true, Roster: backbone.Roster{Cluster: rand.Text()}.Admit(self)}
	} else if m.Roster, err = join(ctx, config.Host, config.Ticket, self); err != nil {
		return m, false, err
	} else if _, listed := m.Roster.Find(self.ID); !listed {
		return m, false, api.Errorf(api.CodeUnavailable, "the cluster answered with a roster that lacks this peer; run one version of Osiris on all peers")
	}
	return m, !m.Founding, m.save(config.DB)
}

func checkMember(config cluster.Config, m membership) error {
	self, ok := m.Roster.Find(config.Host.ID())
	switch {
	case m.Fate != stays:
		return m.Fate.explain(self.Name, config.Dir)
	case !ok:
		return api.Errorf(api.CodeInvalid, "the key in %s is not on the roster kept there; join again with an empty data folder", config.Dir)
	case config.Name != "" && config.Name != self.Name:
		return api.Errorf(api.CodeInvalid,
			"%s belongs to the peer %q, not %q; leave out --name, or choose another folder with --data", config.Dir, self.Name, config.Name)
	}
	return nil
}

func checkNewcomer(config cluster.Config) error {
	switch {
	case !config.Bootstrap && config.Ticket == "":
		return api.Errorf(api.CodeInvalid,
			"this peer is in no cluster yet; found one with --bootstrap, or use --join with a ticket from `osiris invite`")
	case config.Bootstrap && config.Ticket != "":
		return api.Errorf(api.CodeInvalid, "--bootstrap founds a new cluster and --join enters an existing one; give only one of them")
	case config.Bootstrap && !config.Backbone:
		return api.Errorf(api.CodeInvalid, "a cluster's first peer is its backbone; leave out --backbone=false with --bootstrap")
	case backbone.HasLog(config.Dir):
		return api.Errorf(api.CodeInvalid, "%s holds the backbone log of a peer whose store is gone; choose an empty folder with --data", config.Dir)
	}
	if refusal := backbone.CheckName(config.Name); refusal != nil {
		return refusal
	}
	return nil
}

func (r *repo) found(ctx context.Context, intended backbone.Roster) error {
	roster, err := r.backbone.Found(ctx, intended.Cluster, intended.Members[0])
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.adopt(roster); err != nil {
		return err
	}
	r.membership.Founding = false
	return r.membership.save(r.config.DB)
}

func loadMembership(db *bbolt.DB) (m membership, err error) {
	err = datadir.Load(db, "the roster", func(tx *bbolt.Tx) error {
		if b := tx.Bucket(membershipBucket); b != nil {
			return wire.Decode(b.Get(membershipKey), &m)
		}
		return nil
	})
	return m, err
}

func (m membership) save(db *bbolt.DB) error {
	err := db.Update(func(tx *bbolt.Tx) error {
		b, err := tx.CreateBucketIfNotExists(membershipBucket)
		if err != nil {
			return err
		}
		return b.Put(membershipKey, wire.Encode(m))
	})
	if err != nil {
		return fmt.Errorf("store the roster: %w", err)
	}
	return nil
}
