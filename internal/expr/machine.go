package expr

import (
	"errors"
	"fmt"
	"strconv"
)

// The budget of one evaluation. A step is some 50 ns of work; bytes count as they are allocated, and are not
// given back.
const (
	maxSteps     = 20_000_000
	maxBytes     = 192 << 20
	bytesPerStep = 64
	elementBytes = 32 // a list's slot and a small value in it
	memberBytes  = 64 // the same with a key
	failureSteps = 16
)

var (
	errSteps = errors.New("the expression takes too much work to evaluate (the limit is " +
		strconv.Itoa(maxSteps/1_000_000) + " million operations); use smaller values or move the work into a service")
	errBytes = errors.New("the expression takes too much memory to evaluate (the limit is " +
		strconv.Itoa(maxBytes>>20) + " MiB); use smaller values or move the work into a service")
)

// machine is the state of one evaluation. An evaluation ends early by a panic that evaluate recovers, as in
// text/template: a *failure, which try and can may catch first, or a fatal, which they may not.
type machine struct {
	env      *Env
	slots    []val // variables, each looked up once, and the symbols of for expressions and splats
	few      [4]val
	line     int    // of the operation under way
	function string // the function under way, if any
	steps    int
	bytes    int
	patterns map[string]*pattern
}

// failure is formatted only if it is reported, because try discards many.
type failure struct {
	format string
	args   []any
}

type fatal struct{ err error }

func newMachine(env *Env, slots int) *machine {
	m := &machine{env: env}
	if m.slots = m.few[:]; slots > len(m.few) {
		m.slots = make([]val, slots)
	}
	return m
}

func (m *machine) fail(format string, args ...any) {
	m.spend(failureSteps)
	panic(&failure{format, args})
}

func (m *machine) check(err error) {
	if err != nil {
		m.fail("%w", brief{err})
	}
}

// brief is a library's error, cut to one short line.
type brief struct{ error }

func (b brief) Error() string { return oneLine(clip(b.error.Error(), 400)) }
func (b brief) Unwrap() error { return b.error }

// attempt evaluates n, and returns its failure if it has one.
func (m *machine) attempt(n node) (v val, failed *failure) {
	defer func() {
		if stop := recover(); stop != nil {
			if failed, _ = stop.(*failure); failed == nil {
				panic(stop)
			}
			m.function = ""
		}
	}()
	return n(m), nil
}

// explain turns what was recovered into an error.
func (m *machine) explain(stop any) error {
	var err error
	switch stop := stop.(type) {
	case *failure:
		err = fmt.Errorf(stop.format, stop.args...)
	case fatal:
		err = stop.err
	default:
		err = fmt.Errorf("internal error: %s", oneLine(fmt.Sprint(stop)))
	}
	if m.function != "" {
		return fmt.Errorf("%s: %w", m.function, err)
	}
	return err
}

func (m *machine) spend(steps int) {
	if m.steps += steps; m.steps > maxSteps {
		panic(fatal{errSteps})
	}
}

// read charges for a quick pass over that many bytes.
func (m *machine) read(bytes int) { m.spend(1 + bytes/bytesPerStep) }

// allocate charges for count things of that size, before they are made.
func (m *machine) allocate(count, size int) {
	if size > 0 && count > (maxBytes-m.bytes)/size {
		panic(fatal{errBytes})
	}
	m.bytes += count * size
	m.read(count * size)
}

// clip shortens a user's text for an error message.
func clip(s string, limit int) string {
	for i := range s {
		if i >= limit {
			return s[:i] + "..."
		}
	}
	return s
}

// quoted is a user's text in an error message.
type quoted string

func (q quoted) String() string { return strconv.Quote(clip(string(q), 60)) }
