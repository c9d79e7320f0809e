package doctor

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
)

// Clocks further apart than these shift time-outs and schedules noticeably, and badly.
const (
	noticeableSkew = 2 * time.Second
	harmfulSkew    = time.Minute
)

func (e Evidence) peers(x *exam) string {
	up, away := 0, []string{}
	for _, p := range e.Peers {
		_, answered := e.Checkups[p.Name]
		switch {
		case e.away(p.Name):
			away = append(away, p.Name)
			continue
		case !e.alive(p.Name):
			x.find(api.Problem, "peer_down", remedy{
				"Start it again with `osiris up` on its machine, or mend the network. If it is gone for good:", "osiris peer remove " + p.Name,
			}, "%s is down, frozen or cut off: no peer reaches it at %s.", p.Name, list(p.Addresses))
			continue
		case !answered:
			x.find(api.Problem, "peer_silent", remedy{
				"Look for a firewall between the two, or an overloaded machine. On " + p.Name + ":", "osiris doctor",
			}, "%s runs, but gave this peer no answer, so it was not examined.", p.Name)
		}
		if up++; e.member(p.Name).Leaving {
			x.find(api.Warning, "peer_leaving", remedy{"Keep it running until it is no longer listed by:", "osiris peers"},
				"%s is leaving, and has not handed over all its work yet.", p.Name)
		}
	}
	summary := fmt.Sprintf("%d of %d up", up, len(e.Peers))
	if len(away) > 0 {
		summary += "; away as planned: " + list(away)
	}
	return summary
}

func (e Evidence) network(x *exam) string {
	routes, broken := 0, 0
	for _, p := range e.Peers {
		if e.away(p.Name) || !e.alive(p.Name) {
			continue
		}
		dialers := slices.DeleteFunc(e.failedDialers(p.Name), func(name string) bool { return name == p.Name || e.away(name) })
		for dialer := range e.answered {
			if dialer != p.Name && !e.away(dialer) {
				routes++
			}
		}
		broken += len(dialers)
		mend := remedy{
			"Open that port in any firewall between them. If the address is wrong, restart " + p.Name + " with its usual flags and:",
			"osiris up --advertise HOST:PORT",
		}
		var oneWay, cutOff []string
		for _, dialer := range dialers {
			if e.Checkups[p.Name].Undialed[dialer] == "" {
				oneWay = append(oneWay, dialer)
			} else {
				cutOff = append(cutOff, dialer)
			}
		}
		if len(cutOff) > 0 {
			x.find(api.Problem, "no_route", mend, "%s cannot dial %s at %s (%s), nor be dialed by it, so no work passes between them.",
				list(cutOff), p.Name, list(p.Addresses), e.Checkups[cutOff[0]].Undialed[p.Name])
		}
		if len(oneWay) > 0 {
			x.find(api.Warning, "one_way", mend, "%s cannot dial %s at %s (%s). Work reaches %[2]s only over connections that it has opened.",
				list(oneWay), p.Name, list(p.Addresses), e.Checkups[oneWay[0]].Undialed[p.Name])
		}
	}
	if routes == 0 {
		return "no other peer to dial"
	}
	return fmt.Sprintf("%d of %d dials between peers got through", routes-broken, routes)
}

func (e Evidence) backbone(x *exam) string {
	var voters, absent []string
	leader, alive := "", 0
	for _, p := range e.Peers {
		if e.alive(p.Name) {
			alive++
		}
		if p.Leader {
			leader = p.Name
		}
		if p.Backbone {
			if voters = append(voters, p.Name); !e.alive(p.Name) {
				absent = append(absent, p.Name)
			}
		}
	}
	up, quorum := len(voters)-len(absent), len(voters)/2+1
	const halted = "Deploys, joins, start keys, names, schedules and takeovers wait."
	switch {
	case up < quorum:
		x.find(api.Problem, "no_quorum", remedy{
			"Start " + list(absent) + " again. Only if that can never be, stop a surviving peer and run on its folder:", "osiris recover",
		}, "The backbone has no quorum: it needs %d of its %s, and has %d. %s", quorum, Count(len(voters), "voter"), up, halted)
	case leader == "":
		x.find(api.Problem, "no_leader", remedy{
			"An election takes seconds. If this lasts, mend the network or the disks of the voters. Ask again with:", "osiris doctor",
		}, "Enough voters are up, but no leader answers. %s", halted)
	case len(voters) < seating.FailoverPeers && alive >= seating.FailoverPeers:
		x.find(api.Warning, "few_voters", remedy{
			"Three peers must be up and willing to vote. Restart those that have --backbone=false with their other flags and:", "osiris up --backbone=true",
		}, "Of %d peers only %s can vote, so the backbone does not survive the loss of one.", len(e.Peers), list(voters))
	}
	summary := fmt.Sprintf("%d of %s up", up, Count(len(voters), "voter"))
	if leader != "" && up >= quorum {
		summary += "; " + leader + " leads"
	}
	return summary
}

// clocks takes the median for the right time, so that one bad clock is blamed even if it is the asker's.
func (e Evidence) clocks(x *exam) string {
	all := slices.SortedFunc(maps.Values(e.Checkups), func(a, b Checkup) int { return cmp.Compare(a.Offset, b.Offset) })
	if len(all) < 2 {
		return "no other peer to compare with"
	}
	median := all[len(all)/2]
	if below := all[(len(all)-1)/2]; below.Offset.Abs() < median.Offset.Abs() {
		median = below
	}
	for name, c := range e.answered {
		skew, severity, way := c.Offset-median.Offset, api.Warning, "ahead of"
		certain := skew.Abs() - c.Slack - median.Slack
		if certain < noticeableSkew {
			continue
		}
		if certain >= harmfulSkew {
			severity = api.Problem
		}
		if skew < 0 {
			way = "behind"
		}
		x.find(severity, "clock_skew", remedy{"Have every machine set its clock from the network; with systemd:", "timedatectl set-ntp true"},
			"The clock of %s is %s %s the others, so time-outs, sleeps and schedules come early or late.", name, skew.Abs().Round(time.Second/10), way)
	}
	return fmt.Sprintf("at most %s apart", max(time.Millisecond, (all[len(all)-1].Offset-all[0].Offset).Round(time.Millisecond)))
}

func (e Evidence) versions(x *exam) string {
	runners := map[string][]string{}
	for name, c := range e.answered {
		runners[c.Version] = append(runners[c.Version], name)
	}
	versions := slices.Sorted(maps.Keys(runners))
	if len(versions) > 1 {
		var parts []string
		for _, version := range versions {
			parts = append(parts, version+" on "+list(runners[version]))
		}
		x.find(api.Warning, "mixed_versions", remedy{"Install one version everywhere, and restart the peers one at a time. To see which is installed:", "osiris version"},
			"The peers run different versions: %s.", strings.Join(parts, "; "))
	}
	return list(versions)
}

func (e Evidence) failover(x *exam) string {
	var processes []string
	for _, p := range e.Processes.Processes {
		if p.Failover {
			processes = append(processes, p.Name)
		}
	}
	staying := len(e.Chart.Staying())
	if len(processes) > 0 && staying < seating.FailoverPeers {
		x.find(api.Warning, "few_peers", remedy{"Have more peers join, with a ticket from:", "osiris invite"},
			"Failover takes %d peers, and the cluster has %d, so instances of %s can be lost with a peer.", seating.FailoverPeers, staying, list(processes))
	}
	open, copied := 0, 0
	for _, p := range e.Chart.Seats {
		if !p.Seat.Mirrored() || !p.Open() {
			continue
		}
		open++
		primary, _ := e.Chart.Member(p.Primary)
		standby, _ := e.Chart.Member(p.Standby)
		switch {
		case primary.Away(e.Now):
			copied++
		case !e.alive(primary.Name) || primary.Peer == 0:
			x.find(api.Problem, "dead_primary", remedy{
				"A takeover needs seconds, the standby and a quorum. Bring back the peers that are listed as down by:", "osiris peers",
			}, "The failover instances begun on %s (seat %d) stand still: their host is down, and nobody has taken over.", p.OriginName, p.Seat)
		case standby.Peer != 0 && e.alive(standby.Name):
			copied++
		case staying > 1:
			x.find(api.Warning, "no_standby", remedy{
				"One is chosen once another peer and a quorum are up. Bring back the peers that are listed as down by:", "osiris peers",
			}, "The failover instances on %s (seat %d) have no copy on another peer that is up.", primary.Name, p.Seat)
		}
	}
	switch {
	case open > 0:
		return fmt.Sprintf("%d of %s with a standby", copied, Count(open, "mirrored seat"))
	case len(processes) > 0:
		return "no instance has needed it yet"
	}
	return "no process asks for it"
}
