package backbone

import (
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// Version is one deploy that changed a process.
type Version struct {
	Number   int       `cbor:"1,keyasint,omitempty"`
	Hash     string    `cbor:"2,keyasint,omitempty"`
	Deployed time.Time `cbor:"3,keyasint"`
}

// before returns, oldest first, the versions that came before the one with a number.
func (p Process) before(number int) []Version {
	if p.Number == 0 || p.Number >= number {
		return p.Earlier
	}
	return append(slices.Clip(p.Earlier), Version{p.Number, p.Hash, p.Deployed})
}

// Versions lists the versions of a process whose plans this voter has. A restore or a recovery may
// have lost some.
func (b *Backbone) Versions(name string) (api.Versions, error) {
	b.fsm.mu.RLock()
	defer b.fsm.mu.RUnlock()
	s := b.fsm.state
	p, known := s.Processes[name]
	history := api.Versions{Process: name}
	if !p.Undeployed {
		history.Current = p.Number
	}
	for _, v := range slices.Backward(p.before(p.Number + 1)) {
		if s.Plans[v.Hash] != nil {
			history.Versions = append(history.Versions, api.Version{Version: v.Number, Hash: v.Hash, Deployed: v.Deployed})
		}
	}
	if !known || len(history.Versions) == 0 {
		return api.Versions{}, s.notDeployed(name)
	}
	return history, nil
}
