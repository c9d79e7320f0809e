package flow

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/plan"
)

const (
	defaultAttempts      = 3
	defaultBackoff       = time.Second
	defaultMaxBackoff    = time.Minute
	defaultPatience      = time.Hour
	defaultGatherTimeout = 30 * time.Second
	// leastBackoff keeps a call that is retried for ever from filling the disk with its history.
	leastBackoff = time.Millisecond
)

var emptyObject = json.RawMessage("{}")

// Call holds all that is needed to route, run and retry a call, so a seat needs no plan for that.
type Call struct {
	Step      string          `cbor:"1,keyasint,omitempty"`
	Path      []string        `cbor:"2,keyasint,omitempty"`
	Service   string          `cbor:"3,keyasint,omitempty"`
	Key       string          `cbor:"4,keyasint,omitempty"`
	Undoes    string          `cbor:"5,keyasint,omitempty"`
	Input     json.RawMessage `cbor:"6,keyasint,omitempty"`
	Timeout   time.Duration   `cbor:"7,keyasint,omitempty"`
	Placement Placement       `cbor:"8,keyasint,omitzero"`
	// Patience is how long it waits for a provider; 0 for ever.
	Patience time.Duration `cbor:"9,keyasint,omitempty"`

	Attempts   int           `cbor:"10,keyasint,omitempty"` // 0: for ever
	Backoff    time.Duration `cbor:"11,keyasint,omitempty"` // 0: the default
	MaxBackoff time.Duration `cbor:"12,keyasint,omitempty"` // 0: the default

	Pivot       bool `cbor:"13,keyasint,omitempty"`
	AtMostOnce  bool `cbor:"14,keyasint,omitempty"`
	Compensated bool `cbor:"15,keyasint,omitempty"`

	Made      int      `cbor:"16,keyasint,omitempty"` // attempts that have ended
	Forgiven  int      `cbor:"17,keyasint,omitempty"` // of those, the ones before a person's retry
	Tried     []string `cbor:"18,keyasint,omitempty"` // the peers that made them, or may have; the latest last
	Doubt     bool     `cbor:"19,keyasint,omitempty"` // it may have taken effect
	Setback   *Failure `cbor:"20,keyasint,omitempty"` // why it has not succeeded so far
	NotBefore int64    `cbor:"21,keyasint,omitempty"`
	GiveUp    int64    `cbor:"22,keyasint,omitempty"` // when its patience ends
	Bounces   int      `cbor:"23,keyasint,omitempty"` // seats that passed it on since its last attempt

	Deadline int64 `cbor:"24,keyasint,omitempty"` // of a gather
	Need     *int  `cbor:"25,keyasint,omitempty"` // of a gather; nil: all

	Process  string `cbor:"26,keyasint,omitempty"`
	Detached bool   `cbor:"27,keyasint,omitempty"` // a `start`
	Hasty    bool   `cbor:"28,keyasint,omitempty"` // it does not wait for Process to be deployed
	Child    string `cbor:"29,keyasint,omitempty"`
}

func (r *runner) evaluateCall(b *plan.Block, a *attributes) func() {
	c := &Call{
		Step: b.Name, Path: r.path(b), Service: b.Service, Process: b.Process, Attempts: 1,
		Pivot: b.Pivot, Compensated: b.Compensate != nil, Detached: b.Kind == plan.Start,
		Input:      a.value(b.Input, emptyObject),
		Timeout:    a.limit(b.Timeout, 0),
		Patience:   a.limit(b.ProviderTimeout, defaultPatience),
		AtMostOnce: a.bool(b.AtMostOnce, false),
		Placement:  r.placement(b, a),
	}
	if retry := b.Retry; retry != nil {
		c.Attempts = a.int(retry.Attempts, "attempts", 1, defaultAttempts)
		c.Backoff, c.MaxBackoff = a.limit(retry.Backoff, 0), a.limit(retry.MaxBackoff, 0)
		if retry.Forever {
			c.Attempts, c.Patience = 0, 0
		}
	}
	phase := Calling
	switch {
	case b.Kind == plan.Gather:
		phase, c.Deadline = Gathering, r.after(cmp.Or(c.Timeout, defaultGatherTimeout))
		c.Timeout, c.Patience = 0, 0
		if b.Need != nil {
			c.Need = new(a.int(b.Need, "need", 0, 0))
		}
	case c.Detached && r.Pivot != 0: // it must not fail here, so it waits for the deploy
		phase, c.Patience = Spawning, 0
	case b.Process != "":
		phase, c.Hasty = Spawning, b.ProviderTimeout == nil
	}
	names := a.names(b.Reads, b.Writes)
	return func() {
		c.Key = r.newKey()
		r.Phase, r.Call, r.Last = phase, c, nil
		r.lock(names)
	}
}

// newKey returns an idempotency key. Its length does not depend on how deep the branch lies.
func (t *Token) newKey() string {
	key := t.Instance + "-"
	if t.Branch != "" {
		sum := sha256.Sum256([]byte(t.Branch))
		key += hex.EncodeToString(sum[:10]) + "-"
	}
	return key + t.nextSerial()
}

func (c *Call) undoes() bool { return c != nil && c.Undoes != "" }

// Guarded reports whether the call may start only after a commit that marks it started.
func (c *Call) Guarded() bool { return c.Pivot || c.AtMostOnce }

// awaitsAnswer reports whether nothing but the service's own answer may end the call.
func (c *Call) awaitsAnswer() bool { return c.Pivot && c.Doubt }

// Attempted takes the outcome of an attempt on a peer. The token then either goes on, or is still
// Calling, not before Call.NotBefore.
func (t *Token) Attempted(o call.Outcome, peer string, now time.Time) {
	c := t.Call
	if o.Kind == call.Unavailable && c.Deadline == 0 {
		c.Setback = &Failure{Code: o.Code, Message: fmt.Sprintf("on %s: %s", peer, o.Message)}
		c.Bounce(now)
		return
	}
	c.Made++
	c.GiveUp, c.Bounces = 0, 0
	c.ranOn(peer)
	if o.Kind == call.Succeeded {
		t.Return(o.Output)
		return
	}
	answered := o.Kind == call.Permanent && !o.Unknown && (!o.Conflict || !c.awaitsAnswer())
	c.Doubt = c.Doubt || o.Unknown
	switch {
	case c.AtMostOnce && o.Unknown:
		t.failUnknown(o.Message)
	case c.awaitsAnswer() && answered:
		c.Doubt = false
		t.failCall(o.Code, o.Message)
	case c.awaitsAnswer() || o.Kind == call.Transient && (c.Attempts == 0 || c.Made-c.Forgiven < c.Attempts):
		c.Setback = &Failure{Code: o.Code, Message: o.Message}
		c.NotBefore = After(now, max(c.backoff(), o.RetryAfter))
	default:
		t.failCall(o.Code, o.Message)
	}
}

// Crashed notes that a peer may have run the call without recording an outcome.
func (t *Token) Crashed(peer string) {
	t.Call.Doubt = true
	t.Call.ranOn(peer)
	if t.Call.AtMostOnce {
		t.failUnknown(peer + " stopped while it ran the call")
	}
}

// Unprovided notes that no provider is available, and fails the call once its patience has ended.
func (t *Token) Unprovided(now time.Time, why string) {
	c := t.Call
	if c.Patience == 0 || c.awaitsAnswer() {
		c.GiveUp = 0
		return
	}
	if c.GiveUp == 0 {
		c.GiveUp = After(now, c.Patience)
	}
	if now.UnixNano() >= c.GiveUp {
		t.failCall(call.CodeNoProvider, fmt.Sprintf("gave up after %s: %s", c.Patience, why))
	}
}

// Forsake fails a call that can only run on a peer which has gone.
func (t *Token) Forsake() {
	t.failCall(call.CodeNoProvider, fmt.Sprintf("the call must run on the peer %s, which is no longer a member", t.Call.Placement.Peer))
}

// Bounce notes that a seat passes the call on. Seats with stale provider lists could do so in
// circles, so from the third time on it slows down.
func (c *Call) Bounce(now time.Time) {
	if c.Bounces++; c.Bounces > 2 {
		c.NotBefore = After(now, 10*time.Millisecond<<min(c.Bounces-3, 6))
	}
}

func (t *Token) failUnknown(why string) {
	t.failCall(call.CodeUnknown, "the outcome is unknown, and at_most_once forbids another attempt: "+why)
}

func (t *Token) failCall(code, message string) {
	t.Fail(code, message)
	t.Fault.Step = t.Call.Step
}

func (c *Call) ranOn(peer string) {
	c.Tried = append(slices.DeleteFunc(c.Tried, func(name string) bool { return name == peer }), peer)
}

// renew gives a call that a person retries all its attempts and patience again.
func (c *Call) renew() {
	c.Forgiven, c.GiveUp, c.NotBefore = c.Made, 0, 0
}

// backoff doubles with each attempt. Its jitter of a fifth either way comes from the key, so that
// calls which failed together spread out, and yet a run can be replayed.
func (c *Call) backoff() time.Duration {
	wait, most := c.Backoff, c.MaxBackoff
	if wait == 0 {
		wait = defaultBackoff
	}
	if most == 0 {
		most = max(defaultMaxBackoff, wait)
	}
	wait = max(wait, leastBackoff)
	for n := 1; n < c.Made-c.Forgiven && wait < most && wait < 1<<61; n++ {
		wait *= 2
	}
	hash := fnv.New32a()
	fmt.Fprint(hash, c.Made, c.Key)
	jitter := 0.8 + 0.4*float64(hash.Sum32()%1024)/1024
	return max(leastBackoff, time.Duration(min(float64(min(wait, most))*jitter, float64(most), 1<<62)))
}
