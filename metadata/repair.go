package metadata

import (
	"context"
	"time"

	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/transport"
)

func (r *replica) Repair() {
	select {
	case r.repairNow <- struct{}{}:
	default:
	}
}

func (d driver) RepairSoon() {
	if d.refusalRepairs.Allow() {
		d.Repair()
	}
}

func (d driver) Due() bool { return len(d.repairNow) > 0 }

func (d driver) Try(peer transport.PeerID) bool {
	ctx, cancel := context.WithTimeout(d.ctx, core.HeadStart)
	defer cancel()
	return d.partner(peer).reconciler.Run(ctx) == nil
}

func (r *replica) repairForever() {
	var pace core.Pace
	for {
		r.core.RepairRound(driver{r})
		select {
		case <-r.ctx.Done():
			return
		case <-r.repairNow:
			pace = core.Pace{}
		case <-time.After(r.core.Pause(&pace, r.tuning.repairInterval)):
		}
	}
}
