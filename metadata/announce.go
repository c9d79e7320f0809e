package metadata

import (
	core "github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

func (r *replica) announce() error {
	r.core.Announce(driver{r})
	return nil
}

func (d driver) ListenTo(topics []string) {
	if err := d.gossip.ListenTo(topics); err != nil && d.ctx.Err() == nil {
		d.log.Warn("cannot listen to gossip", "error", err)
	}
}

func (d driver) Send(topic string, news core.News) []transport.PeerID {
	if d.tuning.noAnnouncing {
		return d.host.Members()
	}
	listeners, err := d.gossip.Send(topic, wire.Encode(news))
	if err != nil {
		d.log.Debug("cannot gossip", "topic", topic, "reason", err)
	}
	if d.tuning.noPushing {
		return d.host.Members()
	}
	return listeners
}

func (r *replica) overheard(from transport.PeerID, data []byte) {
	var news core.News
	if err := wire.Decode(data, &news); err != nil {
		r.log.Warn("dropped unreadable gossip", "peer", from, "error", err)
		return
	}
	r.core.Overheard(link{r, r.ctx}, from, news)
}
