package sim

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/time/rate"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// holder is a peer with a replica: its disk, its clock and its host.
type holder struct {
	*replicas
	id        transport.PeerID
	name      string
	view      *rosterView
	records   map[string][]byte
	holdings  []byte
	favourite record.ID // what it published last
	skew      time.Duration
	cutUntil  map[*holder]time.Time // what it sends to each is lost
	life      *holderLife           // nil while it is down
}

func (h *holder) ID() transport.PeerID              { return h.id }
func (h *holder) Members() []transport.PeerID       { return slices.Clone(h.view.members) }
func (h *holder) IsMember(id transport.PeerID) bool { return slices.Contains(h.view.members, id) }
func (h *holder) Sign(message []byte) []byte        { return cheapSignature(h.id, message) }

func (h *holder) Verify(signer transport.PeerID, message, signature []byte) bool {
	if !bytes.Equal(cheapSignature(signer, message), signature) {
		violated("%s is given a record with a false signature", h.name)
	}
	return true
}

func cheapSignature(signer transport.PeerID, message []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, crc32.ChecksumIEEE(message)), signer...)
}

// holderLife drives one replica as package metadata does, and is lost in a crash.
type holderLife struct {
	*holder
	core      *replica.Replica
	store     *store.Store
	listening []string
	saving    store.Batch

	errands               []*errand
	saver, announcer      *errand
	repairer              *errand
	reconcilers, couriers map[transport.PeerID]*errand
	pace                  replica.Pace
	rounds                int
	refusalRepairs        *rate.Limiter

	wrote map[record.ID]record.Record // its user's last word on each
	read  map[record.ID]uint64        // the versions that its user may have seen
}

func (h *holder) boot() {
	h.logf("%s starts", h.name)
	l := &holderLife{
		holder: h, store: store.New(h.id, func(class record.Class) bool { return class == storedClass }),
		reconcilers: map[transport.PeerID]*errand{}, couriers: map[transport.PeerID]*errand{},
		refusalRepairs: rate.NewLimiter(rate.Every(replica.RepairInterval), replica.RepairBurst),
		wrote:          map[record.ID]record.Record{}, read: map[record.ID]uint64{},
	}
	h.life = l
	l.load()
	l.core = replica.New(replica.Config{
		Store: l.store, Host: h, Driver: l, Logger: hclog.NewNullLogger(), Random: h.Int64N, MayWrite: h.mayWrite,
		Now:     func() time.Time { return h.now.Add(h.skew) },
		Sources: func() []transport.PeerID { return h.view.sources },
	})
	l.saver, l.repairer = l.newErrand(l.save), l.newErrand(l.repair)
	l.announcer = l.newErrand(func(*errand) bool { l.core.Announce(l); return true })
	l.Announce()
	l.followRoster()
	for _, other := range h.holders {
		h.after(h.within(time.Second), func() { h.mayConnect(other) })
	}
}

func (l *holderLife) load() {
	if l.holdings != nil && l.store.LoadHoldings(l.holdings) != nil {
		violated("%s cannot read its holdings", l.name)
	}
	for _, saved := range l.records {
		if err := l.store.LoadRecord(saved); err != nil {
			violated("%s cannot read a record: %v", l.name, err)
		}
	}
}

func (h *holder) mayWrite(rec record.Record) bool {
	h.seen["refused record"] = h.seen["refused record"] || !h.IsMember(rec.Signer)
	return h.IsMember(rec.Signer)
}

// followRoster does what package repo does with each roster.
func (l *holderLife) followRoster() {
	l.logf("%s follows roster %d", l.name, l.view.version)
	l.core.HoldEverything(slices.Contains(l.view.sources, l.id))
	for _, owner := range l.view.removed {
		l.core.Drop(owner)
	}
	l.Repair()
}

// crash loses what is unsaved, and by chance the batch that is being saved.
func (h *holder) crash() {
	h.logf("%s crashes", h.name)
	l := h.life
	if !l.saving.Empty() && h.chance(50) {
		h.write(l.saving)
	} else if !l.saving.Empty() {
		h.seen["lost write"] = true
	}
	l.end()
	h.after(h.within(2*time.Second), func() {
		if h.boot(); h.chance(50) {
			h.publish()
		}
	})
}

func (l *holderLife) end() {
	l.life = nil
	for _, e := range l.errands {
		e.stop()
	}
}

// later runs a function after a while, unless the life has ended by then.
func (l *holderLife) later(d time.Duration, f func()) {
	l.after(d, func() {
		if l.life == l {
			f()
		}
	})
}

func (l *holderLife) Save()     { l.saver.kick(nil) }
func (l *holderLife) Announce() { l.announcer.kick(nil) }

func (l *holderLife) Notify() {
	if l.life == l {
		l.watch()
	}
}

func (l *holderLife) save(e *errand) bool {
	if l.saving = l.store.TakeUnsaved(); l.saving.Empty() {
		return true
	}
	takes := l.lag(3*time.Millisecond, l.rates.slowSaves)
	saved := e.await(func(done func(bool)) { l.later(takes, func() { done(!l.chance(l.rates.failedSaves)) }) })
	if saved {
		l.write(l.saving)
	} else if l.life == l {
		l.store.SaveFailed(l.saving)
		l.seen["failed save"] = true
	}
	l.saving = store.Batch{}
	return saved
}

func (h *holder) write(b store.Batch) {
	h.digest.Write(binary.BigEndian.AppendUint64(nil, uint64(h.now.UnixNano())))
	for _, w := range b.Records {
		if h.records[string(w.Key)] = w.Value; w.Value == nil {
			delete(h.records, string(w.Key))
		}
		h.digest.Write(w.Value[:min(len(w.Value), 100)])
	}
	if b.Holdings != nil {
		h.holdings = b.Holdings
	}
}

func (l *holderLife) Repair() {
	l.pace = replica.Pace{}
	l.repairer.kick(nil)
}

func (l *holderLife) RepairSoon() {
	if l.refusalRepairs.AllowN(l.now, 1) {
		l.Repair()
	}
}

func (l *holderLife) repair(*errand) bool {
	l.rounds++
	round := l.rounds
	l.core.RepairRound(l)
	l.later(l.core.Pause(&l.pace, replica.RepairInterval), func() {
		if l.rounds == round {
			l.repairer.kick(nil)
		}
	})
	return true
}

func (l *holderLife) Due() bool { return l.repairer.asked }

func (l *holderLife) Try(peer transport.PeerID) bool {
	return l.repairer.await(func(done func(bool)) {
		l.reconciler(peer).kick(done)
		l.later(replica.HeadStart, func() { done(false) })
	})
}

func (l *holderLife) Reconcile(peer transport.PeerID) { l.reconciler(peer).kick(nil) }

func (l *holderLife) reconciler(peer transport.PeerID) *errand {
	if l.reconcilers[peer] == nil {
		l.reconcilers[peer] = l.newErrand(func(e *errand) bool {
			_, err := l.core.Reconcile(e, peer, nil, false)
			return err == nil
		})
	}
	return l.reconcilers[peer]
}

func (l *holderLife) Deliver(peer transport.PeerID) {
	if l.couriers[peer] == nil {
		l.couriers[peer] = l.newErrand(func(e *errand) bool { return l.core.Deliver(e, peer) == nil })
	}
	l.couriers[peer].kick(nil)
}
