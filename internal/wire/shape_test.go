package wire

import (
	"bytes"
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

type pair struct {
	_     struct{} `cbor:",toarray"`
	Key   string
	Value []byte
}

type part struct {
	Text  string   `cbor:"1,keyasint,omitempty"`
	Words []string `cbor:"2,keyasint,omitempty"`
	Count *int     `cbor:"300,keyasint"`
}

// everything has each kind that a shape has, with each way of leaving it out.
type everything struct {
	Flag     bool                       `cbor:"2,keyasint,omitempty"`
	Always   bool                       `cbor:"1,keyasint"`
	Small    uint8                      `cbor:"3,keyasint,omitempty"`
	Seat     Seat                       `cbor:"4,keyasint"`
	Large    uint64                     `cbor:"5,keyasint,omitzero"`
	Signed   int                        `cbor:"6,keyasint,omitempty"`
	Took     time.Duration              `cbor:"7,keyasint"`
	Raw      json.RawMessage            `cbor:"8,keyasint,omitempty"`
	Bytes    []byte                     `cbor:"9,keyasint"`
	Kept     []byte                     `cbor:"10,keyasint,omitzero"`
	Values   map[string]json.RawMessage `cbor:"11,keyasint,omitempty"`
	Names    map[string]string          `cbor:"12,keyasint"`
	Part     part                       `cbor:"13,keyasint,omitzero"`
	Whole    part                       `cbor:"14,keyasint,omitempty"`
	Optional *part                      `cbor:"24,keyasint,omitempty"`
	Lists    [][]*part                  `cbor:"25,keyasint,omitempty"`
	Pairs    []pair                     `cbor:"26,keyasint"`
	Skipped  int                        `cbor:"-"`
}

type nested struct {
	Inner []nested `cbor:"1,keyasint,omitempty"`
}

func TestAShapeWritesAndReadsAsTheLibraryDoes(t *testing.T) {
	if s, _ := shapeOf(&everything{}); s == nil {
		t.Fatal("the record has no shape, so this would compare the library with itself")
	}
	for seed := range 500 {
		record := everything{}
		fill(reflect.ValueOf(&record).Elem(), seed)
		data := Encode(&record)
		if want := must(encoder.Marshal(&record)); !bytes.Equal(data, want) {
			t.Fatalf("%+v is\n%x, not\n%x", record, data, want)
		}
		if !(reader{data: data}).readPlain(&everything{}) {
			t.Fatalf("%x was left to the library", data)
		}
		decodesAlike(t, data)
	}
}

func fill(v reflect.Value, seed int) {
	record := v.Addr().Interface().(*everything)
	type settable struct {
		Flag, Always     bool
		Small            uint8
		Seat             Seat
		Large            uint64
		Signed           int
		Took             time.Duration
		Raw              json.RawMessage
		Bytes, Kept      []byte
		Values           map[string]json.RawMessage
		Names            map[string]string
		Part, Whole      part
		Optional         *part
		Lists            [][]*part
		Keys             []string
		Present, Sparser uint32
	}
	drawn := rapid.Make[settable]().Example(seed)
	for i := range 16 {
		if (drawn.Present^drawn.Sparser^uint32(seed*2654435761))>>i&1 == 1 {
			v.Field(i).Set(reflect.ValueOf(drawn).Field(i))
		}
	}
	for _, key := range drawn.Keys {
		record.Pairs = append(record.Pairs, pair{Key: key + "\xff", Value: record.Bytes})
	}
}

func decodesAlike(t *testing.T, data []byte) {
	var got, want everything
	gotErr, wantErr := Decode(data, &got), decoder.Unmarshal(data, &want)
	if (gotErr == nil) != (wantErr == nil) || gotErr == nil && !reflect.DeepEqual(got, want) {
		t.Fatalf("%x gives %+v and %v, not %+v and %v", data, got, gotErr, want, wantErr)
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range 8 {
		var record everything
		fill(reflect.ValueOf(&record).Elem(), seed)
		f.Add(Encode(&record))
	}
	for _, odd := range []string{"", "\xa1\x03\x19\x01\x00", "\xa2\x02\xf5\x01\xf5", "\xa1\x18\x63\x01", "\xbf\x01\xf5\xff", "\xa1\x18\x1a\x9a\x7f\xff\xff\xff", "\xa0\x00"} {
		f.Add([]byte(odd))
	}
	f.Fuzz(decodesAlike)
}

func TestDeepAndWideRecordsKeepTheirEncoding(t *testing.T) {
	deep := nested{}
	for range 2 * plainNesting {
		deep = nested{Inner: []nested{deep}}
	}
	var back nested
	if err := Decode(Encode(&deep), &back); err != nil || !reflect.DeepEqual(back, deep) {
		t.Errorf("a deep record does not come back: %v", err)
	}
	var fields []reflect.StructField
	for i := range 26 {
		tag := reflect.StructTag(`cbor:"` + string(rune('1'+i/10)) + string(rune('0'+i%10)) + `,keyasint"`)
		fields = append(fields, reflect.StructField{Name: string(rune('A' + i)), Type: reflect.TypeFor[int](), Tag: tag})
	}
	if wide := reflect.New(reflect.StructOf(fields)).Interface(); !bytes.Equal(Encode(wide), must(encoder.Marshal(wide))) {
		t.Error("a record of more than 23 fields differs")
	}
}
