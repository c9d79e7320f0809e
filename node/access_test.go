package node

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/seats"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

func issue(t *testing.T, n *Node, name string, ttl time.Duration, roles ...string) string {
	t.Helper()
	token, err := n.peer.CreateToken(t.Context(), name, roles, ttl)
	testbed.Must(t, err)
	return token.Secret
}

// user drives a peer's API with a token.
type user struct {
	*testing.T
	*api.Client
}

func as(t *testing.T, n *Node, token string) user {
	client := api.NewClient(api.Endpoint{URL: n.URL(), Token: token})
	t.Cleanup(client.Close)
	return user{t, client}
}

func (u user) admitted() bool {
	_, err := u.Triggers(u.Context())
	if err != nil {
		refusal(u.T, err, api.CodeUnauthorized)
	}
	return err == nil
}

func (u user) begin(process string) string {
	return must(u.Start(u.Context(), api.StartRequest{Process: process}, 0)).ID
}

// ends runs something to its end, which is a status and, if it has an error, the code of that.
func (u user) ends(request api.StartRequest, want string) api.Instance {
	u.Helper()
	started, err := u.Start(u.Context(), request, 0)
	testbed.Must(u.T, err)
	return u.awaits(started.ID, want)
}

func (u user) awaits(id, want string) api.Instance {
	u.Helper()
	instance := must(u.Inspect(u.Context(), id, api.InspectOptions{Wait: patience}))
	got := instance.Status
	if instance.Error != nil {
		got += " " + instance.Error.Code
	}
	if got != want {
		u.Fatalf("%s is %s (%+v), want %s", instance.Process, got, instance.Error, want)
	}
	return instance
}

func deployed(process string) api.StartRequest { return api.StartRequest{Process: process} }

func adHoc(text string) api.StartRequest {
	return api.StartRequest{File: &api.File{Name: "f.hcl", Text: text}}
}

func allowing(s Service, roles ...string) Service {
	s.Allow = roles
	return s
}

func calls(instance api.Instance) (all []string) {
	for _, step := range instance.Steps {
		all = append(all, step.Action+" "+step.Service+"@"+step.Peer)
	}
	return all
}

const undoneByPay = `process "undone" {
  each "items" {
    items = [1]
    step "book" {
      service = "work"
      compensate { service = "pay" }
    }
  }
  fail "end" { code = "no" }
}
`

var guarded = oneStep("anywhere", "work", "") + oneStep("payment", "pay", "") + undoneByPay +
	oneStep("pinned", "work", `where = provider.name == "vault"`) + `
process "restricted" {
  allow = ["finance"]
  step "child" { process = "middle" }
}
process "middle" {
  step "child" { process = "waiter" }
}
process "waiter" {
  wait "go" { signal = "go" }
}
process "caller" {
  step "child" { process = "restricted" }
}
process "spawner" {
  start "it" { process = "restricted" }
}
process "indirect" {
  failover = true
  parallel "both" {
    branch "one" {
      step "child" { process = "payment" }
    }
  }
}
process "detaching" {
  start "it" { process = "indirect" }
}
process "poll" {
  gather "all" { service = "work" }
}
process "audit" {
  gather "all" { service = "pay" }
}
process "beyond" {
  step "point" {
    service = "work"
    pivot   = true
  }
  step "then" {
    service = "pay"
    retry { forever = true }
  }
}`

func TestRolesDecideWhatRunsAndWhere(t *testing.T) {
	t.Parallel()
	hub := start(t, loopback(t, "hub", nil, echo("work")))
	vault := startOffBackbone(t, "vault", hub, allowing(echo("work"), "finance"), allowing(echo("pay"), "finance"))
	if warnings := must(hub.peer.Deploy(t.Context(), []api.File{{Name: "g.hcl", Text: guarded}})).Warnings; !strings.Contains(fmt.Sprint(warnings), `allows the role "finance"`) {
		t.Errorf("no warning of a role that does not exist: %q", warnings)
	}
	must(hub.peer.CreateRole(t.Context(), "finance", []string{"operator"}))
	must(hub.peer.CreateRole(t.Context(), "chief", []string{"finance"}))
	opToken, chiefToken := issue(t, hub, "op", 0, "operator"), issue(t, hub, "cy", 0, "chief")
	// They ask the peer that would refuse, which keeps a tie to itself.
	users := func(t *testing.T) (op, chief user) { return as(t, vault, opToken), as(t, vault, chiefToken) }

	t.Run("routing", func(t *testing.T) {
		op, chief := users(t)
		for range 5 {
			if got := calls(op.ends(deployed("anywhere"), "completed")); !slices.Equal(got, []string{"do work@hub"}) {
				t.Errorf("the calls were %q", got)
			}
		}
		for _, request := range []api.StartRequest{
			deployed("payment"), deployed("pinned"), deployed("audit"), {Service: "pay"}, adHoc(oneStep("mine", "pay", "retry { forever = true }")),
		} {
			if instance := op.ends(request, "failed denied"); len(instance.Steps) > 0 || !strings.Contains(instance.Error.Message, "finance") {
				t.Errorf("%s called %q, and failed with %+v", instance.Process, calls(instance), instance.Error)
			}
			chief.ends(request, "completed")
			as(t, hub, hub.Token()).ends(request, "completed")
		}
		if got := calls(op.ends(deployed("poll"), "completed")); !slices.Equal(got, []string{"do work@hub"}) {
			t.Errorf("the gather called %q", got)
		}
		op.ends(deployed("beyond"), "stuck denied")
	})

	t.Run("children", func(t *testing.T) {
		op, chief := users(t)
		_, err := op.Start(t.Context(), deployed("restricted"), 0)
		refusal(t, err, api.CodeDenied, "finance", "op")
		for _, process := range []string{"caller", "spawner", "indirect"} {
			op.ends(deployed(process), "failed denied")
		}
		for u, want := range map[user]string{op: "failed denied", chief: "completed"} {
			var started struct{ ID string }
			parent := u.ends(deployed("detaching"), "completed")
			testbed.Must(t, json.Unmarshal(parent.Output, &started))
			if child := u.awaits(started.ID, want); child.StartedBy != parent.StartedBy || !slices.Equal(child.Roles, parent.Roles) {
				t.Errorf("%s %v has started one of %s %v", parent.StartedBy, parent.Roles, child.StartedBy, child.Roles)
			}
		}
	})

	t.Run("compensations", func(t *testing.T) {
		op, chief := users(t)
		if got := calls(op.ends(deployed("undone"), "failed no")); !slices.Equal(got, []string{"do work@hub", "undo pay@vault"}) {
			t.Errorf("the calls were %q", got)
		}
		if got := calls(op.ends(adHoc(undoneByPay), "stuck denied")); !slices.Equal(got, []string{"do work@hub"}) {
			t.Errorf("a compensation that its starter wrote made the calls %q", got)
		}
		chief.ends(adHoc(undoneByPay), "failed no")
	})

	t.Run("keys", func(t *testing.T) {
		op, _ := users(t)
		squat := adHoc(`process "restricted" { output = 1 }`)
		for _, request := range []api.StartRequest{squat, {Service: "restricted"}} {
			request.Key = "k"
			_, err := op.Start(t.Context(), request, 0)
			refusal(t, err, api.CodeDenied)
		}
		op.ends(squat, "completed")
	})

	t.Run("steering", func(t *testing.T) {
		op, chief := as(t, hub, opToken), as(t, hub, chiefToken) // away from the home
		_, starter := users(t)
		id := starter.begin("restricted")
		family := []string{id}
		eventually(t, "the grandchild is there", func() bool {
			if steps := must(op.Inspect(t.Context(), family[len(family)-1], api.InspectOptions{})).Steps; len(steps) > 0 {
				family = append(family, steps[0].Child)
			}
			return len(family) == 3
		})
		for _, id := range family {
			_, err := op.Signal(t.Context(), id, "go", "", nil)
			refusal(t, err, api.CodeDenied)
			_, err = op.Cancel(t.Context(), id, true)
			refusal(t, err, api.CodeDenied)
			_, err = op.Retry(t.Context(), id, true, nil)
			refusal(t, err, api.CodeDenied)
		}
		if tally := must(op.CancelMany(t.Context(), api.BulkCancel{IDs: family})); tally.Failed != len(family) {
			t.Errorf("a bulk cancel came to %+v", tally)
		}
		for range 2 {
			must(chief.Signal(t.Context(), id, "note", "once", nil))
		}
		must(chief.CancelMany(t.Context(), api.BulkCancel{IDs: []string{id}}))
		cancelled := op.awaits(id, "cancelled cancelled")

		stuck := op.ends(deployed("beyond"), "stuck denied").ID
		must(op.Retry(t.Context(), stuck, false, nil))
		op.awaits(stuck, "stuck denied")
		must(hub.peer.Retry(t.Context(), stuck, true, nil))
		var got []string
		for _, instance := range []api.Instance{cancelled, op.awaits(stuck, "completed")} {
			got = append(got, fmt.Sprint(instance.StartedBy, instance.Roles))
			for _, a := range instance.Actions {
				got = append(got, fmt.Sprintf("%s %s%s %t", a.By, a.Action, a.Signal, a.Skip))
			}
		}
		if want := []string{
			"cy[chief finance operator viewer]", "cy signalnote false", "cy cancel false", "op[operator viewer]", "op retry false", "(admin) retry true",
		}; !slices.Equal(got, want) {
			t.Errorf("inspect shows %q, want %q", got, want)
		}
	})

	t.Run("a provider that admits is waited for", func(t *testing.T) {
		op, _ := users(t)
		stop(t, hub)
		at{t, vault}.waits(op.begin("anywhere"), "vault does not allow op")
	})
}

// The engine is told of the change and the cluster is not, as in the moment before a new offer has spread.
func TestAProviderChecksAgain(t *testing.T) {
	t.Parallel()
	running, release := make(chan Call, 4), make(chan struct{})
	work := held(running, release)
	work.Concurrency = 1
	hub := start(t, loopback(t, "hub", nil))
	vault := startOffBackbone(t, "vault", hub, work)
	deploy(t, hub, oneStep("p", "work", ""))
	op := as(t, hub, issue(t, hub, "op", 0, "operator"))
	first := op.begin("p")
	<-running
	queued := op.begin("p")
	at{t, hub}.waits(queued, "is queued on vault")

	services, triggers := vault.peer.registry.provided()
	for i := range services {
		services[i].Allow = []string{"finance"}
	}
	testbed.Must(t, vault.peer.driver.Ask(t.Context(), func(h *seats.Host) { h.Provide(services, triggers) }))
	op.ends(deployed("p"), "failed denied")
	close(release)
	op.awaits(first, "completed")
	op.awaits(queued, "failed denied")
	if len(running) > 0 {
		t.Errorf("it ran %+v", <-running)
	}
}

func TestTokensHoldOnEveryPeerAndWithoutTheBackbone(t *testing.T) {
	t.Parallel()
	config := loopback(t, "hub", nil)
	config.Listen = freeAddress(t)
	hub := start(t, config)
	early := issue(t, hub, "early", 0, "admin")
	edgeConfig := loopback(t, "edge", hub, echo("echo"))
	edgeConfig.OffBackbone = true
	edge := start(t, edgeConfig)
	kept, revoked, missed := issue(t, edge, "kept", time.Hour, "operator"), issue(t, hub, "revoked", 0, "admin"), issue(t, hub, "missed", 0, "viewer")
	brief := issue(t, hub, "brief", time.Second, "viewer")
	for _, token := range []string{early, kept, revoked, missed} {
		if !as(t, hub, token).admitted() || !as(t, edge, token).admitted() {
			t.Fatal("a token does not work on both peers")
		}
	}

	registrar := as(t, edge, early)
	must(registrar.Deploy(t.Context(), []api.File{{Name: "p.hcl", Text: holder + "\n" +
		"process \"p\" {\n allow = []\n output = 1\n}\n" + scheduled("clock", "@every 1s", "", "allow = []\n output = 1")}}))
	must(registrar.Register(t.Context(), []api.File{{Name: "t.hcl", Text: triggerBlock("t", hookSource)}}))
	waiting := must(edge.Start(t.Context(), "holder", "", nil))
	_, err := as(t, edge, brief).Inspect(t.Context(), waiting, api.InspectOptions{Wait: patience})
	refusal(t, err, api.CodeUnauthorized)
	if firing := finish(t, hub, awaitFirings(t, hub, "clock", time.Time{}, 1)[0].ID); firing.StartedBy != "early" || firing.Status != api.Completed {
		t.Errorf("the schedule started %+v", firing)
	}
	testbed.Must(t, hub.peer.Undeploy(t.Context(), "clock"))
	watching, watched := make(chan struct{}, 1), make(chan error, 1)
	go func() {
		watched <- as(t, edge, revoked).WatchItems(t.Context(), api.ItemWatch{Pattern: "**"}, func([]api.ItemEvent) error {
			select {
			case watching <- struct{}{}:
			default:
			}
			return nil
		})
	}()
	<-watching
	testbed.Must(t, as(t, hub, revoked).RevokeToken(t.Context(), "revoked"))
	if err := <-watched; err == nil {
		t.Error("a stream that was cut off has ended with no error")
	}
	if as(t, edge, revoked).admitted() {
		t.Error("a token works after it has revoked itself")
	}

	stop(t, hub)
	stop(t, edge)
	edge = start(t, edgeConfig)
	as(t, edge, kept).ends(api.StartRequest{Service: "echo"}, "completed")
	if as(t, edge, revoked).admitted() || as(t, edge, brief).admitted() {
		t.Error("a restart has brought a token back")
	}
	if event := finish(t, edge, fire(t, edge, "{}")); event.StartedBy != "early" || event.Status != api.Completed {
		t.Errorf("the trigger started %+v", event)
	}
	stop(t, edge)

	hub = start(t, config)
	testbed.Must(t, hub.peer.RevokeToken(t.Context(), "missed"))
	edge = start(t, edgeConfig)
	eventually(t, "the peer that was away hears of it", func() bool { return !as(t, edge, missed).admitted() })
	for _, dir := range []string{config.DataDir, edgeConfig.DataDir} {
		for _, name := range must(filepath.Glob(filepath.Join(dir, "*.*"))) {
			if stored := must(os.ReadFile(name)); bytes.Contains(stored, []byte(kept)) || bytes.Contains(stored, []byte(early)) {
				t.Errorf("%s holds a secret", name)
			}
		}
	}
}

func TestTokensOutlastARestoreAndARecovery(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil)
	config.Listen = freeAddress(t)
	a := start(t, config)
	must(a.peer.CreateRole(t.Context(), "audit", []string{"viewer"}))
	kept, revoked := issue(t, a, "kept", 0, "audit"), issue(t, a, "revoked", 0, "admin")
	testbed.Must(t, a.peer.RevokeToken(t.Context(), "revoked"))
	check := func(what string, leader *Node, others ...*Node) {
		t.Helper()
		fresh := issue(t, leader, "fresh", 0, "audit")
		for _, n := range append(others, leader) {
			eventually(t, "a new token works "+what, as(t, n, fresh).admitted)
			if !as(t, n, kept).admitted() || as(t, n, revoked).admitted() {
				t.Errorf("the tokens have changed %s", what)
			}
		}
	}
	alone, _ := revive(t, backUp(t, a))
	check("after a restore of a lone peer", alone.Node)
	b := startOffBackbone(t, "b", a)
	among, _ := revive(t, backUp(t, b))
	check("after a restore of one among several", among.Node)

	stop(t, a)
	testbed.Must(t, os.Remove(filepath.Join(config.DataDir, "raft.db")))
	testbed.Must(t, Recover(t.Context(), config.DataDir, func(cluster.Recovery) error { return nil }))
	check("after a recovery with no log", start(t, config), b)
}
