package api

import (
	"context"
	"net/http"
	"time"
)

// DefaultAbsence is how long a peer is away unless told otherwise.
const DefaultAbsence = time.Hour

// Membership is the part of a Backend by which peers pause and go. An empty name is the peer's own.
type Membership interface {
	Away(ctx context.Context, name string, length time.Duration) (Absence, error)
	Back(ctx context.Context, name string) (Absence, error)
	// Leave returns once this peer is marked as leaving, and then for at most wait until it has left.
	Leave(ctx context.Context, wait time.Duration) (Departure, error)
	// Departure changes nothing. It refuses as Leave would, and only it gives warnings.
	Departure(ctx context.Context) (Departure, error)
	// Stakes says what Remove would lose.
	Stakes(ctx context.Context, names []string) (Stakes, error)
	Remove(ctx context.Context, names []string) (Removal, error)
}

// Absence answers Away and Back.
type Absence struct {
	Peer     string    `json:"peer" doc:"Its name."`
	Until    time.Time `json:"until,omitzero" doc:"Absent once it is back."`
	Changed  bool      `json:"changed" doc:"False if it was so already."`
	Warnings []string  `json:"warnings" doc:"What suffers while it is away."`
}

// The stages of a Departure.
const (
	Staying = "staying"
	Leaving = "leaving"
	Left    = "left"
)

// Departure says how far a peer has got with leaving.
type Departure struct {
	Peer     string   `json:"peer" doc:"Its name."`
	Stage    string   `json:"stage" enum:"staying,leaving,left" doc:"How far it has got."`
	Running  int      `json:"running" doc:"The calls that it lets finish."`
	Seats    int      `json:"seats" doc:"How many it still runs, or keeps a copy of."`
	Obstacle string   `json:"obstacle,omitempty" doc:"What holds it up, in words."`
	Warnings []string `json:"warnings" doc:"What would go with it, such as its triggers. Only a GET gives them."`
}

// Stakes is what the cluster would lose with some peers, as far as the peers in reach can tell.
type Stakes struct {
	Peers []string `json:"peers" doc:"Their names."`
	Up    []string `json:"up" doc:"Those of them that answer."`

	Branches Affected `json:"branches" doc:"Instances that have a branch on one of them."`
	Homed    Affected `json:"homed" doc:"Instances under way whose home is one of them."`
	Records  Affected `json:"records" doc:"Instances whose home is one of them, and that may have ended."`
	Undos    Affected `json:"undos" doc:"Instances that go on, but need one of them to be undone."`

	Items       int      `json:"items" doc:"How many keys of items they own, those of revoked ones within the retention included."`
	Services    []string `json:"services" doc:"Those that would have no provider."`
	Unreachable []string `json:"unreachable" doc:"Other peers that did not answer."`
	Partial     bool     `json:"partial" doc:"True if there was too much to examine, or the backbone did not answer."`
}

// Affected counts instances, and names the newest few.
type Affected struct {
	Count     int      `json:"count" doc:"How many there are."`
	Instances []string `json:"instances" doc:"The ids of the newest 20."`
}

// Removal names the peers that are off the roster.
type Removal struct {
	Removed []string `json:"removed" doc:"The names of the peers."`
}

type peersBody struct {
	Peers []string `json:"peers" doc:"At least one name."`
}

func (a Absence) filled() Absence {
	a.Warnings = list(a.Warnings)
	return a
}

func (d Departure) filled() Departure {
	d.Warnings = list(d.Warnings)
	return d
}

func (s Stakes) filled() Stakes {
	s.Peers, s.Up, s.Services, s.Unreachable = list(s.Peers), list(s.Up), list(s.Services), list(s.Unreachable)
	for _, affected := range []*Affected{&s.Branches, &s.Homed, &s.Records, &s.Undos} {
		affected.Instances = list(affected.Instances)
	}
	return s
}

func (r Removal) filled() Removal { return Removal{list(r.Removed)} }

func (s *server) away(r *request) (any, error) {
	name, length := r.text("name"), r.duration("for", DefaultAbsence)
	r.decode(&struct{}{})
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Away(r.Context(), name, length))
}

func (s *server) back(r *request) (any, error) {
	name := r.text("name")
	r.decode(&struct{}{})
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Back(r.Context(), name))
}

func (s *server) leave(r *request) (any, error) {
	wait := r.duration("wait", 0)
	r.decode(&struct{}{})
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Leave(r.Context(), wait))
}

func aboutPeers[T filler[T]](act func(context.Context, []string) (T, error)) operation {
	return func(r *request) (any, error) {
		var body peersBody
		r.decode(&body)
		if len(body.Peers) == 0 {
			r.fail(Errorf(CodeInvalid, `no peers: send {"peers": [NAME]}`))
		}
		if err := r.check(); err != nil {
			return nil, err
		}
		return filled(act(r.Context(), body.Peers))
	}
}

// Away announces a peer's absence.
func (c *Client) Away(ctx context.Context, name string, length time.Duration) (Absence, error) {
	return ask[Absence](ctx, c, answerTime, http.MethodPost, "/v1/peer/away"+query("name", name, "for", length.String()), nil)
}

// Back ends a peer's absence.
func (c *Client) Back(ctx context.Context, name string) (Absence, error) {
	return ask[Absence](ctx, c, answerTime, http.MethodPost, "/v1/peer/back"+query("name", name), nil)
}

// Leave has the peer leave its cluster. Repeating it gives the progress.
func (c *Client) Leave(ctx context.Context, wait time.Duration) (Departure, error) {
	return ask[Departure](ctx, c, answerTime+wait, http.MethodPost, "/v1/peer/leave"+query("wait", unlessZero(wait)), nil)
}

// Departure says whether the peer can leave, and what would go with it.
func (c *Client) Departure(ctx context.Context) (Departure, error) {
	return ask[Departure](ctx, c, answerTime, http.MethodGet, "/v1/peer/leave", nil)
}

// Stakes says what a removal would lose.
func (c *Client) Stakes(ctx context.Context, names []string) (Stakes, error) {
	return ask[Stakes](ctx, c, answerTime, http.MethodPost, "/v1/peer/stakes", peersBody{names})
}

// Remove takes peers off the roster for good.
func (c *Client) Remove(ctx context.Context, names []string) (Removal, error) {
	return ask[Removal](ctx, c, answerTime, http.MethodPost, "/v1/peer/remove", peersBody{names})
}
