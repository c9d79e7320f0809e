package api

import (
	"encoding/json"
	"time"
)

// Peers is the roster.
type Peers struct {
	Peers []Peer `json:"peers"`
}

// Peer is one member.
type Peer struct {
	Name      string    `json:"name"`
	ID        string    `json:"id"`
	Status    string    `json:"status"`   // up, down or away
	Backbone  bool      `json:"backbone"` // a voter
	Leader    bool      `json:"leader"`
	Self      bool      `json:"self"`
	Addresses []string  `json:"addresses"`
	AwayUntil time.Time `json:"away_until,omitzero"`
	Leaving   bool      `json:"leaving"`
}

// Ticket lets peers join.
type Ticket struct {
	Ticket  string    `json:"ticket"`
	Expires time.Time `json:"expires"`
}

// Services lists every service that has a provider.
type Services struct {
	Services []Service `json:"services"`
	Partial  bool      `json:"partial,omitempty"` // the backbone did not answer: only what this peer holds
}

// Service is a name and its providers.
type Service struct {
	Name      string     `json:"name"`
	Providers []Provider `json:"providers"`
}

// Provider is one peer's offer of a service.
type Provider struct {
	Peer        string            `json:"peer"`
	Load        float64           `json:"load"`
	Up          bool              `json:"up"`
	Concurrency int               `json:"concurrency"`
	Cost        float64           `json:"cost"`
	Labels      map[string]string `json:"labels"`
}

// Registered names the blocks that a request registered.
type Registered struct {
	Services []string `json:"services"`
	Triggers []string `json:"triggers"`
	Warnings []string `json:"warnings"`
}

// Deployment is the result of a deploy.
type Deployment struct {
	Processes []Deployed `json:"processes"`
	Warnings  []string   `json:"warnings"`
}

// Deployed is one process of a deploy.
type Deployed struct {
	Name    string `json:"name"`
	Version int    `json:"version"`
	Changed bool   `json:"changed"`
}

// Processes lists what is deployed.
type Processes struct {
	Processes []Process `json:"processes"`
	Partial   bool      `json:"partial,omitempty"` // the backbone did not answer: only what this peer holds
}

// Process is the current version of a deployed process.
type Process struct {
	Name        string    `json:"name"`
	Version     int       `json:"version"`
	Hash        string    `json:"hash"`
	Description string    `json:"description"`
	Inputs      []Input   `json:"inputs"`
	Services    []string  `json:"services"`
	Failover    bool      `json:"failover,omitempty"`
	Deployed    time.Time `json:"deployed,omitzero"`
	Schedule    *Schedule `json:"schedule,omitempty"`
}

// Schedule says when a process starts by itself.
type Schedule struct {
	Cron     string          `json:"cron"`
	Timezone string          `json:"timezone"`
	Input    json.RawMessage `json:"input"`
	Overlap  string          `json:"overlap"`
	CatchUp  string          `json:"catch_up"`
	Next     time.Time       `json:"next,omitzero"` // only the backbone knows it
}

// Input is one typed field of a process's input.
type Input struct {
	Name        string          `json:"name"`
	Type        string          `json:"type"`
	Default     json.RawMessage `json:"default,omitempty"`
	Description string          `json:"description,omitempty"`
}

// Replica is what one peer holds and subscribes to.
type Replica struct {
	Fragments     []Fragment          `json:"fragments"`
	Providers     map[string][]string `json:"providers"`
	Subscriptions []string            `json:"subscriptions"`
}

// Fragment is what a peer holds of one version of a process.
type Fragment struct {
	Process string   `json:"process"`
	Version int      `json:"version"`
	Steps   []string `json:"steps"` // those that this peer can run
	Whole   bool     `json:"whole"` // it holds the whole definition
}
