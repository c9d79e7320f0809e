package node

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/osiris-hdb/osiris/internal/api"
)

const walkedFile = `
service "remote" {
  labels = { far = "yes" }
  http { url = "http://127.0.0.1:1" }
}
trigger "hook" {
  process = "order"
  webhook { secret = "sesame" }
  when  = event.body != null
  input = { sku = event.body.sku }
}
process "order" {
  description = "Takes an order"
  writes      = ["stock"]
  input "sku" {
    type    = string
    default = "a"
  }
  each "items" {
    items = [1]
    step "copy" { service = "echo" }
  }
  step "child" { process = "nightly" }
  wait "approval" { signal = "go" }
}
process "nightly" {
  schedule { cron = "@yearly" }
  output = 1
}
process "trap" {
  step "book" {
    service = "echo"
    compensate { service = "refuse" }
  }
  fail "stop" { code = "no" }
}`

func filesOf(t *testing.T, text string) string {
	return string(must(json.Marshal(map[string]any{"files": []api.File{{Name: "f.hcl", Dir: t.TempDir(), Text: text}}})))
}

// TestTheAPIDoesAsItsDocumentSays must succeed with every operation at least once.
func TestTheAPIDoesAsItsDocumentSays(t *testing.T) {
	refuse := Func("refuse", func(context.Context, any) (any, error) { return nil, &Error{Code: "late"} })
	a := start(t, loopback(t, "a", nil, echo("echo"), refuse))
	c := newContract(t, a)
	walkDefinitions(c)
	walkInstances(c)
	walkStuckInstances(c)
	walkItems(c)
	walkCatalog(c)
	walkSources(c)
	walkViews(c)
	walkUpkeep(c)
	walkSessions(c)
	walkAccess(c)
	walkPeers(c, a)
	c.asks(200, "DELETE /v1/services/trigger:hook", "")
	c.asks(200, "DELETE /v1/processes/order", "")

	c.eachPath(func(path string, operations map[string]*openapi3.Operation) {
		for method, operation := range operations {
			if !c.succeeded[operation.OperationID] {
				t.Errorf("this test never succeeds with %s %s (%s)", method, path, operation.OperationID)
			}
		}
	})
}

func walkDefinitions(c *contract) {
	files := filesOf(c.t, walkedFile)
	c.asks(200, "POST /v1/processes", files)
	c.asks(200, "POST /v1/services", files)
	c.asks(200, "GET /v1/processes", "")
	c.asks(200, "GET /v1/services", "")
	c.asks(200, "GET /v1/processes/order/versions", "")
	c.asks(200, "GET /v1/processes/trap/versions/1", "")
	c.asks(404, "GET /v1/processes/trap/versions/2", "")
	c.asks(200, "POST /v1/validate", `{"file": {"name": "f.hcl", "text": "nonsense {}\nprocess \"p\" {}"}}`)
	c.asks(400, "POST /v1/processes", filesOf(c.t, "process {"))
	c.asks(404, "DELETE /v1/processes/absent", "")
	c.asks(404, "DELETE /v1/services/absent", "")
}

func walkInstances(c *contract) {
	const keyed = `{"process": "order", "key": "k", "input": {"sku": "b"}}`
	holder := "/v1/instances/" + decoded[api.Instance](c.asks(200, "POST /v1/instances", keyed)).ID
	eventually(c.t, "the instance waits for its signal", func() bool {
		return strings.Contains(string(c.asks(200, "GET "+holder, "")), `"step":"approval"`)
	})
	waiter := "/v1/instances/" + decoded[api.Instance](c.as("sesame").asks(202, "POST /hooks/hook", `{"sku": "c"}`)).ID
	eventually(c.t, "the next waits for a name", func() bool { return strings.Contains(string(c.asks(200, "GET "+waiter, "")), `"lock":`) })
	c.as("sesame").asks(202, "POST /hooks/hook", "")
	c.as("sesame").asks(202, "POST /hooks/hook", `{"lacks": "a sku"}`)
	c.as("wrong").asks(401, "POST /hooks/hook", "")
	c.as("sesame").asks(404, "POST /hooks/absent", "")
	c.asks(200, "GET "+holder+"/definition", "")
	c.asks(200, "GET /v1/triggers", "")
	c.asks(200, "GET /v1/locks?prefix=st", "")
	c.asks(200, "GET /v1/instances?trigger=hook&waiting=true&active=true", "")
	c.asks(200, "GET /v1/instances?process=order&status=running&key=k&values=false&limit=1", "")

	c.asks(200, "POST "+waiter+"/cancel?force=true", "")
	c.asks(409, "POST "+holder+"/retry", "")
	c.asks(200, "POST "+holder+"/signals/go?key=once", `[1, "any value"]`)
	c.asks(200, "GET "+holder+"?wait=1m&last=1&values=false", "")
	c.asks(409, "POST "+holder+"/signals/go", "")
	for _, line := range []string{"GET /v1/instances/zz", "POST /v1/instances/zz/cancel", "POST /v1/instances/zz/retry", "POST /v1/instances/zz/signals/go"} {
		c.asks(404, line, "")
	}

	c.asks(200, "POST /v1/instances?wait=1m", `{"service": "echo", "input": null}`)
	c.asks(200, "POST /v1/instances?wait=1m", `{"file": {"name": "f.hcl", "text": "process \"p\" { output = 1 }"}}`)
	c.asks(400, "POST /v1/instances", `{"process": "order", "input": {"sku": 1}}`)
	c.asks(404, "POST /v1/instances", `{"process": "absent"}`)
	c.asks(409, "POST /v1/instances", `{"process": "order", "key": "k"}`)
	c.asks(413, "POST /v1/instances", `{"process": "order", "key": "`+strings.Repeat("k", maxKey+1)+`"}`)
	c.errs(400, "POST /v1/instances", `{"process": "order", "inputs": {}}`)
	c.errs(400, "POST /v1/instances", `{"process": 7}`)
	c.errs(400, "GET /v1/instances?status=done", "")
	c.errs(400, "GET /v1/instances?limit=0", "")
}

func walkStuckInstances(c *contract) {
	var ids []string
	for range 2 {
		ids = append(ids, decoded[api.Instance](c.asks(200, "POST /v1/instances?wait=1m", `{"process": "trap"}`)).ID)
	}
	c.asks(200, "GET /v1/instances/"+ids[0], "")
	c.asks(200, "GET /v1/bulk/cancel?status=stuck&older_than=1d", "")
	c.asks(200, "GET /v1/bulk/retry?process=trap", "")
	c.asks(200, "POST /v1/bulk/cancel", `{"ids": ["`+ids[0]+`"], "status": "running", "force": true}`)
	c.asks(200, "POST /v1/bulk/retry", `{"ids": ["`+ids[0]+`"], "skip": true, "output": 1}`)
	c.asks(200, "POST /v1/instances/"+ids[1]+"/retry?skip=true", `{"output": {}}`)
	c.errs(400, "GET /v1/bulk/cancel?status=completed", "")
	c.errs(400, "POST /v1/bulk/retry", "{}")
}

func walkCatalog(c *contract) {
	const rule = "?rule=search+Resource+r+select+r"
	c.asks(200, "GET /v1/catalog", "")
	c.asks(200, "POST /v1/catalog/documents", `{"documents": [{"name": "a.ttl", "text": "<s> <p> 1, <o> ."}]}`)
	c.asks(400, "POST /v1/catalog/documents", `{"documents": [{"name": "a.ttl", "text": "<s>"}], "private": true}`)
	c.asks(200, "PUT /v1/catalog/subscriptions/all", `{"rule": "search Resource r select r"}`)
	c.asks(200, "GET /v1/catalog", "")
	c.asks(200, "GET /v1/catalog/resources"+rule+"&backbone=true&limit=2", "")
	c.asks(400, "GET /v1/catalog/resources", "")
	c.asks(200, "GET /v1/catalog/subrules"+rule, "")
	c.asks(200, "DELETE /v1/catalog/subscriptions/all", "")
	c.asks(404, "DELETE /v1/catalog/subscriptions/all", "")
	c.asks(404, "DELETE /v1/catalog/documents/a.ttl?scope=private", "")
	c.asks(200, "DELETE /v1/catalog/documents/a.ttl", "")
	c.asks(404, "DELETE /v1/catalog/documents/a.ttl", "")
}

func walkSources(c *contract) {
	c.asks(200, "GET /v1/sources", "")
	c.asks(200, "POST /v1/services", filesOf(c.t, sqliteSource(c.t, "notes", `topics = ["t"]`)+`source "gone" {
  driver = "sqlite"
  dsn    = "gone.db"
  topics = ["t", "lost"]
  allow  = ["operator"]
}`))
	c.asks(200, "GET /v1/sources", "")
	c.asks(200, "POST /v1/query?timeout=1m", `{"topic": "t", "query": "SELECT ? AS n UNION SELECT 2", "args": [1]}`)
	c.asks(200, "POST /v1/query", `{"topic": "lost", "query": "SELECT 1"}`)
	c.asks(404, "POST /v1/query", `{"topic": "other", "query": "SELECT 1"}`)
	c.asks(400, "POST /v1/query", `{"topic": "t", "query": " "}`)
}

func walkViews(c *contract) {
	c.asks(200, "POST /v1/services", filesOf(c.t, `view "lost" { query = "SELECT id FROM nowhere.lifts" }`))
	c.asks(200, "GET /v1/views", "")
	c.asks(503, "GET /v1/views/lost", "")
	c.asks(404, "GET /v1/views/other", "")
	c.asks(400, "GET /v1/views/lost?watch=true&after=nonsense", "")
	c.asks(409, "GET /v1/views/lost?after=gone-0", "")
	c.asks(200, "DELETE /v1/services/view:lost", "")
	c.succeeded["getView"] = true // in TestViews, since it needs a database server
}

func walkItems(c *contract) {
	c.asks(200, "PUT /v1/items/lift?ttl=1h&if_version=0&idempotency_key=k", `{"floor": 3}`)
	c.asks(409, "PUT /v1/items/lift?if_version=7", "4")
	c.asks(200, "GET /v1/items/lift", "")
	c.asks(200, "GET /v1/items?pattern=*&limit=1&after=a", "")
	c.asks(400, "GET /v1/items?pattern=li*", "")
	c.asks(400, "GET /v1/items?watch=true&after=nonsense", "")
	c.asks(413, "GET /v1/items/"+strings.Repeat("k", 1025), "")
	c.asks(409, "DELETE /v1/items/lift?if_version=7", "")
	c.asks(200, "DELETE /v1/items/lift", "")
	c.asks(404, "DELETE /v1/items/lift", "")
	c.asks(404, "GET /v1/items/lift", "")
	c.errs(400, "PUT /v1/items/lift", "")
	c.errs(400, "PUT /v1/items/lift?if_version=-1", "1")
}

func walkUpkeep(c *contract) {
	c.asks(200, "GET /metrics", "")
	for _, path := range []string{"activity", "doctor", "replica", "backup", "openapi.json"} {
		c.asks(200, "GET /v1/"+path, "")
	}
	c.as("").asks(200, "GET /healthz", "")
	c.as("").asks(200, "GET /openapi.json", "")
}

func walkSessions(c *contract) {
	code := `{"code": "` + decoded[api.SignInCode](c.asks(200, "POST /v1/session/codes", "")).Code + `"}`
	visitor := c.as(decoded[api.Session](c.as("").asks(200, "POST /v1/session", code)).Token)
	c.as("").asks(401, "POST /v1/session", code)
	visitor.asks(401, "POST /v1/session/codes", "")
	visitor.asks(200, "GET /v1/session", "")
	visitor.asks(200, "DELETE /v1/session", "")
}

func walkAccess(c *contract) {
	const token = `{"name": "ann", "roles": ["audit"]}`
	c.asks(400, "POST /v1/tokens", token)
	c.asks(200, "POST /v1/roles", `{"name": "audit", "includes": ["viewer"]}`)
	c.asks(409, "POST /v1/roles", `{"name": "audit"}`)
	ann := c.as(decoded[api.NewToken](c.asks(200, "POST /v1/tokens?ttl=1h", token)).Secret)
	c.asks(409, "POST /v1/tokens", token)
	c.asks(200, "GET /v1/tokens", "")
	ann.asks(403, "GET /v1/tokens", "")
	ann.asks(200, "GET /v1/roles", "")
	c.asks(409, "DELETE /v1/roles/audit", "")
	for _, status := range []int{200, 404} {
		c.asks(status, "DELETE /v1/tokens/ann", "")
		c.asks(status, "DELETE /v1/roles/audit", "")
	}
}

func walkPeers(c *contract, a *Node) {
	c.asks(409, "GET /v1/peer/leave", "")
	c.asks(409, "POST /v1/peer/leave", "")
	c.asks(200, "POST /v1/tickets?ttl=1h", "")
	join := func(name string) *Node {
		config := loopback(c.t, name, a)
		config.OffBackbone = true
		return start(c.t, config)
	}
	leaver, gone := join("leaver"), join("gone")
	c.asks(200, "POST /v1/peer/away?name=gone&for=1m", "")
	c.asks(200, "GET /v1/peers", "")
	c.asks(200, "POST /v1/peer/back?name=gone", "")
	c.asks(404, "POST /v1/peer/away?name=absent", "")
	c.asks(404, "POST /v1/peer/back?name=absent", "")
	c.asks(404, "POST /v1/peer/stakes", `{"peers": ["absent"]}`)

	stranded := decoded[api.Instance](c.at(gone).asks(200, "POST /v1/instances", `{"process": "nightly"}`)).ID
	stop(c.t, gone)
	c.asks(503, "GET /v1/instances/"+stranded, "")
	c.asks(200, "POST /v1/peer/stakes", `{"peers": ["gone"]}`)
	c.asks(200, "POST /v1/peer/remove", `{"peers": ["gone"]}`)
	c.asks(200, "GET /v1/instances/"+stranded, "")
	c.at(leaver).asks(200, "GET /v1/peer/leave", "")
	c.at(leaver).asks(200, "POST /v1/peer/leave?wait=1ms", "")
}

func TestTheAPIDescribesOverload(t *testing.T) {
	config := loopback(t, "a", nil, Func("slow", func(ctx context.Context, _ any) (any, error) { <-ctx.Done(); return nil, ctx.Err() }))
	config.MaxBacklog, config.Services[0].Concurrency = 1, 1
	c := newContract(t, start(t, config))
	const line, body = "POST /v1/instances", `{"service": "slow"}`
	eventually(t, "the backlog is full", func() bool {
		status, _, _ := c.send(line, body)
		return status == http.StatusTooManyRequests
	})
	c.asks(429, line, body)
}

func TestTheAPIRefusesWhatItsDocumentLacks(t *testing.T) {
	c := newContract(t, start(t, loopback(t, "a", nil)))
	c.eachPath(func(path string, operations map[string]*openapi3.Operation) {
		for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} {
			line, operation := method+" "+path, operations[method]
			switch {
			case operation == nil:
				if status, _, answer := c.send(line, ""); status != http.StatusMethodNotAllowed {
					t.Errorf("%s is not in the document, but gives %d %s", line, status, answer)
				}
			case slices.ContainsFunc(*operation.Security, func(needs openapi3.SecurityRequirement) bool { return needs["token"] != nil }):
				c.as("").errs(401, line, "")
				if strings.HasPrefix(path, "/v1/") {
					c.errs(400, line+"?unheard_of=1", "")
				}
			}
		}
	})
}

func TestTheContractCatchesWrongAnswers(t *testing.T) {
	c := newContract(t, start(t, loopback(t, "a", nil)))
	input := must(c.checkRequest("GET /v1/instances", ""))
	const page = `{"instances": [{"id": "", "process": "", "version": 1, "status": "stuck", "input": null, "output": 1,
		"error": {"code": "", "message": ""}, "home": "", "started": "2030-01-01T00:00:00Z"}], "next": "", "unreachable": []}`
	check := func(status int, answer string) error {
		return c.checkAnswer(input, status, http.Header{"Content-Type": {"application/json"}}, []byte(answer))
	}
	if err := check(200, page); err != nil {
		t.Fatal(err)
	}
	for right, wrong := range map[string]string{
		`"next": ""`: `"next": "", "more": 1`, `"code": ""`: `"code": "", "more": 1`, `"home": "",`: "",
		`"stuck"`: `"done"`, `[]`: `null`, `"version": 1`: `"version": "1"`,
	} {
		if check(200, strings.Replace(page, right, wrong, 1)) == nil {
			t.Errorf("%s passed for %s", wrong, right)
		}
	}
	if check(409, `{"error": {"code": "conflict", "message": ""}}`) == nil || check(400, `{"error": {"code": "odd", "message": ""}}`) == nil {
		t.Error("an error passed that is not described")
	}
}
