// Package value handles the JSON that processes carry. Values stay raw text, so that every digit of a number
// and every code point of a string arrives as it was sent. A nil value is null.
//
// Only Parse validates. The other functions expect valid JSON; given anything else they do not panic, but
// their answer means nothing.
package value

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
)

// The limits of one value.
const (
	MaxSize  = 16 << 20
	MaxDepth = 256
)

// ErrTooLarge is wrapped by every refusal of a value for its size or depth.
var ErrTooLarge = errors.New("value too large")

var (
	errSize  = fmt.Errorf("%w: the limit is %d MiB", ErrTooLarge, MaxSize>>20)
	errDepth = fmt.Errorf("%w: the limit is %d levels of nesting", ErrTooLarge, MaxDepth)
)

// Null is the JSON null. Do not modify it.
var Null = json.RawMessage("null")[:4:4]

// Check refuses a value that is past MaxSize or MaxDepth.
func Check(v json.RawMessage) error {
	if err := CheckSize(len(v)); err != nil {
		return err
	}
	if len(v) > 2*MaxDepth && tooDeep(v) {
		return errDepth
	}
	return nil
}

// CheckSize refuses a value of that many bytes if it is past MaxSize.
func CheckSize(size int) error {
	if size > MaxSize {
		return errSize
	}
	return nil
}

// IsNull reports whether v is null or absent.
func IsNull(v json.RawMessage) bool { return first(v) == 'n' }

// Describe names the type of v for an error message: "a string", "a list", "null".
func Describe(v json.RawMessage) string {
	switch first(v) {
	case 'n':
		return "null"
	case 't', 'f':
		return "a bool"
	case '"':
		return "a string"
	case '[':
		return "a list"
	case '{':
		return "an object"
	}
	return "a number"
}

// Int returns n as a value.
func Int(n int) json.RawMessage { return strconv.AppendInt(nil, int64(n), 10) }

// Member is one entry of an object.
type Member struct {
	Key   string
	Value json.RawMessage
}

// Object builds an object with the members in the order given.
func Object(members ...Member) json.RawMessage {
	size := 2
	for _, m := range members {
		size += len(m.Key) + len(`"":,`) + len(orNull(m.Value))
	}
	out := append(make([]byte, 0, size), '{')
	for i, m := range members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(AppendString(out, m.Key), ':')
		out = append(out, orNull(m.Value)...)
	}
	return append(out, '}')
}

// List builds a list.
func List(elements ...json.RawMessage) json.RawMessage {
	size := 2
	for _, e := range elements {
		size += len(orNull(e)) + 1
	}
	out := append(make([]byte, 0, size), '[')
	for i, e := range elements {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, orNull(e)...)
	}
	return append(out, ']')
}

func orNull(v json.RawMessage) json.RawMessage {
	if len(v) == 0 {
		return Null
	}
	return v
}
