package node

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/seating"
)

const (
	shortestAbsence = time.Second
	// longestAbsence bounds how long a slip of the keyboard can keep failover from working.
	longestAbsence = 30 * 24 * time.Hour
)

func (p *peer) Away(ctx context.Context, name string, length time.Duration) (api.Absence, error) {
	if length < shortestAbsence || length > longestAbsence {
		return api.Absence{}, api.Errorf(api.CodeInvalid,
			"an absence lasts from 1s to 30d; it can be prolonged, and a peer that goes for good uses `osiris peer leave`")
	}
	member, err := p.absentee(ctx, name)
	if err != nil {
		return api.Absence{}, err
	}
	if member.Leaving {
		return api.Absence{}, api.Errorf(api.CodeConflict, "the peer %s is leaving; keep it running until it has left", member.Name)
	}
	warnings := p.absenceWarnings(ctx, member.Name)
	until := time.Now().Add(length).UnixNano()
	err = p.repo.Reseat(ctx, seating.Change{Away: &seating.Absence{Peer: member.Peer, Until: until}})
	return api.Absence{Peer: member.Name, Until: presentTime(until), Changed: true, Warnings: warnings}, err
}

func (p *peer) Back(ctx context.Context, name string) (api.Absence, error) {
	member, err := p.absentee(ctx, name)
	if err != nil {
		return api.Absence{}, err
	}
	absence := api.Absence{Peer: member.Name, Changed: member.Away(time.Now())}
	return absence, p.repo.Reseat(ctx, seating.Change{Away: &seating.Absence{Peer: member.Peer}})
}

func (p *peer) absentee(ctx context.Context, name string) (seating.Member, error) {
	_ = p.repo.Consult(ctx) // the change that follows rides out an election, or says what is wrong
	return named(p.repo.Chart(), cmp.Or(name, p.repo.Self().Name))
}

func (p *peer) absenceWarnings(ctx context.Context, name string) (warnings []string) {
	if services, _ := p.providedOnlyBy(ctx, name); len(services) > 0 {
		warnings = append(warnings, fmt.Sprintf("only %s provides %s; those calls wait until it is back, or until their steps give up",
			name, strings.Join(services, ", ")))
	}
	roster, _ := p.repo.Peers(ctx) // without it there is no warning
	voters, remaining, votes := 0, 0, false
	for _, m := range roster.Peers {
		if !m.Backbone {
			continue
		}
		if voters++; m.Name == name {
			votes = true
		} else if m.Status == "up" {
			remaining++
		}
	}
	if votes && 2*remaining <= voters && len(roster.Peers) > 1 {
		warnings = append(warnings, fmt.Sprintf("while %s is off, the backbone may lack a majority; deploys, start keys, names and takeovers then wait", name))
	}
	return warnings
}
