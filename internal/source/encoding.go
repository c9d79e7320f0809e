package source

import (
	"bytes"
	"encoding/binary"
	"unicode/utf16"
)

const byteOrderMark = "\uFEFF"

var lf, crlf = []byte("\n"), []byte("\r\n")

type byteOrder interface {
	binary.ByteOrder
	binary.AppendByteOrder
}

// encoding is how a file was saved.
type encoding struct {
	utf16  byteOrder // nil for UTF-8
	marked bool
	crlf   bool
}

// decode returns UTF-8 with LF line ends, so that a heredoc means the same however it was saved.
func decode(raw []byte) (text []byte, e encoding, ok bool) {
	switch {
	case bytes.HasPrefix(raw, []byte{0xFF, 0xFE}):
		e.utf16 = binary.LittleEndian
	case bytes.HasPrefix(raw, []byte{0xFE, 0xFF}):
		e.utf16 = binary.BigEndian
	}
	text = raw
	if e.utf16 != nil {
		units := make([]uint16, len(raw)/2)
		for i := range units {
			units[i] = e.utf16.Uint16(raw[2*i:])
		}
		text = []byte(string(utf16.Decode(units)))
		if !bytes.Equal(e.encode(text), raw) {
			return nil, e, false
		}
	}
	text, e.marked = bytes.CutPrefix(text, []byte(byteOrderMark))
	e.crlf = 2*bytes.Count(text, crlf) > bytes.Count(text, lf)
	return bytes.ReplaceAll(text, crlf, lf), e, true
}

func (e encoding) encode(text []byte) []byte {
	if e.crlf {
		text = bytes.ReplaceAll(text, lf, crlf)
	}
	if e.marked {
		text = append([]byte(byteOrderMark), text...)
	}
	if e.utf16 == nil {
		return text
	}
	var raw []byte
	for _, unit := range utf16.Encode(bytes.Runes(text)) {
		raw = e.utf16.AppendUint16(raw, unit)
	}
	return raw
}
