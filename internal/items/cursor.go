package items

import (
	"encoding/base64"
	"hash/crc32"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Cursor is how far a watcher of a pattern has got in the whole cluster. It holds on any peer.
type Cursor struct {
	Cluster uint32 `cbor:"1,keyasint,omitempty"` // checksums, which keep an id short
	Pattern uint32 `cbor:"2,keyasint,omitempty"`
	// Start is where it begins in the logs of the first owners, until the directory has named those.
	Start  *Place              `cbor:"3,keyasint,omitempty"`
	Index  uint64              `cbor:"4,keyasint,omitempty"` // in the directory
	Places map[wire.Seat]Place `cbor:"5,keyasint,omitempty"`
}

func checksum(text string) uint32 { return crc32.ChecksumIEEE([]byte(text)) }

// NewCursor returns one that begins with the present items, or else with the changes from now on.
func NewCursor(cluster string, pattern Pattern, present bool, now time.Time) Cursor {
	start := Place{Stage: Unplaced, Since: now.UnixNano()}
	if present {
		start = Place{Stage: Unlisted}
	}
	return Cursor{Cluster: checksum(cluster), Pattern: checksum(pattern.text), Start: &start}
}

// IsFor reports whether the cursor was made for a pattern.
func (c Cursor) IsFor(pattern Pattern) bool { return c.Pattern == checksum(pattern.text) }

// Carried returns the cursor for use in a cluster. That is another if it comes from a backup, and then
// the logs have kept their numbers, while the directory has begun anew.
func (c Cursor) Carried(cluster string) Cursor {
	if sum := checksum(cluster); sum != c.Cluster {
		c.Cluster, c.Index = sum, 0
	}
	return c
}

// ID returns the cursor as text.
func (c Cursor) ID() string { return base64.RawURLEncoding.EncodeToString(wire.Encode(&c)) }

// ParseID reads the id of an event, which must be from a watch of the same pattern and cluster.
func ParseID(id, cluster string, pattern Pattern) (c Cursor, err error) {
	data, err := base64.RawURLEncoding.DecodeString(id)
	if err != nil || wire.Decode(data, &c) != nil {
		return c, api.Errorf(api.CodeInvalid, "%.40q is not the id of an event; give the last one that a watch sent, or none", id)
	}
	if c.Cluster != checksum(cluster) || !c.IsFor(pattern) {
		return c, api.Errorf(api.CodeInvalid, "the id %.40q is from a watch of another pattern or cluster; watch %q without it", id, pattern)
	}
	return c, nil
}
