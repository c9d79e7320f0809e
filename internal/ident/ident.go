// Package ident makes and reads instance ids.
//
// An id is 9 digits of milliseconds, 2 of a counter and at least 3 of its home seat, in base 32.
// So ids sort by age, and any peer can tell from an id whom to ask.
package ident

import (
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	digits      = "0123456789abcdefghjkmnpqrstvwxyz" // Crockford's: no i, l, o or u
	counterBits = 10
	timeDigits  = 9
	stampDigits = 11
	seatDigits  = 3
	maxLength   = stampDigits + 6
)

// worth is each byte's value as a digit, or -1.
var worth = func() (table [256]int8) {
	for c := range table {
		table[c] = int8(strings.IndexByte(digits, byte(c)))
	}
	return table
}()

// Stamp orders the ids of one seat.
type Stamp uint64

// Next returns a stamp for now that is above s, even if the clock went back.
func (s Stamp) Next(now time.Time) Stamp {
	return max(s+1, Stamp(now.UnixMilli())<<counterBits)
}

// For returns s or the next stamp. Those that a seat's sponsor gives out are odd and its own are even,
// so the two need not agree.
func (s Stamp) For(sponsored bool) Stamp {
	if (s&1 == 1) != sponsored {
		return s + 1
	}
	return s
}

// Sponsored reports whether a whole id was made by the plain seat of its home's origin.
func Sponsored(id string) bool { return Home(id).Mirrored() && decode(id[:stampDigits])&1 == 1 }

// New returns the id of an instance.
func New(stamp Stamp, home wire.Seat) string {
	return encode(uint64(stamp), stampDigits) + encode(uint64(home), seatDigits)
}

// Floor returns a string above the ids made before t, and below all others.
func Floor(t time.Time) string { return encode(uint64(Stamp(0).Next(t)), stampDigits) }

// Home returns the seat that an id names, or 0 if it is no whole id.
func Home(id string) wire.Seat {
	if len(id) < stampDigits+seatDigits || !IsPrefix(id) {
		return 0
	}
	return wire.Seat(decode(id[stampDigits:]))
}

// Started returns when a whole id was made.
func Started(id string) time.Time {
	return time.UnixMilli(int64(decode(id[:stampDigits]) >> counterBits)).UTC()
}

// Millisecond returns the digits that an id shares with all those of the same millisecond, or as many as a prefix has.
func Millisecond(id string) string { return id[:min(len(id), timeDigits)] }

// IsPrefix reports whether an id could begin with text.
func IsPrefix(text string) bool {
	for i := range len(text) {
		if worth[text[i]] < 0 {
			return false
		}
	}
	return text != "" && len(text) <= maxLength
}

func encode(n uint64, width int) string {
	var text [13]byte
	i := len(text)
	for n > 0 || len(text)-i < width {
		i--
		text[i] = digits[n&31]
		n >>= 5
	}
	return string(text[i:])
}

func decode(text string) (n uint64) {
	for i := range len(text) {
		n = n<<5 | uint64(worth[text[i]])
	}
	return n
}
