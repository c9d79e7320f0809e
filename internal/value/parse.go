package value

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

// Parse turns text that a user or a service wrote into a value, in memory of its own. It accepts UTF-8, and
// UTF-16 with a byte-order mark. It removes white space and changes nothing else.
func Parse(text []byte) (json.RawMessage, error) {
	text, err := ToUTF8(text)
	if err != nil {
		return nil, fmt.Errorf("invalid JSON: %w", err)
	}
	if len(text) <= MaxSize && isCompact(bytes.TrimSuffix(text, []byte("\n"))) && utf8.Valid(text) {
		return bytes.Clone(bytes.TrimSuffix(text, []byte("\n"))), nil
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, errors.New("invalid JSON: the text is empty")
	}
	if tooDeep(text) {
		return nil, errDepth
	}
	if !utf8.Valid(text) {
		return nil, invalidAt(text, firstInvalidByte(text), "the text is not UTF-8")
	}
	var out bytes.Buffer
	if err := json.Compact(&out, text); err != nil {
		return nil, locate(text, err)
	}
	if err := CheckSize(out.Len()); err != nil {
		return nil, err
	}
	return out.Bytes(), nil
}

// ToUTF8 drops a byte-order mark, and converts what it marks as UTF-16.
func ToUTF8(text []byte) ([]byte, error) {
	if !bytes.HasPrefix(text, []byte{0xff, 0xfe}) && !bytes.HasPrefix(text, []byte{0xfe, 0xff}) {
		return bytes.TrimPrefix(text, []byte("\ufeff")), nil
	}
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Bytes(text)
	if err != nil {
		return nil, fmt.Errorf("decode UTF-16: %w", err)
	}
	return text, nil
}

func firstInvalidByte(text []byte) int {
	for at := 0; ; {
		r, size := utf8.DecodeRune(text[at:])
		if r == utf8.RuneError && size <= 1 {
			return at
		}
		at += size
	}
}

// locate parses the text again, because the errors of json.Compact have no offset.
func locate(text []byte, err error) error {
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return fmt.Errorf("invalid JSON: %w", err)
	}
	return invalidAt(text, max(int(syntax.Offset)-1, 0), syntax.Error())
}

func invalidAt(text []byte, offset int, problem string) error {
	before := text[:offset]
	line := 1 + bytes.Count(before, []byte("\n"))
	column := 1 + utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return fmt.Errorf("invalid JSON at %d:%d: %s", line, column, problem)
}
