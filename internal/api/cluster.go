package api

import (
	"encoding/json"
	"time"
)

// Peers is the roster.
type Peers struct {
	Peers []Peer `json:"peers" doc:"Every member."`
}

// Peer is one member.
type Peer struct {
	Name      string    `json:"name" doc:"Unique in the cluster."`
	ID        string    `json:"id" doc:"Its libp2p identity."`
	Status    string    `json:"status" enum:"up,down,away" doc:"As the backbone's leader last saw it."`
	Backbone  bool      `json:"backbone" doc:"True for a voter."`
	Leader    bool      `json:"leader" doc:"True for the voter that leads."`
	Self      bool      `json:"self" doc:"True for the peer that answers."`
	Addresses []string  `json:"addresses" doc:"Where other peers reach it."`
	AwayUntil time.Time `json:"away_until,omitzero" doc:"The end of its announced absence."`
	Leaving   bool      `json:"leaving" doc:"True while it hands over its work."`
}

// Ticket lets peers join.
type Ticket struct {
	Ticket  string    `json:"ticket" doc:"For osiris up --join. Any number of peers can use it, so keep it secret."`
	Expires time.Time `json:"expires" doc:"When it is no longer taken."`
}

// Services lists every service that has a provider.
type Services struct {
	Services []Service `json:"services" doc:"Those that have a provider."`
	Partial  bool      `json:"partial,omitempty" doc:"True if the backbone did not answer, so that this is only what this peer holds."`
}

// Service is a name and its providers.
type Service struct {
	Name      string     `json:"name" doc:"What steps call it by."`
	Providers []Provider `json:"providers" doc:"The peers that offer it."`
}

// Provider is one peer's offer of a service.
type Provider struct {
	Peer        string            `json:"peer" doc:"Its name."`
	Load        float64           `json:"load" doc:"Its queued and running calls over its concurrency."`
	Up          bool              `json:"up" doc:"False if the peer cannot take calls now."`
	Concurrency int               `json:"concurrency" doc:"How many calls it runs at a time."`
	Cost        float64           `json:"cost" doc:"What a step that prefers cost goes by."`
	Labels      map[string]string `json:"labels" doc:"The service's labels, over those of its peer."`
	Allow       []string          `json:"allow,omitempty" doc:"The roles that it admits, beside admin. Absent if it admits all."`
}

// Registered names the blocks that a request registered.
type Registered struct {
	Services []string `json:"services" doc:"The names of the files' services."`
	Triggers []string `json:"triggers" doc:"The names of the files' triggers."`
	Sources  []string `json:"sources" doc:"The names of the files' sources."`
	Views    []string `json:"views" doc:"The names of the files' views."`
	Warnings []string `json:"warnings" doc:"What may not work as meant, such as a trigger whose process is missing."`
}

// Deployment is the result of a deploy.
type Deployment struct {
	Processes []Deployed `json:"processes" doc:"One for each process in the files."`
	Warnings  []string   `json:"warnings" doc:"What may not work as meant, such as a service with no provider."`
}

// Deployed is one process of a deploy.
type Deployed struct {
	Name    string `json:"name" doc:"The process."`
	Version int    `json:"version" doc:"Its current version, from 1."`
	Changed bool   `json:"changed" doc:"False if the definition was the current one already."`
}

// Processes lists what is deployed.
type Processes struct {
	Processes []Process `json:"processes" doc:"Those that are deployed."`
	Partial   bool      `json:"partial,omitempty" doc:"True if the backbone did not answer, so that this is only what this peer holds."`
}

// Process is the current version of a deployed process.
type Process struct {
	Name        string    `json:"name" doc:"What it is started by."`
	Version     int       `json:"version" doc:"From 1, or 0 for a definition that is not deployed."`
	Hash        string    `json:"hash" doc:"Identifies the definition."`
	Description string    `json:"description" doc:"As the process gives it; may be empty."`
	Inputs      []Input   `json:"inputs" doc:"Its typed inputs. With none, it takes any JSON value."`
	Services    []string  `json:"services" doc:"Those that it calls."`
	Failover    bool      `json:"failover,omitempty" doc:"True if its instances survive the loss of a peer."`
	Allow       []string  `json:"allow,omitempty" doc:"The roles that may start, signal, cancel and retry it, beside admin. Absent if every operator may."`
	Deployed    time.Time `json:"deployed,omitzero" doc:"When this version was deployed. Absent from the definition of an instance or of a file."`
	Schedule    *Schedule `json:"schedule,omitempty" doc:"When it starts by itself."`
}

// Schedule says when a process starts by itself.
type Schedule struct {
	Cron     string          `json:"cron" doc:"Five fields, or the likes of @daily and @every 90s."`
	Timezone string          `json:"timezone" doc:"The zone that cron is read in."`
	Input    json.RawMessage `json:"input" doc:"The JSON value that each instance gets."`
	Overlap  string          `json:"overlap" enum:"skip,queue,allow" doc:"What becomes of an occurrence while the last instance is under way."`
	CatchUp  string          `json:"catch_up" doc:"How late a missed occurrence still fires, as a duration."`
	Next     time.Time       `json:"next,omitzero" doc:"The next firing. Only in the listing, and only if the backbone answered."`
}

// Input is one typed field of a process's input.
type Input struct {
	Name        string          `json:"name" doc:"The field."`
	Type        string          `json:"type" doc:"In Terraform's syntax, such as list(string)."`
	Default     json.RawMessage `json:"default,omitempty" doc:"Absent if the field is required."`
	Description string          `json:"description,omitempty" doc:"As the process gives it."`
}

// Replica is what one peer holds and subscribes to.
type Replica struct {
	Fragments     []Fragment          `json:"fragments" doc:"The parts of processes that it holds."`
	Providers     map[string][]string `json:"providers" doc:"For each service that it may route to, the peers that provide it."`
	Subscriptions []string            `json:"subscriptions" doc:"The topics that it follows."`
}

// Fragment is what a peer holds of one version of a process.
type Fragment struct {
	Process string   `json:"process" doc:"The process's name."`
	Version int      `json:"version" doc:"From 1."`
	Steps   []string `json:"steps" doc:"Those that this peer can run."`
	Whole   bool     `json:"whole" doc:"True if it holds the whole definition."`
}
