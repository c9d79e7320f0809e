package value

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// FuzzParse holds that what Parse accepts is JSON within the limits, which it would not change again.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		` {"a": [1e400, -0, "\ud800"]} `, "\xef\xbb\xbf1", "\xff\xfe1\x00", "\xfe\xff\x00", "\"\xff\"", "", "{\n\"a\":", strings.Repeat("[", MaxDepth+1),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		v, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(v); err != nil || !bytes.Equal(again, v) || !json.Valid(v) || !utf8.Valid(v) || Check(v) != nil {
			t.Errorf("%q gives %q, and then %q: %v", text, v, again, err)
		}
	})
}
