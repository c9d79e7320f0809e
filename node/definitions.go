package node

import (
	"context"
	"errors"
	"slices"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/graph"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/source"
)

func (p *peer) Versions(ctx context.Context, process string) (api.Versions, error) {
	return p.repo.Versions(ctx, process)
}

func (p *peer) Definition(ctx context.Context, process string, version int) (api.Definition, error) {
	history, err := p.repo.Versions(ctx, process)
	if err != nil {
		return api.Definition{}, err
	}
	i := slices.IndexFunc(history.Versions, func(v api.Version) bool { return v.Version == version })
	switch {
	case i < 0 && history.Partial:
		return api.Definition{}, api.Errorf(api.CodeUnavailable,
			"this peer holds only version %d of %q, and the backbone does not answer; `osiris peers` shows who is down", history.Current, process)
	case i < 0:
		return api.Definition{}, api.Errorf(api.CodeNotFound, "the process %q has no version %d; `osiris processes %[1]s` lists its versions", process, version)
	}
	whole, err := p.repo.Borrow(ctx, history.Versions[i].Hash, 0)
	if whole == nil {
		return api.Definition{}, orGone(err, process)
	}
	d := defineAlone(whole)
	d.Version, d.Deployed = version, history.Versions[i].Deployed
	return d, nil
}

func (p *peer) DefinitionOf(ctx context.Context, id string) (api.Definition, error) {
	request := homeRequest{ID: id}
	instance, err := askHome[*engine.Instance](ctx, p, queryGet, &request)
	switch {
	case errors.Is(err, errHomeLost):
		return api.Definition{}, api.Errorf(api.CodeNotFound, "the home of instance %s was removed, and with it the record of its process", request.ID)
	case err != nil:
		return api.Definition{}, err
	case instance.Plan == "":
		return api.Definition{}, api.Errorf(api.CodeNotFound, "instance %s has not begun, so it has no version of %q yet", instance.ID, instance.Process)
	}
	whole, err := p.repo.Borrow(ctx, instance.Plan, ident.Home(instance.ID))
	if whole == nil {
		return api.Definition{}, orGone(err, instance.Process)
	}
	d := defineAlone(whole)
	d.Version = instance.Version
	return d, nil
}

// orGone explains a plan that could not be borrowed.
func orGone(err error, process string) error {
	if err != nil {
		return err
	}
	return api.Errorf(api.CodeNotFound, "this definition of %q is no longer kept: it ran undeployed longer ago than the retention, "+
		"or was left out of a backup", process)
}

// define leaves the graph without ranges.
func define(p *plan.Process) api.Definition {
	return api.Definition{Process: p.Describe(), Source: p.Source.Text, File: p.Source.File, Line: p.Source.Line, Graph: graph.Of(p)}
}

// defineAlone gives the graph its ranges in the definition's own source.
func defineAlone(p *plan.Process) api.Definition {
	d := define(p)
	file, _ := source.Parse(d.File, "", []byte(d.Source)) // one that cannot be read has no blocks
	for _, block := range file.Blocks("process") {
		graph.Locate(&d.Graph, block, source.NewRuler(file))
	}
	return d
}
