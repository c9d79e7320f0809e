package model

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/osiris-hdb/osiris/internal/call"
)

// CodeRefused is the permanent error of a compensation.
const CodeRefused = "undo_refused"

// codes are the permanent errors of steps and fail blocks.
var codes = []string{"declined", "invalid"}

// Script decides what services answer. An answer depends on the call and the number of its attempt
// alone, so a repeat after a crash gets the same one. After at most three transient errors comes an
// answer that stays.
type Script struct {
	Seed uint64
	// Gentle says that only steps which are not assured fail for good.
	Gentle bool
}

func (s Script) roll(sides int, about ...any) int {
	sum := sha256.Sum256(fmt.Appendln(nil, s.Seed, about))
	return int(binary.BigEndian.Uint32(sum[:]) >> 1 % uint32(sides))
}

// Step answers an attempt at a step. The input is Canonical.
func (s Script) Step(input string, attempt int) call.Outcome {
	in := ReadInput([]byte(input))
	switch {
	case s.roll(1000, "flaky", in.Site) < in.Flaky && attempt <= 1+s.roll(3, "errors", in.Site):
		return s.transient(in.Site, attempt)
	case s.roll(1000, "risk", in.Site) >= in.Risk:
		return s.success(input)
	case !in.Pivot && s.roll(6, "garbled", in.Site) == 0: // a pivot would be asked again for ever
		return call.Outcome{Kind: call.Permanent, Code: call.CodeBadOutput, Unknown: true}
	}
	return call.Outcome{Kind: call.Permanent, Code: codes[s.roll(len(codes), "code", in.Site)]}
}

// Compensation answers an attempt to undo the step at a site.
func (s Script) Compensation(site Site, attempt int) call.Outcome {
	switch fate := s.roll(60, "undo", site); {
	case fate < 6 && attempt <= 1+fate%3:
		return s.transient(site, -attempt)
	case !s.Gentle && (fate == 6 || fate == 7 && attempt == 1):
		return call.Outcome{Kind: call.Permanent, Code: CodeRefused}
	}
	return call.Outcome{Kind: call.Succeeded, Output: json.RawMessage("null")}
}

// Answer is what one provider says to a gather. Late means after the gather's time-out.
func (s Script) Answer(input, peer string) (outcome call.Outcome, late bool) {
	fate := s.roll(12, "answer", ReadInput([]byte(input)).Site, peer)
	if fate == 0 {
		return call.Outcome{Kind: call.Permanent, Code: codes[0]}, false
	}
	return s.success(input + peer), fate == 1
}

func (s Script) transient(site Site, attempt int) call.Outcome {
	if s.roll(2, "unknown", site, attempt) == 0 {
		return call.Outcome{Kind: call.Transient, Code: call.CodeTimeout, Unknown: true}
	}
	return call.Outcome{Kind: call.Transient, Code: call.CodeExit}
}

// success depends on all of the input, so that a value which went astray shows further on.
func (s Script) success(input string) call.Outcome {
	n := s.roll(1000, input)
	return call.Outcome{Kind: call.Succeeded, Output: fmt.Appendf(nil, `{"n":%d,"pad":%q}`, n, Pad(n))}
}

// Pad returns, for some numbers, a text long enough for tokens to cut its object down.
func Pad(n int) string {
	if n%5 < 2 {
		return strings.Repeat("x", 1100)
	}
	return "x"
}
