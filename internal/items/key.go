package items

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// The limits of a key or a pattern.
const (
	MaxKey      = 1024 // bytes
	maxSegments = 64
)

const (
	anyOne  = "*"
	anyMany = "**"
)

// CheckKey says what is wrong with a key, if anything is.
func CheckKey(key string) error {
	if _, err := split("key", key); err != nil {
		return err
	}
	if strings.Contains(key, "*") {
		return api.Errorf(api.CodeInvalid, "the key %q has a *, which only a pattern may; name one item, or list or watch the pattern", key)
	}
	return nil
}

func split(what, text string) ([]string, error) {
	switch {
	case text == "":
		return nil, api.Errorf(api.CodeInvalid, "the %s is empty; give one such as lift/7/floor", what)
	case len(text) > MaxKey:
		return nil, api.Errorf(api.CodeTooLarge, "the %s has %d bytes, and the limit is %d", what, len(text), MaxKey)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return nil, api.Errorf(api.CodeInvalid, "the %s %q must be UTF-8 text without control characters", what, text)
	}
	segments := strings.Split(text, "/")
	if len(segments) > maxSegments {
		return nil, api.Errorf(api.CodeTooLarge, "the %s has %d segments, and the limit is %d", what, len(segments), maxSegments)
	}
	for _, segment := range segments {
		if segment == "" || segment == "." || segment == ".." {
			return nil, api.Errorf(api.CodeInvalid, `the %s %q has a segment that is empty, "." or ".."; write it like lift/7/floor`, what, text)
		}
	}
	return segments, nil
}

// Pattern selects keys: a segment * stands for any one, and ** for any number, none included.
type Pattern struct {
	text     string
	segments []string
	prefix   string // of every key that it matches
}

// ParsePattern reads a pattern. The empty one matches every key.
func ParsePattern(text string) (Pattern, error) {
	if text == "" {
		text = anyMany
	}
	segments, err := split("pattern", text)
	if err != nil {
		return Pattern{}, err
	}
	for _, segment := range segments {
		if strings.Contains(segment, "*") && segment != anyOne && segment != anyMany {
			return Pattern{}, api.Errorf(api.CodeInvalid,
				"the pattern %q has * within the segment %q; * stands for one whole segment and ** for any number, as in lift/*/floor", text, segment)
		}
	}
	prefix, _, _ := strings.Cut(text, "*")
	if strings.HasPrefix(text[len(prefix):], anyMany) {
		prefix = strings.TrimSuffix(prefix, "/")
	}
	return Pattern{text, segments, prefix}, nil
}

func (p Pattern) String() string { return p.text }

// Match goes back only to the last **, so it takes at most segments × segments steps.
func (p Pattern) Match(key string) bool {
	if p.prefix == p.text || !strings.HasPrefix(key, p.prefix) {
		return key == p.text
	}
	next, at := 0, 0 // in the pattern and the key
	many, manyEnd := -1, 0
	for at <= len(key) {
		segment, _, _ := strings.Cut(key[at:], "/")
		switch {
		case next < len(p.segments) && p.segments[next] == anyMany:
			many, manyEnd, next = next, at, next+1
		case next < len(p.segments) && (p.segments[next] == anyOne || p.segments[next] == segment):
			next, at = next+1, at+len(segment)+1
		case many < 0:
			return false
		default:
			taken, _, _ := strings.Cut(key[manyEnd:], "/")
			manyEnd += len(taken) + 1
			next, at = many+1, manyEnd
		}
	}
	for next < len(p.segments) && p.segments[next] == anyMany {
		next++
	}
	return next == len(p.segments)
}

// bounds returns the range in which the keys after a given one can match. No key has a byte 0 or 255.
func (p Pattern) bounds(after string) (from, to string) {
	if to = p.prefix + "\xff"; p.prefix == p.text {
		to = p.text + "\x00"
	}
	return max(p.prefix, after+"\x00"), to
}

// scan yields the keys of a part that match and come after a given one, with their records.
func (p Pattern) scan(r kv.Reader, part, after string) iter.Seq2[string, []byte] {
	from, to := p.bounds(after)
	return func(yield func(string, []byte) bool) {
		for key, data := range r.Ascend(part+from, part+to) {
			if key = key[len(part):]; p.Match(key) && !yield(key, data) {
				return
			}
		}
	}
}
