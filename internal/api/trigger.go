package api

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/go-hclog"
)

// HookPrefix is what the path of a webhook has before its trigger's name.
const HookPrefix = "/hooks/"

// hookReadTime bounds how long a sender, who may be anyone, can take over a body.
const hookReadTime = 2 * time.Minute

// Triggers lists the triggers of one peer.
type Triggers struct {
	Triggers []Trigger `json:"triggers" doc:"Those of this peer."`
}

// Trigger is a trigger that is registered, or one that was and still has events.
type Trigger struct {
	Name       string    `json:"name" doc:"Unique on its peer."`
	Registered bool      `json:"registered" doc:"False for one that is listed only because it still has events."`
	Source     string    `json:"source" doc:"The type of its source's block, such as files, webhook or call."`
	Process    string    `json:"process" doc:"What it starts."`
	Position   string    `json:"position" doc:"Where the source stands, in words."`
	URL        string    `json:"url,omitempty" doc:"A webhook's address."`
	Events     uint64    `json:"events" doc:"How many it has observed since it was registered."`
	Latest     time.Time `json:"latest,omitzero" doc:"When the last was observed."`
	Backlog    int       `json:"backlog" doc:"The events that have not started their instance."`
	Failed     int       `json:"failed" doc:"Of those, the ones that cannot."`

	Error       string `json:"error,omitempty" doc:"Why the last of those cannot."`
	ErrorID     string `json:"error_id,omitempty" doc:"The id of that one."`
	SourceError string `json:"source_error,omitempty" doc:"What hinders the source, such as a missing folder."`
}

func (t Triggers) filled() Triggers { return Triggers{Triggers: list(t.Triggers)} }

// Triggers lists the peer's triggers.
func (c *Client) Triggers(ctx context.Context) (Triggers, error) {
	return ask[Triggers](ctx, c, answerTime, http.MethodGet, "/v1/triggers", nil)
}

// accepted answers a webhook. The id is null if the event gets no instance.
type accepted struct {
	ID *string `json:"id" doc:"The event's instance, or null if the trigger's when is false."`
}

// NewHookHandler serves webhooks, and nothing else. Receive checks a request's secret.
func NewHookHandler(receive func(trigger string, r *http.Request) (id string, err error), logger hclog.Logger) http.Handler {
	s := &server{logger: logger}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		trigger, ok := strings.CutPrefix(r.URL.Path, HookPrefix)
		if !ok {
			s.noRoute(w, r)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(hookReadTime)) // every server of ours can
		s.dispatch(w, r, http.StatusAccepted, methods{http.MethodPost: func(*request) (any, error) {
			id, err := receive(strings.TrimSuffix(trigger, "/"), r)
			if id == "" {
				return accepted{}, err
			}
			return accepted{&id}, err
		}})
	})
}
