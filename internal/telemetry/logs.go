package telemetry

import (
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/engine"
)

const (
	// Of lines that are alike, the first logBurst are written, and then one for each logEvery.
	logBurst = 20
	logEvery = 10 * time.Second
	// maxMessage bounds an error's message in a line. `inspect` has all of it.
	maxMessage = 1024
)

// logs writes the lines about work.
type logs struct {
	hclog.Logger
	// Lines are alike if they have the same message, and the same service or else process. So a flood
	// of one kind hides no other.
	throttles map[string]byName[*throttle] // by message
}

type throttle struct {
	*rate.Limiter
	omitted int
}

func newLogs(logger hclog.Logger) logs { return logs{logger, map[string]byName[*throttle]{}} }

// headline returns the level and message of an observation's line, or no level if it has none.
func headline(o engine.Observation) (hclog.Level, string) {
	switch {
	case o.Of == engine.Began:
		return hclog.Debug, "an instance has started"
	case o.Of == engine.GotStuck && o.Instance.Status == api.Stuck:
		return hclog.Error, "an instance is stuck until `osiris retry` frees it"
	case o.Of == engine.Finished && o.Instance.Status == api.Lost:
		return hclog.Error, "an instance is lost"
	case o.Of == engine.Finished && o.Instance.Status == api.Failed:
		return hclog.Warn, "an instance has failed"
	case o.Of == engine.Finished:
		return hclog.Debug, "an instance has ended"
	case isCall(o) && (o.Attempt.Status == engine.AttemptFailed || o.Attempt.Status == engine.AttemptUnknown):
		return hclog.Warn, "an attempt has failed"
	case o.Of == engine.Attempted:
		return hclog.Debug, "an attempt has ended"
	}
	return hclog.NoLevel, ""
}

// admit reports whether to write a line, and how many like it were left out before. At the debug level none is.
func (l logs) admit(level hclog.Level, message string, o engine.Observation, now time.Time) (omitted int, admitted bool) {
	if least := l.GetLevel(); level < least || least == hclog.NoLevel {
		return 0, false
	} else if least <= hclog.Debug {
		return 0, true
	}
	alike, ok := l.throttles[message]
	if !ok {
		alike = newByName(func(string) *throttle { return &throttle{Limiter: rate.NewLimiter(rate.Every(logEvery), logBurst)} })
		l.throttles[message] = alike
	}
	var t *throttle
	if o.Attempt != nil {
		t = alike.get(o.Attempt.Service)
	} else {
		t = alike.get(o.Instance.Process)
	}
	if !t.AllowN(now, 1) {
		t.omitted++
		return 0, false
	}
	omitted, t.omitted = t.omitted, 0
	return omitted, true
}

func (r *Recorder) log(o engine.Observation, level hclog.Level, message string) {
	omitted, admitted := r.logs.admit(level, message, o, time.Now())
	if !admitted {
		return
	}
	w := r.describe(o)
	fields := []any{"instance", w.instance, "process", w.process}
	text := func(key, value string) {
		if value != "" {
			fields = append(fields, key, value)
		}
	}
	text("step", w.step)
	text("peer", r.config.Peer)
	text("parent", w.parent)
	text("trigger", w.trigger)
	text("child", w.child)
	if isCall(o) {
		fields = append(fields, "service", w.service, "action", action(w.undo), "attempt", w.attempt)
	}
	if o.Of != engine.Began {
		text("status", w.status)
	}
	if o.Of == engine.Attempted || o.Of == engine.Finished {
		fields = append(fields, "seconds", seconds(w.started, w.finished))
	}
	if trace := r.traceOf(w); trace.IsValid() {
		text("trace_id", trace.String())
	}
	if omitted > 0 {
		fields = append(fields, "omitted", omitted)
	}
	if f := failure(o); f != nil { // last, since it may have several lines
		text("code", w.code)
		text("error", shorten(f.Message, maxMessage))
	}
	r.logs.Log(level, message, fields...)
}
