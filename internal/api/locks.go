package api

import (
	"context"
	"net/http"
)

// The modes in which a name is held or wanted.
const (
	ModeRead  = "read"
	ModeWrite = "write"
	ModeFree  = "free" // nobody holds it, and the first in its queue waits for another name too
)

// Locks lists the names in use. Each More counts what was left out.
type Locks struct {
	Locks     []Lock `json:"locks" doc:"The names in use."`
	MoreLocks int    `json:"more_locks" doc:"How many more there are."`
}

// Lock is a name that is held or waited for. Children appear under the id of their first ancestor.
type Lock struct {
	Name        string   `json:"name" doc:"As given in reads or writes."`
	Mode        string   `json:"mode" enum:"read,write,free" doc:"It is free if those in its queue wait for another name too."`
	Holders     []string `json:"holders" doc:"Up to 100 ids. A child appears under the id of its first ancestor."`
	MoreHolders int      `json:"more_holders" doc:"How many more hold it."`
	Waiters     []Waiter `json:"waiters" doc:"Up to 100, in the order of service."`
	MoreWaiters int      `json:"more_waiters" doc:"How many more wait."`
}

// Waiter is one place in a name's queue.
type Waiter struct {
	Instance string `json:"instance" doc:"Its id."`
	Mode     string `json:"mode" enum:"read,write" doc:"How it wants the name."`
}

// Hold is a name that an instance holds.
type Hold struct {
	Name string `json:"name" doc:"As given in reads or writes."`
	Mode string `json:"mode" enum:"read,write" doc:"How it is held."`
}

func (l Locks) filled() Locks {
	l.Locks = fillEach(l.Locks)
	return l
}

func (l Lock) filled() Lock {
	l.Holders, l.Waiters = list(l.Holders), list(l.Waiters)
	return l
}

func (s *server) locks(r *request) (any, error) {
	prefix := r.text("prefix")
	if err := r.check(); err != nil {
		return nil, err
	}
	return filled(s.backend.Locks(r.Context(), prefix))
}

// Locks lists the names in use that have a prefix.
func (c *Client) Locks(ctx context.Context, prefix string) (Locks, error) {
	return ask[Locks](ctx, c, answerTime, http.MethodGet, "/v1/locks"+query("prefix", prefix), nil)
}
