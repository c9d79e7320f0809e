package node

import (
	"context"
	"fmt"
	"slices"

	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// A caveat is a reason why a sound process may not work in this cluster as it is.
type caveat struct {
	process       string
	about         mention
	summary, text string
}

// A mention is the keyword of an attribute or a block, with the name that follows it if one does.
type mention struct{ keyword, name string }

func (p *peer) caveats(ctx context.Context, plans []*plan.Process) []caveat {
	return slices.Concat(p.unprovided(ctx, plans), p.undeployed(ctx, plans), p.unprotected(plans), p.unknownProcessRoles(plans))
}

// unprovided warns of the services that the cluster lacks. A list that cannot be had gives no warnings.
func (p *peer) unprovided(ctx context.Context, plans []*plan.Process) (caveats []caveat) {
	if len(plans) == 0 {
		return nil
	}
	listing, err := p.repo.Services(ctx)
	if err != nil || listing.Partial {
		return nil
	}
	provided := map[string]bool{}
	for _, s := range listing.Services {
		provided[s.Name] = true
	}
	for _, caller := range plans {
		for _, name := range caller.Services() {
			if !provided[name] {
				caveats = append(caveats, caveat{caller.Name, mention{"service", name}, "No provider",
					fmt.Sprintf("%s calls the service %q, which has no provider yet; register it on a peer", caller.Name, name)})
			}
		}
	}
	return caveats
}

// undeployed is unprovided for the children that are not among the plans themselves.
func (p *peer) undeployed(ctx context.Context, plans []*plan.Process) (caveats []caveat) {
	known := map[string]bool{}
	for _, process := range plans {
		known[process.Name] = true
	}
	for _, caller := range plans {
		for _, name := range caller.Children() {
			if !known[name] {
				caveats = append(caveats, caveat{caller.Name, mention{"process", name}, "Not deployed",
					fmt.Sprintf("%s calls the process %q, which is not deployed", caller.Name, name)})
			}
		}
	}
	if len(caveats) == 0 {
		return nil
	}
	listing, err := p.repo.Processes(ctx)
	if err != nil || listing.Partial {
		return nil
	}
	for _, process := range listing.Processes {
		known[process.Name] = true
	}
	return slices.DeleteFunc(caveats, func(c caveat) bool { return known[c.about.name] })
}

// unprotected warns of the processes whose failover would not hold.
func (p *peer) unprotected(plans []*plan.Process) (caveats []caveat) {
	members, failover := len(p.repo.Chart().Staying()), map[string]bool{}
	for _, process := range plans {
		failover[process.Name] = process.Failover
	}
	for _, process := range plans {
		if process.Failover && members < seating.FailoverPeers {
			caveats = append(caveats, caveat{process.Name, mention{"failover", ""}, "Too few peers for failover",
				fmt.Sprintf("%s has failover, which takes %d peers, and the cluster has %d; "+
					"until more join, its instances can be lost with a peer", process.Name, seating.FailoverPeers, members)})
		}
		for b := range process.Body.All {
			if b.Kind == plan.Step && !process.Failover && failover[b.Process] {
				caveats = append(caveats, caveat{process.Name, mention{"step", b.Name}, "Child without failover",
					fmt.Sprintf("%s has no failover, so neither has its child %s in the step %q; "+
						"set failover = true on %[1]s", process.Name, b.Process, b.Name)})
			}
		}
	}
	return caveats
}
