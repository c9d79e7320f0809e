package main

import (
	"context"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

const (
	// maxOutOfSight bounds the instances that are remembered after newer ones have pushed them past the limit.
	maxOutOfSight = 10_000
	lookUps       = 16 // at a time
)

// changeLog writes a line for each instance that has entered a listing, has changed in it or has left it.
type changeLog struct {
	*app
	filter api.Filter
	limit  int

	feed    render.Feed
	shown   map[string]sighting // by id
	warning string              // the last, while it holds
}

// A sighting is the part of an instance whose change is worth a line.
type sighting struct{ status, home, waits string }

func sight(instance api.Instance) sighting {
	return sighting{instance.Status, instance.Home, render.Waits(instance)}
}

func newChangeLog(a *app, filter api.Filter, limit int) *changeLog {
	return &changeLog{app: a, filter: filter, limit: limit, feed: render.Feed{Printer: a.out, Header: append([]string{"TIME"}, instanceHeader...)}}
}

func (l *changeLog) refresh(ctx context.Context, client *api.Client) error {
	listing, err := l.list(ctx, client, l.filter, l.limit)
	if err != nil {
		return err
	}
	listed := make(map[string]sighting, len(listing.Instances))
	for _, instance := range listing.Instances {
		listed[instance.ID] = sight(instance)
	}
	var left []string
	for id, last := range l.shown {
		switch _, still := listed[id]; {
		case still:
		case slices.Contains(listing.Unreachable, last.home):
			listed[id] = last
		case id < listing.Next:
			if len(listed) < len(listing.Instances)+maxOutOfSight {
				listed[id] = last
			}
		case !api.Final(last.status): // else it has only expired
			left = append(left, id)
		}
	}
	fates, err := l.lookUp(ctx, client, left, listed)
	if err != nil {
		return err
	}
	changed := slices.DeleteFunc(append(fates, listing.Instances...), func(instance api.Instance) bool { return l.shown[instance.ID] == sight(instance) })
	slices.SortFunc(changed, func(a, b api.Instance) int { return strings.Compare(a.ID, b.ID) })
	l.shown = listed
	l.warnOfGaps(listing)
	return l.write(changed)
}

// lookUp finds what has become of instances. Those whose home does not answer are kept for the next time.
func (l *changeLog) lookUp(ctx context.Context, client *api.Client, ids []string, keep map[string]sighting) (found []api.Instance, err error) {
	instances, errs := make([]api.Instance, len(ids)), make([]error, len(ids))
	var asking errgroup.Group
	asking.SetLimit(lookUps)
	for i, id := range ids {
		asking.Go(func() error {
			instances[i], errs[i] = client.Inspect(ctx, id, api.InspectOptions{Last: 1, NoValues: true})
			if instances[i].Steps = nil; refused(errs[i], api.CodeUnavailable, api.CodeNotFound) {
				return nil
			}
			return errs[i]
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	for i, id := range ids {
		if errs[i] == nil {
			found = append(found, instances[i])
		} else if refused(errs[i], api.CodeUnavailable) {
			keep[id] = l.shown[id]
		}
	}
	return found, nil
}

func (l *changeLog) write(instances []api.Instance) error {
	if !l.json {
		rows := instanceRows(instances)
		for i := range rows {
			rows[i] = append(render.Cells(time.Now().Format(time.TimeOnly)), rows[i]...)
		}
		return l.feed.Add(rows)
	}
	for _, instance := range instances {
		if err := l.printJSON(instance); err != nil {
			return err
		}
	}
	return nil
}

func (l *changeLog) warnOfGaps(listing api.Instances) {
	switch {
	case len(listing.Unreachable) > 0:
		l.warn(missingFrom(listing.Unreachable))
	case listing.Next != "":
		l.warn("only the newest " + render.Count(l.limit, "instance is", "instances are") + " watched; --limit 0 watches all")
	default:
		l.warning = ""
	}
}

func (l *changeLog) interrupted(cause error) error {
	const trying = "; still trying"
	if !strings.HasSuffix(l.warning, trying) { // the cause may be worded anew each time
		l.warn(cause.Error() + trying)
	}
	return nil
}

func (l *changeLog) warn(warning string) {
	if warning != l.warning {
		l.log.Warnf("%s", warning)
	}
	l.warning = warning
}
