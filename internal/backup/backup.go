// Package backup has the manifest of a backup, and what restoring one reports.
package backup

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cluster"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Manifest is the first frame of a backup.
type Manifest struct {
	Taken    time.Time               `cbor:"1,keyasint"`
	Heritage cluster.Heritage        `cbor:"2,keyasint"`
	Seats    map[kv.Volume]wire.Seat `cbor:"3,keyasint,omitempty"` // of the volumes that follow
}

// Origin says what a backup is of.
type Origin struct {
	Peer    string    `json:"peer"`
	Taken   time.Time `json:"taken"`
	Members int       `json:"members"` // of the peer's cluster
	Partial bool      `json:"partial"` // the backbone was not asked or did not answer, so definitions may be old or missing
}

// Restored says what a new folder holds.
type Restored struct {
	Origin
	Processes []string `json:"processes"`
	Services  []string `json:"services"`
	Triggers  []string `json:"triggers"`
	Sources   []string `json:"sources,omitempty"`
	Views     []string `json:"views,omitempty"`
	Finished  int      `json:"finished"` // instances
	Resumed   int      `json:"resumed"`
	Lost      int      `json:"lost"`
}

// Decode reads the manifest of the backup with that name.
func Decode(data []byte, name string) (m Manifest, err error) {
	err = wire.Decode(data, &m)
	if _, member := m.Heritage.Chart.Member(m.Heritage.Self); err != nil || !member {
		return m, api.Errorf(api.CodeInvalid, "the backup %s is damaged: it does not say which peer it is of; use another", name)
	}
	return m, nil
}

// Origin describes the backup.
func (m Manifest) Origin() Origin {
	h := m.Heritage
	self, _ := h.Chart.Member(h.Self)
	return Origin{Peer: self.Name, Taken: m.Taken, Members: len(h.Chart.Members), Partial: h.Partial}
}
