package node

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/ident"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const listenWithFailover = "process \"p\" {\n failover = true\n" + listen + "\n}"

func TestASignalWithoutAKeyAndAWaitRideOutATakeover(t *testing.T) {
	t.Parallel()
	a, b := threeVoters(t, loopback(t, "a", nil))
	deploy(t, a, listenWithFailover)
	id := must(a.Start(t.Context(), "p", "", nil))
	waited := make(chan api.Instance, 1)
	go func() {
		instance, _ := b.peer.find(t.Context(), id, patience)
		waited <- instance
	}()
	stop(t, a)
	must(b.peer.Signal(t.Context(), id, "go", "", []byte("1")))
	if instance := <-waited; string(instance.Output) != "1" {
		t.Errorf("the wait ended with %+v", instance)
	}
}

func TestOnlyTheBackboneDeniesAHomeThatIsNewerThanTheChart(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b := startOffBackbone(t, "b", a)
	id := ident.New(ident.Stamp(0).Next(time.Now()), b.peer.repo.Chart().LastPlain.Next(false))
	_, err := b.peer.find(t.Context(), id, 0)
	refusal(t, err, api.CodeNotFound)
	stop(t, a)
	_, err = b.peer.find(t.Context(), id, 0)
	refusal(t, err, api.CodeUnavailable, "the backbone does not answer")
}

func TestASignalWhoseAnswerIsLostMayHaveTakenEffect(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b := startOffBackbone(t, "b", a)
	deploy(t, a, "process \"p\" {\n"+listen+"\n}")
	id := must(b.Start(t.Context(), "p", "", nil))
	arrived, refused := make(chan struct{}), make(chan error, 1)
	b.peer.host.Handle(querySignal, func(ctx context.Context, _ transport.PeerID, _ []byte) ([]byte, error) {
		close(arrived)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	go func() {
		_, err := a.peer.Signal(t.Context(), id, "go", "", nil)
		refused <- err
	}()
	<-arrived
	stop(t, b)
	refusal(t, <-refused, api.CodeUnavailable, "may have taken effect")
}

func TestAStartThatAStopCutsShortIsNotCalledRefused(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b := startOffBackbone(t, "b", a)
	deploy(t, a, listenWithFailover)
	seat := ident.Home(must(a.Start(t.Context(), "p", "", nil)))
	eventually(t, "b is the standby", func() bool {
		placement, _ := a.peer.repo.Chart().Placement(seat)
		return placement.Standby != 0 && a.peer.view(t.Context(), seat, func(kv.Reader) {}) == nil
	})
	frozen, thaw := make(chan struct{}), make(chan struct{})
	defer close(thaw)
	b.peer.driver.Post(func(*seats.Host) {
		close(frozen)
		<-thaw
	})
	<-frozen
	begin := must(a.peer.prepare(t.Context(), api.StartRequest{Process: "p"}))
	err := a.peer.begin(t.Context(), begin, func(engine.Instance) { a.peer.driver.Post((*seats.Host).Close) })
	refusal(t, err, api.CodeUnavailable, "not known whether")
}

func TestASilentStandbyIsBlamedAndNotItsHost(t *testing.T) {
	t.Parallel()
	a := start(t, loopback(t, "a", nil))
	b := startOffBackbone(t, "b", a)
	deploy(t, a, listenWithFailover)
	id := must(b.Start(t.Context(), "p", "", nil))
	eventually(t, "a is the standby", func() bool {
		placement, _ := b.peer.repo.Chart().Placement(ident.Home(id))
		return placement.Standby != 0
	})
	stop(t, a)
	if silent := must(b.peer.Instances(t.Context(), api.Filter{})).Unreachable; !slices.Equal(silent, []string{"a"}) {
		t.Errorf("no answer is said to have come from %v", silent)
	}
	_, err := b.peer.find(t.Context(), id, 0)
	refusal(t, err, api.CodeUnavailable, "stands still on the peer b", "keeps its copy")
}

func TestInspectAnswersWhileTheHomeCannotCommit(t *testing.T) {
	t.Parallel()
	n := start(t, loopback(t, "a", nil))
	deploy(t, n, "process \"p\" {\n"+listen+"\n}")
	id := must(n.Start(t.Context(), "p", "", nil))
	blocker := must(n.peer.db.Begin(true))
	defer func() { _ = blocker.Rollback() }()
	n.peer.driver.Tell(ident.Home(id), func(e *engine.Engine) { _, _ = e.Signal(id, "other", "", nil) })
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	if instance := must(n.peer.Inspect(ctx, id, api.InspectOptions{})); instance.Status != api.Running || len(instance.Unreachable) != 1 {
		t.Errorf("it is shown as %+v", instance)
	}
}
