package api

import (
	"context"
	"net/http"
	"time"
)

// Activity is what the peers have done and are doing.
type Activity struct {
	Peers       []PeerActivity `json:"peers" doc:"Those that answered."`
	Unreachable []string       `json:"unreachable" doc:"Those that did not."`
}

// PeerActivity is one peer's part. Its counts only grow, from Since.
type PeerActivity struct {
	Name     string            `json:"name" doc:"The peer."`
	Since    time.Time         `json:"since" doc:"When it began to count. Its counts only grow until this changes."`
	Handoffs []Handoffs        `json:"handoffs" doc:"The work that it has handed to other peers."`
	Started  uint64            `json:"started" doc:"How many instances have started with their home there."`
	Ended    map[string]uint64 `json:"ended" doc:"How many have ended there, by final status."`
	Calls    uint64            `json:"calls" doc:"How many attempts at its services have ended."`

	Live     int               `json:"live" doc:"The instances at home there that are not final now."`
	Stuck    int               `json:"stuck" doc:"Of those, the ones that are stuck."`
	Running  int               `json:"running" doc:"The calls that run there now."`
	Queued   int               `json:"queued" doc:"The calls that wait there now."`
	Services []ServiceActivity `json:"services" doc:"The same for each service that it provides."`
}

// Handoffs counts the work that a peer has handed to another.
type Handoffs struct {
	To    string `json:"to" doc:"The other peer."`
	Count uint64 `json:"count" doc:"How many hand-offs went there."`
}

// ServiceActivity is the calls of a service that a peer provides.
type ServiceActivity struct {
	Name        string `json:"name" doc:"The service."`
	Calls       uint64 `json:"calls" doc:"How many attempts have ended."`
	Running     int    `json:"running" doc:"The calls that run now."`
	Queued      int    `json:"queued" doc:"The calls that wait now."`
	Concurrency int    `json:"concurrency" doc:"How many may run at a time."`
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
