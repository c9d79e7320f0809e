package backbone

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
)

// firingTime is how long a peer that is up may take over each part of a firing: noticing the
// occurrence, claiming it, and asking for the schedule's name.
const firingTime = 10 * time.Second

// Schedule is where the schedule of a deployed process stands. Only the leader works out when its
// occurrences are: peers' zone databases may differ, and their states must not.
type Schedule struct {
	Rule   plan.Schedule `cbor:"1,keyasint"`           // without the input
	Since  time.Time     `cbor:"2,keyasint"`           // the cron and the zone have held from then on
	Last   time.Time     `cbor:"3,keyasint"`           // occurrences up to then are dealt with
	Latest string        `cbor:"4,keyasint,omitempty"` // the instance last granted, unless overlap was allowed
}

// reschedule takes the rule of a process's new version, or nil if it has none or is undeployed.
func (s *state) reschedule(process string, rule *plan.Schedule, now time.Time) {
	current := s.Schedules[process]
	if rule == nil {
		delete(s.Starting, current.Latest)
		delete(s.Schedules, process)
		return
	}
	if rule.Cron != current.Rule.Cron || rule.Timezone != current.Rule.Timezone {
		current.Since, current.Last = now.Truncate(time.Millisecond), now
	}
	current.Rule = *rule
	current.Rule.Input = nil
	s.Schedules[process] = current
}

// fire moves a schedule on to a claim's occurrence, and reports whether that is to have an instance.
func (s *state) fire(c cluster.Claim, now time.Time) bool {
	current, scheduled := s.Schedules[c.Process]
	at := time.Unix(0, c.Occurrence).UTC()
	if !scheduled || !at.After(current.Last) || now.Sub(at)-firingTime > current.Rule.CatchUp {
		return false
	}
	_, keyTaken := s.Claims[claimKey(c)] // by a start by hand, which stands in for the firing
	granted := !keyTaken && (current.Rule.Overlap != plan.OverlapSkip || !s.busy(c.Process, now))
	if granted && current.Rule.Overlap != plan.OverlapAllow {
		delete(s.Starting, current.Latest)
		current.Latest, s.Starting[c.Instance] = c.Instance, now
	}
	current.Last = at
	s.Schedules[c.Process] = current
	return granted
}

// busy reports whether a firing of the process has the schedule's name, waits for it, or is about to
// ask for it. One whose home died before asking is not waited for: if it comes back, it queues.
func (s *state) busy(process string, now time.Time) bool {
	granted, starting := s.Starting[s.Schedules[process].Latest]
	return starting && now.Sub(granted) < firingTime || s.Locks.InUse(plan.ScheduleName(process))
}

// heardFrom leaves it to the table of names to know of the firings that made these requests.
func (s *state) heardFrom(requests []locks.Request) {
	for _, r := range requests {
		delete(s.Starting, r.Owner)
	}
}
