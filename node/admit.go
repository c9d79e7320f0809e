package node

import "github.com/osiris-hdb/osiris/recovery"

// admit says why the peer takes no new work now, if so. It does not block.
func (p *peer) admit() error {
	return p.space.Refusal(recovery.Low)
}
