package wire

import "testing"

func TestAPointerToAZeroValueSurvives(t *testing.T) {
	type record struct {
		Need  *int      `cbor:"1,keyasint,omitempty"`
		Empty *struct{} `cbor:"2,keyasint,omitempty"`
		None  *int      `cbor:"3,keyasint,omitempty"`
	}
	var got record
	if err := Decode(Encode(record{Need: new(0), Empty: &struct{}{}}), &got); err != nil {
		t.Fatal(err)
	}
	if got.Need == nil || got.Empty == nil || got.None != nil {
		t.Errorf("got %+v", got)
	}
}

func TestARecordCanGrow(t *testing.T) {
	type newer struct {
		Name  string `cbor:"1,keyasint"`
		Added []int  `cbor:"2,keyasint"`
	}
	var older struct {
		Name string `cbor:"1,keyasint"`
	}
	if err := Decode(Encode(newer{"not UTF-8: \xff", []int{1}}), &older); err != nil || older.Name != "not UTF-8: \xff" {
		t.Errorf("got %q, %v", older.Name, err)
	}
}
