package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
)

func TestParseOnlyRemovesWhiteSpace(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff{ \"a\" : 1.10,\r\n \"a\": 1E400 }\r\n": `{"a":1.10,"a":1E400}`,
		`[ "\u00e9 <e` + "\u0301" + `>", "\ud800" ]`:   `["\u00e9 <e` + "\u0301" + `>","\ud800"]`,
		"\xff\xfe[\x00 \x001\x00]\x00":                 `[1]`,
		"\xfe\xff\x00\"\x00\xe9\x00\"":                 `"é"`,
	} {
		if got, err := Parse([]byte(text)); err != nil || string(got) != want {
			t.Errorf("Parse(%q) = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestParseSaysWhatIsWrong(t *testing.T) {
	for text, want := range map[string]string{
		" \n":              "empty",
		"{\n  \"é\": x\n}": "at 2:8: invalid character 'x'",
		"[1,":              "unexpected end",
		"1 2":              "at 1:3",
		"\"a\xffb\"":       "at 1:3: the text is not UTF-8",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q): %v; want %q", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	nested := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	sized := func(n int) string { return `"` + strings.Repeat("[", n-2) + `"` }
	for text, limit := range map[string]string{
		nested(MaxDepth): "", nested(MaxDepth + 1): "256", nested(100_000): "256",
		sized(MaxSize): "", sized(MaxSize + 1): "16 MiB", "[" + sized(1000) + "]": "",
	} {
		_, parseErr := Parse([]byte(text))
		for _, err := range []error{parseErr, Check([]byte(text))} {
			if limit == "" && err != nil || limit != "" && (!errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), limit)) {
				t.Errorf("%d bytes of %.9s: %v; want limit %q", len(text), text, err, limit)
			}
		}
	}
}

func TestAccess(t *testing.T) {
	v := json.RawMessage(` {"a": 1, "b\"": ["}\\", {"a": 2}], "\u0061": 3.0 } `)
	if got, _ := Field(v, "a"); string(got) != "3.0" {
		t.Errorf("Field = %s; the last duplicate should win", got)
	}
	members, _ := Members(v)
	if got := string(Object(members...)); got != `{"a":3.0,"b\"":["}\\", {"a": 2}]}` {
		t.Errorf("Members = %s", got)
	}
	elements, _ := Elements(members[1].Value)
	if got := string(List(append(elements, nil, Int(-4))...)); got != `["}\\",{"a": 2},null,-4]` {
		t.Errorf("Elements = %s", got)
	}
	onlyA := func(key string) bool { return key == "a" }
	if got := string(Project(v, onlyA)) + string(Project(Int(7), onlyA)); got != `{"a":1,"\u0061":3.0}7` {
		t.Errorf("Project = %s", got)
	}
	if _, ok := Members(List()); ok || !IsNull(nil) || Describe(v) != "an object" {
		t.Error("a type was mistaken")
	}
}

func TestDigest(t *testing.T) {
	classes := [][]string{
		{`{"a":1,"b":[100]}`, ` { "b" : [1e2], "\u0061": 1.0 }`, `{"a":0,"b":[0.1E+3],"a":10e-1}`},
		{`0`, `-0.0`, `0e9`}, {``, `null`}, {`"null"`}, {`1`}, {`-1`}, {`"1"`}, {`[1,2]`}, {`[2,1]`}, {`[12]`}, {`[[1],2]`},
		{`{}`}, {`[]`}, {`9007199254740993`}, {`9007199254740992`}, {`1e1000000000`, `10e999999999`},
		{`"é"`, `"\u00e9"`}, {`"e\u0301"`},
	}
	seen := map[string]string{}
	for _, class := range classes {
		digest := Digest([]byte(class[0]))
		if other, clash := seen[digest]; clash {
			t.Errorf("%s and %s have one digest", class[0], other)
		}
		seen[digest] = class[0]
		for _, text := range class[1:] {
			if Digest([]byte(text)) != digest {
				t.Errorf("%s and %s have different digests", class[0], text)
			}
		}
	}
}

// FuzzScanner holds the scanner to encoding/json on valid text, and to not panicking on the rest.
func FuzzScanner(f *testing.F) {
	for _, seed := range []string{`{"a":[1,{"b":"\\\"]"}],"a":null}`, `[ 1 , "x" ]`, `{"a`, `{"":`, `[}`, `"\`, `{1}`, "\x00\t"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		members, isObject := Members(text)
		elements, isList := Elements(text)
		digest := Digest(text)
		Project(text, func(string) bool { return true })
		if back, _ := Text(String(string(text))); back != string(bytes.Runes(text)) {
			t.Errorf("String(%q) reads back as %q", text, back)
		}
		if !json.Valid(text) {
			return
		}
		rebuilt := json.RawMessage(text)
		if isObject {
			rebuilt = Object(members...)
		} else if isList {
			rebuilt = List(elements...)
		}
		if _, err := Parse(text); err == nil && (!reflect.DeepEqual(decode(t, text), decode(t, rebuilt)) || Digest(rebuilt) != digest) {
			t.Errorf("%s was rebuilt as %s", text, rebuilt)
		}
	})
}

func decode(t *testing.T, text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&v); err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return v
}

func BenchmarkField(b *testing.B) {
	v := json.RawMessage(`{"id":12345,"tags":["a","b"],"note":"` + strings.Repeat("x", 150) + `","sku":"A-1"}`)
	for b.Loop() {
		Field(v, "sku")
	}
}
