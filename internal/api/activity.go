package api

import (
	"context"
	"net/http"
	"time"
)

// Activity is what the peers have done and are doing.
type Activity struct {
	Peers       []PeerActivity `json:"peers"`
	Unreachable []string       `json:"unreachable"`
}

// PeerActivity is one peer's part. Its counts only grow, from Since.
type PeerActivity struct {
	Name     string            `json:"name"`
	Since    time.Time         `json:"since"`
	Handoffs []Handoffs        `json:"handoffs"`
	Started  uint64            `json:"started"`
	Ended    map[string]uint64 `json:"ended"` // by final status
	Calls    uint64            `json:"calls"`

	Live     int               `json:"live"`
	Stuck    int               `json:"stuck"`
	Running  int               `json:"running"`
	Queued   int               `json:"queued"`
	Services []ServiceActivity `json:"services"`
}

// Handoffs counts the work that a peer has handed to another.
type Handoffs struct {
	To    string `json:"to"`
	Count uint64 `json:"count"`
}

// ServiceActivity is the calls of a service that a peer provides.
type ServiceActivity struct {
	Name        string `json:"name"`
	Calls       uint64 `json:"calls"`
	Running     int    `json:"running"`
	Queued      int    `json:"queued"`
	Concurrency int    `json:"concurrency"`
}

func (a Activity) filled() Activity {
	return Activity{Peers: fillEach(a.Peers), Unreachable: list(a.Unreachable)}
}

func (p PeerActivity) filled() PeerActivity {
	ended := map[string]uint64{}
	for _, status := range Statuses() {
		if Final(status) {
			ended[status] = p.Ended[status]
		}
	}
	p.Handoffs, p.Services, p.Ended = list(p.Handoffs), list(p.Services), ended
	return p
}

// Activity returns what the peers have done and are doing.
func (c *Client) Activity(ctx context.Context) (Activity, error) {
	return ask[Activity](ctx, c, answerTime, http.MethodGet, "/v1/activity", nil)
}
