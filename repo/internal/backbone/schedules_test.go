package backbone

import (
	"bytes"
	"io"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/locks"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// second returns the time so many seconds after noon.
func second(n int) time.Time { return noon.Add(time.Duration(n) * time.Second) }

func (l *log) schedule(at int, cron string, overlap plan.Overlap, catchUp time.Duration) {
	rule := &plan.Schedule{Cron: cron, Timezone: "UTC", Overlap: overlap, CatchUp: catchUp}
	l.add(Command{Time: second(at), Deploy: []Definition{{Name: "p", Hash: second(at).String(), Schedule: rule}}})
}

func firing(instance string, occurrence int) cluster.Claim {
	return cluster.Claim{Process: "p", Key: second(occurrence).String(), Instance: instance, Occurrence: second(occurrence).UnixNano()}
}

func (l *log) expectHolder(t *testing.T, at int, c cluster.Claim, want string) {
	t.Helper()
	if got := l.add(Command{Time: second(at), Claim: []cluster.Claim{c}}).Holders[0].Instance; got != want {
		t.Errorf("the claim of %q went to %q, want %q", c.Instance, got, want)
	}
}

func TestAnOccurrenceIsGrantedOnce(t *testing.T) {
	l := founded(t)
	l.schedule(0, "@every 1s", plan.OverlapAllow, time.Minute)
	l.expectHolder(t, 1, firing("before the deploy", -1), "")
	l.expectHolder(t, 1, firing("first", 1), "first")
	l.expectHolder(t, 1, firing("rival", 1), "first")
	l.expectHolder(t, 3, firing("third", 3), "third")
	l.expectHolder(t, 3, firing("overtaken", 2), "")
	l.expectHolder(t, 900, firing("first", 1), "first") // its home had died before it heard

	l.add(Command{Release: []cluster.Claim{firing("third", 3)}})
	if err := l.Restore(io.NopCloser(bytes.NewReader(wire.Encode(must(l.Snapshot()))))); err != nil {
		t.Fatal(err)
	}
	l.expectHolder(t, 4, firing("after the retention", 3), "")

	l.expectHolder(t, 4, cluster.Claim{Process: "p", Key: second(5).String(), Instance: "by hand"}, "by hand")
	l.expectHolder(t, 5, firing("fifth", 5), "by hand")
	if last := l.state.Schedules["p"].Last; !last.Equal(second(5)) {
		t.Errorf("the schedule stands at %s", last)
	}
	l.expectHolder(t, 900, firing("too late", 6), "")
	l.add(Command{Undeploy: "p"})
	l.expectHolder(t, 901, firing("undeployed", 901), "")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestSkipKnowsOfAFiringFromItsGrantToItsEnd(t *testing.T) {
	l, asked := founded(t), uint64(0)
	ask := func(kind locks.Kind, owner string) {
		asked++
		request := locks.Request{Number: asked, Kind: kind, Owner: owner, Names: locks.Names{Writes: []string{plan.ScheduleName("p")}}}
		l.add(Command{Exchange: &locks.Exchange{Seat: 1, Requests: []locks.Request{request}}})
	}
	l.schedule(0, "@every 1s", plan.OverlapSkip, time.Hour)
	l.expectHolder(t, 1, firing("first", 1), "first")
	l.expectHolder(t, 2, firing("before it has asked", 2), "")
	ask(locks.Acquire, "first")
	l.expectHolder(t, 3, firing("while it runs", 3), "")
	ask(locks.Release, "first")
	l.expectHolder(t, 3, firing("passed over already", 3), "")

	l.expectHolder(t, 4, firing("fails at once", 4), "fails at once")
	ask(locks.Release, "fails at once")
	l.expectHolder(t, 5, firing("its home dies", 5), "its home dies")
	l.expectHolder(t, 6, firing("it may yet ask", 6), "")
	l.expectHolder(t, 15, firing("goes on", 15), "goes on")
	if l.add(Command{Undeploy: "p"}); len(l.state.Starting)+len(l.state.Schedules) != 0 {
		t.Errorf("left over: %v and %v", l.state.Starting, l.state.Schedules)
	}
}

func TestWhatIsDue(t *testing.T) {
	const nothing = 0
	for name, c := range map[string]struct {
		catchUp                 time.Duration
		elected, now, due, next int
	}{
		"nothing yet":               {time.Hour, 0, 59, nothing, 60},
		"the newest missed":         {time.Hour, 200, 200, 180, 240},
		"missed for too long":       {15 * time.Second, 200, 200, nothing, 240},
		"on time, without catch-up": {0, 0, 61, 60, 120},
		"missed in an election":     {0, 61, 61, nothing, 120},
		"missed by a frozen leader": {0, 0, 100, nothing, 120},
	} {
		l := founded(t)
		l.schedule(-7, "@hourly", plan.OverlapAllow, time.Hour)
		l.schedule(0, "@every 1m", plan.OverlapAllow, time.Hour)
		l.schedule(7, "@every 1m", plan.OverlapSkip, c.catchUp)
		leader := &term{Backbone: &Backbone{Config: Config{Logger: hclog.NewNullLogger()}, fsm: &l.fsm}, began: second(c.elected)}
		due, next := leader.due(second(c.now))
		if len(due) != min(c.due, 1) || len(due) > 0 && !due[0].At.Equal(second(c.due)) || !next.Equal(second(c.next)) {
			t.Errorf("%s: %v is due, and the next is at %s", name, due, next)
		}
	}
}
