package view

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// survey asks every member for its views, and visits the answers as they come, until visit returns false.
// It returns the names of those that gave none.
func (k *Keeper) survey(ctx context.Context, visit func(cluster.Member, []api.View) bool) (silent []string) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type reply struct {
		from  cluster.Member
		views []api.View
		err   error
	}
	members := k.Repo.Members()
	replies := make(chan reply, len(members))
	for _, member := range members {
		go func() {
			views, err := transport.Ask[[]api.View](ctx, k.Host, member.ID, listCall, struct{}{})
			replies <- reply{member, views, err}
		}()
	}
	for range members {
		if r := <-replies; r.err != nil {
			silent = append(silent, r.from.Name)
		} else if !visit(r.from, r.views) {
			break
		}
	}
	slices.Sort(silent)
	return silent
}

// Views is that of api.ViewSpace.
func (k *Keeper) Views(ctx context.Context) (all api.Views, _ error) {
	all.Unreachable = k.survey(ctx, func(_ cluster.Member, views []api.View) bool {
		all.Views = append(all.Views, views...)
		return true
	})
	slices.SortFunc(all.Views, func(a, b api.View) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), strings.Compare(a.Peer, b.Peer))
	})
	return all, nil
}

// home finds the peer of a view that is not on this one.
func (k *Keeper) home(ctx context.Context, name string) (home transport.PeerID, _ error) {
	var names []string
	silent := k.survey(ctx, func(member cluster.Member, views []api.View) bool {
		for _, v := range views {
			if names = append(names, v.Name); v.Name == name {
				home = member.ID
			}
		}
		return home == ""
	})
	switch {
	case home != "":
		return home, nil
	case silent != nil:
		return "", api.Errorf(api.CodeUnavailable, "no peer in reach has a view %q, and there is no answer from %s", name, strings.Join(silent, ", "))
	}
	return "", api.Errorf(api.CodeNotFound, "there is no view %q; `osiris view list` lists them.%s", name, source.DidYouMean(name, names))
}

// ask puts a question to the peer of its view.
func ask[T any](ctx context.Context, k *Keeper, call string, q question) (none T, _ error) {
	if q.Caller = access.From(ctx); (*k.views.Load())[q.View] != nil {
		return transport.Ask[T](ctx, k.Host, k.Host.ID(), call, q)
	}
	if last, known := k.homes.Load(q.View); known {
		result, err := transport.Ask[T](ctx, k.Host, last.(transport.PeerID), call, q)
		if refusal, refused := errors.AsType[*api.Error](err); !errors.Is(err, transport.ErrUnreachable) && (!refused || refusal.Code != api.CodeNotFound) {
			return result, err
		}
		k.homes.Delete(q.View)
	}
	home, err := k.home(ctx, q.View)
	if err != nil {
		return none, cmp.Or(ctx.Err(), err)
	}
	k.homes.Store(q.View, home)
	result, err := transport.Ask[T](ctx, k.Host, home, call, q)
	if errors.Is(err, transport.ErrUnreachable) {
		return none, api.Errorf(api.CodeUnavailable, "the peer of the view %q has stopped answering", q.View)
	}
	return result, err
}

// Find says why a view cannot be read now.
func (k *Keeper) Find(ctx context.Context, name string) error {
	_, err := ask[changes](ctx, k, changesCall, question{View: name})
	return err
}

// ViewRows is that of api.ViewSpace.
func (k *Keeper) ViewRows(ctx context.Context, filter api.ViewFilter) (_ api.ViewRows, err error) {
	q := question{View: filter.Name, Limit: filter.Limit}
	if filter.After != "" {
		if q.After, err = parsePlace(filter.After); err != nil {
			return api.ViewRows{}, err
		}
	}
	p, err := ask[page](ctx, k, rowsCall, q)
	rows := api.ViewRows{View: p.View, Rows: make([]json.RawMessage, len(p.Rows))}
	for i, row := range p.Rows {
		rows.Rows[i] = row
	}
	if p.Next != (place{}) {
		rows.Next = p.Next.String()
	}
	return rows, err
}
