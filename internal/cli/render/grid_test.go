package render

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestCSVRunsNoFormula(t *testing.T) {
	var out strings.Builder
	g := &Grid{Printer: Printer{Out: &out}, CSV: true}
	_ = g.Add([]json.RawMessage{
		[]byte(`{"=a":"=1+1","b":-5}`), []byte(`{"=a":" @x","b":"-5"}`), []byte(`{"=a":"\tx","b":"x;=1"}`),
		[]byte(`{"b":"say \"hi\",\nthen go","=a":null,"c":{"k":[1]}}`), []byte(`{"=a":""}`),
	})
	const want = "'=a,b,c\n'=1+1,-5,\n' @x,'-5,\n\"'\tx\",\"x;=1\",\n,\"say \"\"hi\"\",\nthen go\",\"{\"\"k\"\":[1]}\"\n\"\",,\n"
	if err := g.End(nil); err != nil || out.String() != want {
		t.Errorf("got %q and %v, want %q", &out, err, want)
	}
}

func TestAColumnThatComesLate(t *testing.T) {
	for _, csv := range []bool{false, true} {
		var out strings.Builder
		g := &Grid{Printer: Printer{Out: &out}, CSV: csv}
		if err := g.Add([]json.RawMessage{[]byte(`{"a":"` + strings.Repeat("x", heldSize) + `"}`)}); err != nil || out.Len() < heldSize {
			t.Fatalf("a large row was held back; error: %v", err)
		}
		out.Reset()
		_ = g.Add([]json.RawMessage{[]byte(`{"a":null,"b":"\u001b"}`)})
		err := g.End(nil)
		if words := strings.Fields(out.String()); csv && (err == nil || len(words) > 0) || !csv && strings.Join(words, " ") != "a b NULL "+Escape("\x1b") {
			t.Errorf("CSV %v: got %q and %v", csv, &out, err)
		}
	}
}
