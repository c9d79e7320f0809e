package value

import (
	"encoding/json"
	"fmt"
	"math/big"
	"reflect"
	"testing"
	"time"
)

type Embedded struct{ Z int }

type assorted struct {
	*Embedded
	Number   json.Number
	Raw      json.RawMessage
	Any      any
	Duration time.Duration
	Bytes    []byte
	Map      map[int]string
	Small    int8
	Count    uint
	Text     string
	Quoted   int `json:",string"`
	Time     time.Time
	Big      *big.Int
	Pair     [2]int
	List     []int
}

func TestDecodeReadsAsTheStandardLibraryDoes(t *testing.T) {
	for _, text := range []string{
		`{"list":[1],"number":1.50,"z":1}`, `{"number":"12"}`, `{"raw":[1,2]}`, `{"raw":null}`, `{"any":12345678901234567890}`,
		`{"duration":"1s"}`, `{"duration":5}`, `{"bytes":"AQI="}`, `{"bytes":[1,2]}`, `{"map":{"1":"a"}}`, `{"small":300}`, `{"small":1.0}`,
		`{"count":-1}`, `{"count":28446744073709551616}`, `{"TEXT":"\ud800x"}`, `{"text":5}`, `{"quoted":"5"}`, `{"quoted":5}`,
		`{"time":"2020-01-01T00:00:00Z"}`, `{"big":123456789012345678901234567890}`, `{"pair":[1,2,3]}`, `{"list":[1],"list":[2,3]}`,
		`{"other":{}}`, `null`, `[]`, `{`,
	} {
		var got, want assorted
		err, wantErr := Decode([]byte(text), &got), json.Unmarshal([]byte(text), &want)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual(got, want) {
			t.Errorf("%s gave %+v, %v, and not %+v, %v", text, got, err, want, wantErr)
		}
	}
}
