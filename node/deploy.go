package node

import (
	"context"
	"strings"
	"time"

	"github.com/hashicorp/hcl/v2"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/process"
)

func (p *peer) Peers(ctx context.Context) (api.Peers, error) { return p.repo.Peers(ctx) }

func (p *peer) Invite(ctx context.Context, ttl time.Duration) (api.Ticket, error) {
	return p.repo.Invite(ctx, ttl)
}

func (p *peer) Replica(context.Context) (api.Replica, error) { return p.repo.Replica(), nil }

func (p *peer) Services(ctx context.Context) (api.Services, error) { return p.repo.Services(ctx) }

func (p *peer) Processes(ctx context.Context) (api.Processes, error) { return p.repo.Processes(ctx) }

func (p *peer) Undeploy(ctx context.Context, name string) error { return p.repo.Undeploy(ctx, name) }

func (p *peer) Deploy(ctx context.Context, files []api.File) (api.Deployment, error) {
	if err := p.admit(); err != nil {
		return api.Deployment{}, err
	}
	plans, warnings, err := compile(files)
	if err != nil {
		return api.Deployment{}, err
	}
	if len(plans) == 0 {
		return api.Deployment{}, api.Errorf(api.CodeInvalid, "there is no process block to deploy; services, triggers, sources and views go to `osiris register`")
	}
	deployed, err := p.repo.Deploy(ctx, plans)
	if err != nil {
		return api.Deployment{}, err
	}
	for _, c := range p.caveats(ctx, plans) {
		warnings = append(warnings, c.text)
	}
	return api.Deployment{Processes: deployed, Warnings: warnings}, nil
}

func compile(files []api.File) (plans []*plan.Process, warnings []string, err error) {
	parsed, err := parse(files)
	if err != nil {
		return nil, nil, err
	}
	plans, diagnostics := process.Compile(parsed)
	if err := source.AsError(diagnostics, parsed); err != nil {
		return nil, nil, invalid(err)
	}
	for _, warning := range diagnostics {
		text := strings.TrimSpace(source.Render(hcl.Diagnostics{warning}, parsed))
		warnings = append(warnings, strings.TrimPrefix(text, "Warning: "))
	}
	return plans, warnings, nil
}
