package value

import (
	"bytes"
	"encoding/json"
	"testing"
)

func FuzzIsCompact(f *testing.F) {
	for _, text := range []string{
		`{"a":[1,-0.5e+7,true,false,null,"\u00e9\n"],"":{}}`, `[]`, `0`, `-`, `01`, `1.`, `1e`, `[1,]`, `{"a"}`, `{"a":1,}`, `[}`, `{1:2}`,
		`"\u12g4"`, `"\u123`, `"\x"`, "\"\t\"", `"open`, `nul`, `truex`, `[1 ]`, `1 `, ``, `"\`,
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		var out bytes.Buffer
		if want := json.Compact(&out, text) == nil && out.Len() == len(text) && !tooDeep(text); isCompact(text) != want {
			t.Errorf("%q: got %t", text, !want)
		}
	})
}
