package node

import (
	"context"
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/locks"
)

func (p *peer) Locks(ctx context.Context, prefix string) (api.Locks, error) {
	listing, err := p.repo.Arbiter().Locks(ctx, prefix)
	shown := api.Locks{MoreLocks: listing.More}
	for _, listed := range listing.Locks {
		shown.Locks = append(shown.Locks, presentLock(listed))
	}
	return shown, err
}

func presentLock(listed locks.Listed) api.Lock {
	lock := listed.Lock
	shown := api.Lock{
		Name: lock.Name, Mode: mode(lock.Written), Holders: append([]string{}, lock.Holders...), Waiters: []api.Waiter{},
		MoreHolders: listed.MoreHolders, MoreWaiters: listed.MoreWaiters,
	}
	if len(lock.Holders) == 0 {
		shown.Mode = api.ModeFree
	}
	for _, waiter := range lock.Waiters {
		shown.Waiters = append(shown.Waiters, api.Waiter{Instance: waiter.Owner, Mode: mode(waiter.Write)})
	}
	return shown
}

func mode(write bool) string {
	if write {
		return api.ModeWrite
	}
	return api.ModeRead
}

// addNames fills in the names that an instance holds, and returns what is in the way of its requests,
// by ticket. It asks the backbone only if the home says that the instance has turned to it.
func (p *peer) addNames(ctx context.Context, instance *api.Instance, home trace) map[uint64]locks.Listed {
	if home.Owner == "" {
		return nil
	}
	var tickets []uint64
	for _, holding := range home.Holdings {
		if holding.Ticket != 0 {
			tickets = append(tickets, holding.Ticket)
		}
	}
	standing, err := p.repo.Arbiter().Standing(ctx, home.Owner, tickets)
	instance.MoreHolds, instance.Partial = standing.MoreHolds, err != nil
	for _, hold := range standing.Holds {
		instance.Holds = append(instance.Holds, api.Hold{Name: hold.Name, Mode: mode(hold.Write)})
	}
	return standing.Obstacles
}

// ownerOfNames returns the id under which the backbone knows an instance, or "" if this is not its
// home or none of its family has asked for a name.
func ownerOfNames(store kv.Reader, id string) string {
	if instance := engine.Lookup(store, id); instance != nil && engine.HasNames(store, instance.Owner()) {
		return instance.Owner()
	}
	return ""
}

// noteStall adds to the waits for names that this home cannot reach the backbone, if that is so.
func (s *hosted) noteStall(holdings []engine.Holding) {
	for i, holding := range holdings {
		if holding.Ticket != 0 && s.courier.Stalled() {
			holdings[i].Reason += "; the backbone, which grants names, does not answer"
		}
	}
}

// behind adds to a wait for names who holds the one that is not free, and who is ahead.
func behind(wait api.Waiting, obstacle locks.Listed) api.Waiting {
	lock := presentLock(obstacle)
	wait.Lock = &lock
	switch lock.Mode {
	case api.ModeFree:
		wait.Reason += fmt.Sprintf("; nobody else holds %q", lock.Name)
	default:
		wait.Reason += fmt.Sprintf("; %q is held to %s by %s", lock.Name, lock.Mode, some(lock.Holders, lock.MoreHolders))
	}
	var ahead []string
	for _, waiter := range lock.Waiters {
		ahead = append(ahead, waiter.Instance)
	}
	if len(ahead) > 0 {
		wait.Reason += "; ahead in its queue: " + some(ahead, lock.MoreWaiters)
	}
	return wait
}

func some(ids []string, more int) string {
	if more == 0 {
		return strings.Join(ids, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(ids, ", "), more)
}
