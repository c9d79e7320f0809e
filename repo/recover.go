package repo

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/metadata"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/catalog"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

const remainsCall = "remains"

// remains is what a survivor holds of the backbone's state.
type remains struct {
	Roster    backbone.Roster    `cbor:"1,keyasint"`
	LogIndex  uint64             `cbor:"2,keyasint,omitempty"`
	Leads     bool               `cbor:"3,keyasint,omitempty"`
	Remnants  []backbone.Remnant `cbor:"4,keyasint,omitempty"`
	Directory access.Directory   `cbor:"31,keyasint,omitzero"`
}

// Recover makes a stopped peer the only voter of a backbone that has lost its quorum for good. It
// asks the members in reach for what they hold, and goes ahead only if approve returns nil.
func Recover(ctx context.Context, config cluster.Config, approve func(cluster.Recovery) error) error {
	member, err := loadMembership(config.DB)
	if err != nil {
		return err
	}
	if member.Roster.Cluster == "" {
		return api.Errorf(api.CodeInvalid, "the peer in %s never joined a cluster; run this on a member's folder", config.Dir)
	}
	if err := checkMember(config, member); err != nil {
		return err
	}
	r := &repo{config: config, host: config.Host, log: hclog.NewNullLogger()}
	survivors, err := r.gather(ctx, member.Roster)
	if err != nil {
		return err
	}
	salvage, err := backbone.NewSalvage(config.Dir, r.host.ID(), r.roster.Load().Roster)
	if err != nil {
		return err
	}
	for _, held := range survivors {
		salvage.AddDirectory(held.Directory)
		for _, remnant := range held.Remnants {
			salvage.Add(remnant)
		}
	}
	intent, err := r.planRecovery(salvage, survivors)
	if err != nil {
		return err
	}
	if err := approve(intent); err != nil {
		return err
	}
	roster, err := salvage.Install(r.host.ID(), time.Now().UTC())
	if err != nil {
		return err
	}
	return membership{Roster: roster}.save(config.DB)
}

// gather returns the remains of this peer and of all in reach, and leaves their newest roster in r.roster.
func (r *repo) gather(ctx context.Context, newest backbone.Roster) (_ map[transport.PeerID]remains, err error) {
	r.host.SetRoster(newRoster(newest, r.host.ID(), nil).contacts())
	r.replica, err = metadata.Open(record.Config{
		DB: r.config.DB, Host: r.host, Logger: r.log, Durable: schema.Durable,
		MayWrite: func(record.Record) bool { return false }, Sources: func() []transport.PeerID { return nil }, Changed: func(string) {},
	})
	if err != nil {
		return nil, err
	}
	r.loadDirectory()
	survivors := map[transport.PeerID]remains{r.host.ID(): {Remnants: r.remnants(), Directory: r.keyring.Directory()}}
	addrs := r.publishedAddresses()
	if err := r.replica.Close(); err != nil {
		return nil, err
	}
	var mu sync.Mutex
	asked := map[transport.PeerID]bool{r.host.ID(): true}
	for before := 0; before < len(asked) && err == nil; { // a newer roster may list more members
		before = len(asked)
		roster := newRoster(newest, r.host.ID(), addrs)
		r.roster.Store(roster)
		r.host.SetRoster(roster.contacts())
		var calls sync.WaitGroup
		for _, m := range roster.members {
			if asked[m.ID] {
				continue
			}
			asked[m.ID] = true
			calls.Go(func() {
				held, refusal := r.askRemains(ctx, m.ID)
				mu.Lock()
				defer mu.Unlock()
				if refusal != nil {
					err = refusal
				} else if held != nil {
					if survivors[m.ID] = *held; held.Roster.Index > newest.Index {
						newest = held.Roster
					}
				}
			})
		}
		calls.Wait()
	}
	return survivors, errors.Join(err, ctx.Err())
}

// askRemains returns nil for a member that is out of reach.
func (r *repo) askRemains(ctx context.Context, member transport.PeerID) (*remains, error) {
	held, err := transport.Ask[*remains](ctx, r.host, member, remainsCall, struct{}{})
	if errors.Is(err, transport.ErrRefused) {
		if news, _ := r.askStanding(ctx, member); news.Fate != stays {
			return nil, news.Fate.explain(r.Self().Name, r.config.Dir)
		}
	}
	if errors.Is(err, transport.ErrUnreachable) {
		return nil, nil
	}
	return held, err
}

func (r *repo) giveRemains(context.Context, transport.PeerID, struct{}) (remains, error) {
	return remains{
		Roster: r.roster.Load().Roster, LogIndex: r.backbone.LogIndex(), Leads: r.backbone.Leads(), Remnants: r.remnants(),
		Directory: r.keyring.Directory(),
	}, nil
}

func (r *repo) remnants() (remnants []backbone.Remnant) {
	for _, d := range catalog.Documents(r.replica) {
		remnants = append(remnants, backbone.Remnant{Document: &d})
	}
	for _, topic := range r.replica.Topics() {
		kind, name := schema.SplitTopic(topic)
		if kind != schema.ProcessTopics && kind != schema.FragmentTopics {
			continue
		}
		for _, rec := range r.replica.List(topic) {
			d, p, err := schema.DecodeDeployment(rec.Value)
			if err != nil {
				continue
			}
			remnant := backbone.Remnant{Process: backbone.Process{
				Name: p.Name, Number: d.Number, Hash: p.Hash, Deployed: d.Deployed, By: d.By, Index: rec.Version, Services: []string{name},
			}}
			if kind == schema.ProcessTopics {
				remnant.Process.Services, remnant.Definition = p.Services(), backbone.Definition{Plan: d.Plan, Schedule: p.Schedule}
			}
			remnants = append(remnants, remnant)
		}
	}
	return remnants
}

// planRecovery refuses one that is not needed, or that would save more on another peer.
func (r *repo) planRecovery(salvage *backbone.Salvage, survivors map[transport.PeerID]remains) (cluster.Recovery, error) {
	roster := salvage.Roster()
	self, listed := roster.Find(r.host.ID())
	if !listed {
		return cluster.Recovery{}, fateIn(roster, roster, r.host.ID()).explain(r.Self().Name, r.config.Dir)
	}
	intent := cluster.Recovery{Peer: self.Name, HasLog: salvage.LogIndex > 0}
	intent.Processes, intent.LostProcesses = salvage.Processes()
	var present []string
	furthest, longest := self, salvage.LogIndex
	for _, m := range roster.Members {
		held, survives := survivors[m.ID]
		switch {
		case held.Leads:
			return intent, api.Errorf(api.CodeConflict, "the backbone works, and %s leads it; start this peer with `osiris up`", m.Name)
		case !survives:
			intent.Silent = append(intent.Silent, m.Name)
		case m.ID != self.ID:
			intent.Survivors = append(intent.Survivors, m.Name)
		}
		if m.Role == backbone.Voter {
			intent.Voters = append(intent.Voters, m.Name)
			if held.LogIndex > 0 || m.ID == self.ID && intent.HasLog {
				present = append(present, m.Name)
			}
		}
		if m.Role != backbone.Outside && held.LogIndex > longest {
			furthest, longest = m, held.LogIndex
		}
	}
	switch {
	case salvage.Interrupted:
	case 2*len(present) > len(intent.Voters):
		return intent, api.Errorf(api.CodeConflict,
			"the quorum is not lost, since most of the voters are there (%s); start this peer with `osiris up`", strings.Join(present, ", "))
	case furthest.ID != self.ID:
		return intent, api.Errorf(api.CodeConflict,
			"%s holds more of the backbone's log than this peer; start this one again, stop %[1]s, and run `osiris recover` there", furthest.Name)
	}
	for _, names := range [][]string{intent.Voters, intent.Survivors, intent.Silent} {
		slices.Sort(names)
	}
	return intent, nil
}
