package api

import (
	"encoding/json"
	"net/http"
)

// A route is one method of one path. The mux and the OpenAPI document are both made from it.
type route struct {
	line    string // "GET /v1/peers"
	id      string // what generated clients call it; kept for good
	needs   need   // who may use it
	summary string
	about   string // more, in CommonMark; may be empty
	params  []param

	// Body and answer are zero values of the Go types that travel as JSON, or a media.
	body, answer any
	optionalBody bool
	events       []any  // the data of the server-sent events that it may answer with instead
	answers      string // describes the answer
	status       int    // of the answer, if not 200

	// Refusals says when it gives which code, beyond those that any route may give.
	refusals when
	// PlainRefusals replaces all those, by status, for a handler whose errors are text.
	plainRefusals map[int]string
	// Credentials names the schemes of which it needs one, if they are not those that its path implies.
	credentials []string

	handle operation // nil if another handler serves it
}

type when map[string]string

// A media is the content type of a body that is not JSON.
type media string

type section struct {
	name, about string
	routes      []route
}

// table lists every route. To add one:
//
//  1. Give it an entry here, with the role that it needs and each parameter of its path and query.
//  2. Give each field of its Go types a `doc:"…"` tag, and an `enum:"a,b"` tag if its values are fixed for good.
//     A field is required unless it has omitempty or omitzero, and only a pointer or a json.RawMessage may be null.
//  3. Ask a real peer for it in TestTheAPIDoesAsItsDocumentSays, in node/openapi_test.go.
func (s *server) table() []section {
	return []section{
		{"instances", "Runs of processes. Any peer answers for all of them.", s.instanceRoutes()},
		{"bulk", "Many instances at once. A preview turns a filter into ids, and an action takes only ids.", s.bulkRoutes()},
		{"processes", "What is deployed to the cluster.", s.processRoutes()},
		{"definitions", "The versions, sources and graphs of processes.", s.definitionRoutes()},
		{"services", "Services, triggers, sources and views, which are registered on one peer and stay there.", s.serviceRoutes()},
		{"items", "JSON values that peers share under keys, and their changes.", s.itemRoutes()},
		{"catalog", "Resources that are described in RDF, and rules that select them.", s.catalogRoutes()},
		{"sources", "The SQL databases that peers reach, and queries over them.", s.sourceRoutes()},
		{"views", "Queries over SQL sources that are kept up to date, and their changes.", s.viewRoutes()},
		{"peers", "The members of the cluster.", s.peerRoutes()},
		{"upkeep", "Watching over a peer and its cluster.", s.upkeepRoutes()},
		{"access", "Named tokens and their roles, which hold on every peer.", s.directoryRoutes()},
		{"sessions", "Stand-ins for a token, for a browser. They hold on one peer, and end when it stops or the token ends.", s.sessionRoutes()},
	}
}

var (
	idParam      = textParam("id", "The instance's id, or any beginning of it that is unique.")
	waitParam    = durationParam("wait", "Hold the answer until the instance is final or stuck, for at most this long. Its `status` tells which.")
	processParam = textParam("process", "Only instances of this process.")
	triggerParam = textParam("trigger", "Only instances of this trigger, and its events that cannot start.")
	olderParam   = durationParam("older_than", "Only instances that started more than this long ago.")
	traceParam   = headerParam("traceparent", "A W3C trace context, which makes the instance part of that trace.")
	peerParam    = textParam("name", "The peer. The default is the one that is asked.")
)

const (
	noInstance = "There is no such instance, or it is past the retention."
	notAllowed = "The token lacks the role `operator`, or the process's `allow` does not admit it."
	noPeer     = "There is no such peer."
)

func (s *server) instanceRoutes() []route {
	return []route{{
		line: "POST /v1/instances", id: "startInstance", needs: operator, handle: s.start,
		summary: "Start an instance",
		about:   "Answers once the start is on disk. Only a start with a `key` is safe to repeat.",
		params:  []param{waitParam, traceParam},
		body:    StartRequest{}, answer: Instance{}, answers: "The instance, without its steps.",
		refusals: when{
			CodeDenied:     notAllowed,
			CodeNotFound:   "There is no such process or service.",
			CodeConflict:   "The key was used with another input.",
			CodeOverloaded: "The backlog is full. Nothing was started.",
		},
	}, {
		line: "GET /v1/instances", id: "listInstances", needs: viewer, handle: s.instances,
		summary: "List instances",
		about:   "Newest first, from the whole cluster. Final ones are included for as long as they are kept.",
		params: []param{
			processParam,
			choiceParam("status", "Only instances with this status.", Statuses()...),
			textParam("key", "Only instances that were started with this key."),
			triggerParam,
			textParam("prefix", "Only ids that begin so."),
			flagParam("active", "Only instances that are not final.", false),
			flagParam("oldest", "Oldest first.", false),
			flagParam("waiting", "Add `waiting` to those that wait.", false),
			flagParam("values", "If false, inputs and outputs are null, and events are left out.", true),
			countParam("limit", "The size of a page: 100 by default. More than 1,000 gives 1,000. A page may be shorter and yet not the last."),
			textParam("after", "The `next` of the page before."),
		},
		answer: Instances{}, answers: "One page.",
	}, {
		line: "GET /v1/instances/{id}", id: "getInstance", needs: viewer, handle: s.inspect,
		summary: "Get an instance, or wait for it",
		params: []param{
			idParam, waitParam,
			textParam("call", "Only the attempts of the call with this idempotency key."),
			countParam("last", "Only so many of the newest steps, and of the newest actions."),
			flagParam("values", "If false, the steps' inputs and outputs are null.", true),
		},
		answer: Instance{}, answers: "The instance, with `waiting`, `steps` and `actions`.",
		refusals: when{CodeNotFound: noInstance},
	}, {
		line: "POST /v1/instances/{id}/signals/{name}", id: "signalInstance", needs: operator, handle: s.signal,
		summary: "Send a signal",
		about:   "The body is the payload: any JSON value, or null if it is empty. A signal is kept until a `wait` block takes it.",
		params: []param{
			idParam, textParam("name", "The signal."),
			textParam("key", "Drop the signal if one with this name and key came before, which makes it safe to repeat."),
		},
		body: json.RawMessage{}, optionalBody: true, answer: Receipt{}, answers: "The signal is on disk.",
		refusals: when{CodeDenied: notAllowed, CodeNotFound: noInstance, CodeConflict: "The instance has ended."},
	}, {
		line: "POST /v1/instances/{id}/cancel", id: "cancelInstance", needs: operator, handle: s.cancel,
		summary: "Stop an instance and undo what it did",
		about:   "One that is past a pivot, already compensating or final is left as it is, and `changed` is false.",
		params:  []param{idParam, flagParam("force", "End it at once as `terminated`, and undo nothing.", false)},
		answer:  Receipt{}, answers: "The request is on disk. The undoing may still be under way.",
		refusals: when{CodeDenied: notAllowed, CodeNotFound: noInstance},
	}, {
		line: "POST /v1/instances/{id}/retry", id: "retryInstance", needs: operator, handle: s.retry,
		summary: "Free a stuck instance",
		about:   "Tries again what it could not do, with the same idempotency key.",
		params:  []param{idParam, flagParam("skip", "Go on as if the call had succeeded.", false)},
		body:    retryBody{}, optionalBody: true, answer: Receipt{}, answers: "The request is on disk.",
		refusals: when{CodeDenied: notAllowed, CodeNotFound: noInstance, CodeConflict: "The instance is not stuck."},
	}, {
		line: "GET /v1/locks", id: "listLocks", needs: viewer, handle: s.locks,
		summary: "List the names that instances hold or wait for",
		about:   "These are the names in `reads` and `writes`. It needs the backbone.",
		params:  []param{textParam("prefix", "Only names that begin so.")},
		answer:  Locks{}, answers: "Up to 1,000 names.",
	}}
}

func (s *server) bulkRoutes() []route {
	const tally = "The changes are on disk. A failure for some instances is counted, and is no error."
	return []route{{
		line: "GET /v1/bulk/cancel", id: "previewCancel", needs: viewer, handle: preview(CheckCancellable, s.backend.PreviewCancel),
		summary: "Find the instances to cancel",
		about:   "Changes nothing. With no parameter it picks all instances that are not final.",
		params:  []param{processParam, choiceParam("status", "Only instances with this status.", Running, Compensating, Stuck), triggerParam, olderParam},
		answer:  Preview{}, answers: "What a cancel would touch.",
	}, {
		line: "POST /v1/bulk/cancel", id: "cancelInstances", needs: operator, handle: s.cancelMany,
		summary: "Cancel up to 1,000 instances",
		about:   "It is safe to repeat.",
		body:    BulkCancel{}, answer: Tally{}, answers: tally,
	}, {
		line: "GET /v1/bulk/retry", id: "previewRetry", needs: viewer, handle: preview(CheckRetriable, s.backend.PreviewRetry),
		summary: "Find the instances to retry",
		about:   "Changes nothing. With no parameter it picks all instances that are stuck.",
		params:  []param{processParam, choiceParam("status", "No other status can be retried.", Stuck), triggerParam, olderParam},
		answer:  Preview{}, answers: "What a retry would touch.",
	}, {
		line: "POST /v1/bulk/retry", id: "retryInstances", needs: operator, handle: s.retryMany,
		summary: "Free up to 1,000 stuck instances",
		about:   "One that is no longer stuck counts as unchanged.",
		body:    BulkRetry{}, answer: Tally{}, answers: tally,
	}}
}

func (s *server) processRoutes() []route {
	return []route{{
		line: "POST /v1/processes", id: "deployProcesses", needs: admin, handle: upload(s.backend.Deploy),
		summary: "Deploy the processes in HCL files",
		about:   "A changed definition gets the next version, and an unchanged one makes none. If a file has errors, nothing is deployed.",
		body:    filesBody{}, answer: Deployment{}, answers: "The reachable peers concerned have the change.",
	}, {
		line: "GET /v1/processes", id: "listProcesses", needs: viewer, handle: listing(s.backend.Processes),
		summary: "List the deployed processes",
		answer:  Processes{}, answers: "The current version of each.",
	}, {
		line: "DELETE /v1/processes/{name}", id: "undeployProcess", needs: admin, handle: removal(s.backend.Undeploy),
		summary: "Withdraw a process",
		about:   "Instances under way run to their end.",
		params:  []param{textParam("name", "The process.")},
		answer:  Removed{}, answers: "It can no longer be started.",
		refusals: when{CodeNotFound: "No such process is deployed."},
	}}
}

func (s *server) serviceRoutes() []route {
	return []route{{
		line: "POST /v1/services", id: "registerServices", needs: admin, handle: upload(s.backend.Register),
		summary: "Register the services, triggers, sources and views in HCL files on this peer",
		about:   "The peer keeps them across restarts. A block replaces one of the same kind and name.",
		body:    filesBody{}, answer: Registered{}, answers: "What is now registered.",
	}, {
		line: "GET /v1/services", id: "listServices", needs: viewer, handle: listing(s.backend.Services),
		summary: "List the cluster's services",
		answer:  Services{}, answers: "Each service that has a provider.",
	}, {
		line: "DELETE /v1/services/{name}", id: "unregisterService", needs: admin, handle: removal(s.backend.Unregister),
		summary: "Take a service, a trigger, a source or a view off this peer",
		params:  []param{textParam("name", "Its name, or `service:NAME`, `trigger:NAME`, `source:NAME` or `view:NAME`.")},
		answer:  Removed{}, answers: "It is no longer registered.",
		refusals: when{CodeNotFound: "This peer has nothing of that name.", CodeConflict: "Blocks of several types have the name."},
	}, {
		line: "GET /v1/triggers", id: "listTriggers", needs: viewer, handle: listing(s.backend.Triggers),
		summary: "List this peer's triggers",
		answer:  Triggers{}, answers: "Those that are registered, and those that still have events.",
	}, {
		line: "POST " + HookPrefix + "{name}", id: "callWebhook", needs: anyone, // see NewHookHandler
		summary:     "Give an event to a webhook trigger",
		about:       "The body is JSON, a form or text, and becomes `event.body`. A request with the `id` of an earlier one gets that one's instance.",
		credentials: []string{hookSecretScheme, hookSignatureScheme},
		params:      []param{textParam("name", "The trigger."), traceParam},
		body:        media("*/*"), optionalBody: true, status: http.StatusAccepted, answer: accepted{}, answers: "The event is on disk.",
		refusals: when{
			CodeUnauthorized: "The secret or the signature is missing or wrong.",
			CodeNotFound:     "This peer has no such webhook.",
			CodeOverloaded:   "The backlog is full. The event was not taken.",
		},
	}}
}

func (s *server) peerRoutes() []route {
	const cannotLeave = "The peer cannot leave; the message says why."
	const cannotRemove = "They cannot be removed; the message says why."
	return []route{{
		line: "GET /v1/peers", id: "listPeers", needs: viewer, handle: listing(s.backend.Peers),
		summary: "List the members",
		answer:  Peers{}, answers: "The roster.",
	}, {
		line: "POST /v1/tickets", id: "createTicket", needs: admin, handle: s.invite,
		summary: "Make a ticket with which peers can join",
		params:  []param{durationParam("ttl", "How long it lasts: `24h` by default.")},
		answer:  Ticket{}, answers: "The ticket.",
	}, {
		line: "POST /v1/peer/away", id: "beginAbsence", needs: admin, handle: s.away,
		summary: "Announce a peer's absence",
		about:   "It gets no new calls. While it is off, nothing takes over its instances or replaces it as a voter. Repeat it to prolong it.",
		params:  []param{peerParam, durationParam("for", "How long, from 1 s to 30 days: `1h` by default.")},
		answer:  Absence{}, answers: "The peer is away.",
		refusals: when{CodeNotFound: noPeer, CodeConflict: "The peer is leaving."},
	}, {
		line: "POST /v1/peer/back", id: "endAbsence", needs: admin, handle: s.back,
		summary: "End a peer's absence early",
		params:  []param{peerParam},
		answer:  Absence{}, answers: "The peer is not away.",
		refusals: when{CodeNotFound: noPeer},
	}, {
		line: "GET /v1/peer/leave", id: "getDeparture", needs: viewer, handle: listing(s.backend.Departure),
		summary: "Say whether this peer can leave, and what would go with it",
		answer:  Departure{}, answers: "Its stage, with warnings. Nothing was changed.",
		refusals: when{CodeConflict: cannotLeave},
	}, {
		line: "POST /v1/peer/leave", id: "leaveCluster", needs: admin, handle: s.leave,
		summary: "Have this peer hand over its work and leave",
		about:   "It cannot be taken back. Repeat it for the progress.",
		params:  []param{durationParam("wait", "Hold the answer until it has left, for at most this long.")},
		answer:  Departure{}, answers: "How far it has got.",
		refusals: when{CodeConflict: cannotLeave},
	}, {
		line: "POST /v1/peer/stakes", id: "previewRemoval", needs: admin, handle: aboutPeers(s.backend.Stakes),
		summary: "Say what removing peers would lose",
		body:    peersBody{}, answer: Stakes{}, answers: "What the peers in reach can tell. Nothing was changed.",
		refusals: when{CodeNotFound: noPeer, CodeConflict: cannotRemove},
	}, {
		line: "POST /v1/peer/remove", id: "removePeers", needs: admin, handle: aboutPeers(s.backend.Remove),
		summary: "Give up other peers for good",
		about:   "Instances that they held end as `lost`, unless they have `failover`.",
		body:    peersBody{}, answer: Removal{}, answers: "They are off the roster.",
		refusals: when{CodeNotFound: noPeer, CodeConflict: cannotRemove},
	}}
}

func (s *server) sessionRoutes() []route {
	return []route{{
		line: "POST " + sessionRoute + "/codes", id: "createSignInCode", needs: anyToken, handle: s.issueCode,
		summary: "Make a sign-in code",
		answer:  SignInCode{}, answers: "A code that can be used once, within 5 minutes.",
		refusals: when{CodeUnauthorized: "The token is missing or wrong, or is that of a session."},
	}, {
		line: "POST " + sessionRoute, id: "signIn", needs: anyone, handle: s.signIn,
		summary:     "Exchange a sign-in code for a session",
		credentials: []string{},
		body:        redeemBody{}, answer: Session{}, answers: "A session of 12 hours at most, with the name and the roles of the token that made the code.",
		refusals: when{CodeUnauthorized: "The code has been used, has expired or is for another peer."},
	}, {
		line: "GET " + sessionRoute, id: "getBearer", needs: anyToken, handle: s.showBearer,
		summary: "Say whom the token that is sent stands for",
		answer:  Bearer{}, answers: "Its name and roles.",
	}, {
		line: "DELETE " + sessionRoute, id: "signOut", needs: anyToken, handle: s.signOut,
		summary: "End the session whose token is sent",
		answer:  signedOut{}, answers: "No session has that token now.",
	}}
}

func (s *server) upkeepRoutes() []route {
	const thisDocument = "An OpenAPI 3.1 document."
	return []route{{
		line: "GET /healthz", id: "getHealth", needs: anyone, handle: health,
		summary: "Tell that this peer is ready",
		answer:  healthBody{}, answers: "It is ready.",
	}, {
		line: "GET /metrics", id: "getMetrics", needs: anyone, // see package telemetry
		summary: "Get this peer's metrics",
		answer:  media("text/plain"), answers: "Prometheus's text format.",
		plainRefusals: map[int]string{http.StatusServiceUnavailable: "Too many scrapes are under way."},
	}, {
		line: "GET /v1/activity", id: "getActivity", needs: viewer, handle: listing(s.backend.Activity),
		summary: "Count what the peers have done and are doing",
		about:   "The difference between two answers gives rates.",
		answer:  Activity{}, answers: "The counts of each peer that answered.",
	}, {
		line: "GET /v1/doctor", id: "diagnose", needs: viewer, handle: listing(s.backend.Doctor),
		summary: "Examine the cluster",
		answer:  Diagnosis{}, answers: "What was found, within about 5 s.",
	}, {
		line: "GET /v1/replica", id: "getReplica", needs: viewer, handle: listing(s.backend.Replica),
		summary: "Show what this peer holds and subscribes to",
		answer:  Replica{}, answers: "Its part of the metadata.",
	}, {
		line: "GET /v1/backup", id: "downloadBackup", needs: admin, handle: s.backup,
		summary: "Download a backup of this peer",
		about:   "A client that takes nothing for 2 minutes is cut off.",
		answer:  media("application/octet-stream"), answers: "A file for `osiris restore`.",
		refusals: when{CodeConflict: "The peer is leaving."},
	}, {
		line: "GET /v1/openapi.json", id: "getOpenAPI", needs: anyToken, handle: s.openAPI,
		summary: "Get this document",
		answer:  json.RawMessage{}, answers: thisDocument,
	}, {
		line: "GET /openapi.json", id: "getPublicOpenAPI", needs: anyone, handle: s.openAPI,
		summary: "Get this document without a token",
		answer:  json.RawMessage{}, answers: thisDocument,
	}}
}
