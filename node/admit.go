package node

import "github.com/osiris-hdb/osiris/internal/datadir"

// admit says why the peer takes no new work now, if so. It does not block.
func (p *peer) admit() error {
	if p.leaving() {
		return p.errLeaving()
	}
	return p.space.Refusal(datadir.Low)
}
