package node

import (
	"context"

	"go.etcd.io/bbolt"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/disk"
)

// space is the guard of the peer's disk.
type space struct {
	*datadir.Space
	patience context.Context
	// stopWaiting makes a commit that finds no room fail, so that a peer can stop on a full disk.
	stopWaiting context.CancelFunc
}

func newSpace() (s space) {
	s.patience, s.stopWaiting = context.WithCancel(context.Background())
	return s
}

func (p *peer) watchSpace() {
	p.space.Space = datadir.WatchSpace(p.db, p.spaceChanged)
	p.onClose(p.space.Close)
}

// spaceChanged must not block. It may be called before the peer's other parts exist.
func (p *peer) spaceChanged(s *datadir.Space) {
	p.driver.Post(p.pauseIfHindered)
	free, wanted := s.Free()
	log := p.log.With("folder", p.config.DataDir, "free", disk.Size(free))
	switch s.Room() {
	case datadir.Fine:
		log.Info("the disk has room again, and new work is taken")
	case datadir.Low:
		log.Warn("the disk is nearly full, so new work is refused until there is room", "wanted", disk.Size(wanted))
	case datadir.Full:
		log.Error("the disk is full, so all work waits until there is room", "wanted", disk.Size(wanted))
	}
}

// update is a commit to the store that waits for room.
func (p *peer) update(write func(*bbolt.Tx) error) error {
	return p.space.Update(p.space.patience, p.db, write)
}
