package main

import (
	"context"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/render"
)

const (
	quickPoll = 200 * time.Millisecond
	slowPoll  = 2 * time.Second
	// peerPatience is how long a watch waits for its own peer to come back.
	peerPatience = time.Minute
)

// A watcher follows one instance until it is final or stuck.
type watcher struct {
	*app
	client *api.Client
	id     string
	// throwAway is set if the cluster ends with this command, so that nothing can be resumed.
	throwAway bool
}

// startAndWatch is the whole of run and call, once their request is known.
func (a *app) startAndWatch(ctx context.Context, request api.StartRequest) error {
	client, instance, err := a.start(ctx, request)
	if err != nil {
		return err
	}
	return (&watcher{app: a, client: client}).watchNew(ctx, instance)
}

func (w *watcher) watchNew(ctx context.Context, instance api.Instance) error {
	ctx, stop := interruptible(ctx) // before the id shows, since that invites Ctrl-C
	defer stop()
	w.id = instance.ID
	w.log.Linef("Started %s (%s) on %s as %s", instance.Process, render.Version(instance.Version), instance.Home, instance.ID)
	return w.watch(ctx)
}

func (w *watcher) watch(ctx context.Context) error {
	progress, began := render.NewProgress(w.log), time.Now()
	for {
		// The longer an instance has taken, the less a moment's delay in the news matters.
		pause := min(quickPoll+time.Since(began)/100, slowPoll)
		instance, err := w.look(ctx, api.InspectOptions{Wait: pause, Last: render.Window, NoValues: true})
		if err != nil {
			return err
		}
		w.id = instance.ID
		progress.Update(instance, time.Now())
		if api.Final(instance.Status) || instance.Status == api.Stuck {
			return w.conclude(ctx, instance)
		}
	}
}

// look inspects the instance. It waits for its home without limit, and for its own peer to restart.
func (w *watcher) look(ctx context.Context, options api.InspectOptions) (api.Instance, error) {
	for answered, warned := time.Now(), false; ; warned = true {
		instance, err := w.client.Inspect(ctx, w.id, options)
		switch {
		case ctx.Err() != nil:
			return instance, w.interrupted()
		case refused(err, api.CodeUnavailable):
			answered = time.Now()
		case unreachable(err) || warned && refused(err, api.CodeUnauthorized):
			if time.Since(answered) > peerPatience {
				return instance, exitf(exitNoPeer, "%w\nThe instance is safe. Once the peer is back:\n  %s", err, w.suggest("wait", w.id))
			}
			if !w.throwAway {
				w.client = w.reconnect(ctx, w.client)
			}
		default:
			if warned && err == nil {
				w.log.Linef("In touch again.")
			}
			return instance, err
		}
		if !warned {
			w.log.Warnf("%v; still trying", err)
		}
		select {
		case <-ctx.Done():
		case <-time.After(quickPoll):
		}
	}
}

func (w *watcher) interrupted() error {
	if w.throwAway {
		return exitf(exitInterrupted, "Interrupted. The instance ends with its throw-away cluster.")
	}
	return exitf(exitInterrupted, "Stopped watching; the instance goes on. To watch it again, or to stop it:\n  %s\n  %s",
		w.suggest("wait", w.id), w.suggest("cancel", w.id))
}

func (w *watcher) conclude(ctx context.Context, instance api.Instance) error {
	if instance.Status == api.Completed {
		w.log.Linef("Completed in %s", render.Duration(instance.Finished.Sub(instance.Started)))
	}
	var result any = instance.Output
	if w.json {
		whole, err := w.look(ctx, api.InspectOptions{})
		if err != nil {
			return err
		}
		result = whole
	}
	if w.json || instance.Status == api.Completed {
		if err := w.printJSON(result); err != nil {
			return err
		}
	}
	return w.verdict(instance)
}

func (w *watcher) verdict(instance api.Instance) error {
	why := ""
	if instance.Error != nil {
		why = ": " + render.Failure(instance.Error)
	}
	switch {
	case instance.Status == api.Completed:
		return nil
	case instance.Status == api.Stuck && w.throwAway:
		return exitf(exitStuck, "instance %s is stuck%s\nOn a cluster that lasts, \"osiris retry\" would free it.", w.id, why)
	case instance.Status == api.Stuck:
		return exitf(exitStuck, "instance %s is stuck%s\n%s", w.id, why, w.waysToFree(w.id))
	case instance.Status == api.Lost && instance.Error != nil:
		return fmt.Errorf("instance %s was lost: %s", w.id, instance.Error.Message)
	case instance.Status == api.Failed:
		return fmt.Errorf("instance %s failed%s", w.id, why)
	}
	return fmt.Errorf("instance %s was %s%s", w.id, instance.Status, why)
}

func (a *app) waysToFree(id string) string {
	return fmt.Sprintf("To try that again:\n  %s\nTo go on as if it had succeeded:\n  %s",
		a.suggest("retry", id), a.suggest("retry", id, "--skip"))
}
