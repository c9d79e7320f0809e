package sim

import (
	"fmt"
	"hash"
	"hash/fnv"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	storedClass   record.Class = "stored"
	fleetingClass record.Class = "fleeting"

	// idPrefix makes a name of five bytes a multihash, as a stored id must be.
	idPrefix = "\x00\x05"
)

// replicas is one seed of the metadata plane: its peers, what their users do, and its faults.
type replicas struct {
	*clock
	holders []*holder
	topics  []string
	ids     []record.ID     // all that may have been written
	roster  *rosterView     // the newest
	derived []record.Record // what the backbone has agreed, in order
	// founder, if there is one, is a source throughout, and has stored a record in each topic before
	// anything else happens.
	founder *holder
	healed  time.Time
	rates   replicaRates

	seen   map[string]bool
	digest hash.Hash64 // of all that was saved, and when
	trace  io.Writer
}

// replicaRates are percentages. The zero value is a healed world.
type replicaRates struct{ lost, slow, repeated, slowSaves, failedSaves, provoked int }

// rosterView is one version of the roster. Each peer learns of it in its own time.
type rosterView struct {
	version                   int
	members, sources, removed []transport.PeerID
}

// RunReplicas simulates one seed of replicas whose records, subscriptions, sources and members change.
func RunReplicas(seed uint64, options Options) (report Report, err error) {
	defer catch(seed, &err)
	r := &replicas{clock: newClock(seed), seen: map[string]bool{}, digest: fnv.New64a(), trace: options.Trace}
	defer r.release()
	faulty := time.Second + r.within(20*time.Second)
	r.healed = r.now.Add(faulty)
	r.layOut()
	rate := func() int { return pick(r.clock, 0, 5, 40) }
	r.rates = replicaRates{rate(), rate(), rate(), rate(), rate(), rate()}
	deeds := r.chooseDeeds()
	for range 5 + r.IntN(60) {
		r.after(r.within(faulty*9/10), func() { r.burst(pick(r.clock, r.holders...), deeds) })
	}
	r.after(faulty, r.heal)
	r.converge()
	return Report{Digest: r.digest.Sum64(), Seen: r.seen}, nil
}

func (r *replicas) layOut() {
	r.topics, r.roster = []string{"a", "b", "c"}[:1+r.IntN(3)], &rosterView{}
	for n := range 2 + r.IntN(5) {
		name := fmt.Sprint("peer", n)
		h := &holder{replicas: r, name: name, id: transport.PeerID(idPrefix + name), records: map[string][]byte{}, cutUntil: map[*holder]time.Time{}}
		r.holders = append(r.holders, h)
		if n < 2 || r.chance(80) {
			r.roster.members = append(r.roster.members, h.id)
		}
		for _, topic := range r.topics {
			r.ids = append(r.ids, store.Subscription(topic, h.id))
		}
	}
	r.roster.sources = r.roster.members[:min(len(r.roster.members), pick(r.clock, 1, 2, 3))]
	for _, h := range r.holders {
		h.view = r.roster
		h.boot()
	}
	if first := r.holders[0]; r.chance(60) {
		for _, topic := range r.topics {
			first.agree(foundation(topic), false)
		}
		first.write(first.life.store.TakeUnsaved())
		r.founder = first
	}
}

func foundation(topic string) record.ID {
	return record.ID{Class: storedClass, Topic: topic, Key: "foundation"}
}

// chooseDeeds leaves some kinds out, so that the others come thicker.
func (r *replicas) chooseDeeds() []func(*holder) {
	deeds := []func(*holder){(*holder).publish, (*holder).subscribe}
	for _, deed := range []func(*holder){
		(*holder).publish, (*holder).publish, (*holder).subscribe, (*holder).unsubscribe, (*holder).derive, (*holder).refresh,
		(*holder).switchSource, (*holder).switchMember, (*holder).crash, (*holder).cutOff, (*holder).jumpClock,
	} {
		if r.chance(65) {
			deeds = append(deeds, deed)
		}
	}
	return deeds
}

// burst does a deed, and by chance more while the first is still on its way.
func (r *replicas) burst(h *holder, deeds []func(*holder)) {
	if h.life == nil || !r.now.Before(r.healed) {
		return
	}
	pick(r.clock, deeds...)(h)
	if r.chance(50) {
		r.after(r.within(20*time.Millisecond), func() { r.burst(pick(r.clock, h, pick(r.clock, r.holders...)), deeds) })
	}
	if l := h.life; l != nil && r.chance(r.rates.provoked) {
		l.later(r.within(10*time.Millisecond), h.crash)
	}
}

// heal ends the faults. As a new leader does, a source then publishes all that has been agreed.
func (r *replicas) heal() {
	r.logf("the faults end")
	r.rates = replicaRates{}
	leader := r.find(r.roster.sources[0])
	if leader.life == nil || leader.view != r.roster {
		r.after(time.Second, r.heal)
		return
	}
	leader.mustPublish(r.derived...)
}

// publish often writes the same record again, as a provider does with its load.
func (h *holder) publish() {
	if h.favourite.Topic == "" || h.chance(40) {
		h.favourite = record.ID{Class: pick(h.clock, storedClass, fleetingClass), Topic: pick(h.clock, h.topics...), Key: pick(h.clock, "x", "y"), Owner: h.id}
	}
	id := h.favourite
	rec := h.draft(id, h.chance(20))
	h.life.wrote[id] = rec
	h.mustPublish(rec)
}

func (h *holder) derive() {
	if slices.Contains(h.view.sources, h.id) {
		h.agree(record.ID{Class: storedClass, Topic: pick(h.clock, h.topics...)}, h.chance(20))
	}
}

func (h *holder) agree(id record.ID, deleted bool) {
	rec := h.draft(id, deleted)
	rec.Version = uint64(len(h.derived) + 1)
	h.derived = append(h.derived, rec)
	h.mustPublish(rec)
}

// draft returns a deletion, or a value that no other write has.
func (h *holder) draft(id record.ID, deleted bool) record.Record {
	if !slices.Contains(h.ids, id) {
		h.ids = append(h.ids, id)
	}
	rec := record.Record{ID: id, Deleted: deleted}
	if !deleted {
		rec.Value = fmt.Append(nil, h.Uint64(), strings.Repeat(" ", pick(h.clock, 0, 0, 0, 0, 0, 9<<10)))
	}
	h.logf("%s publishes %s", h.name, describeRecord(rec))
	return rec
}

func (h *holder) mustPublish(records ...record.Record) {
	if err := h.life.core.Publish(records...); err != nil {
		violated("%s: %v", h.name, err)
	}
}

func (h *holder) subscribe()   { h.setSubscribed(true, h.life.core.Subscribe) }
func (h *holder) unsubscribe() { h.setSubscribed(false, h.life.core.Unsubscribe) }

func (h *holder) setSubscribed(on bool, set func(...string)) {
	id := store.Subscription(pick(h.clock, h.topics...), h.id)
	h.logf("%s subscribes to %s: %t", h.name, id.Topic, on)
	h.seen["unsubscribed"] = h.seen["unsubscribed"] || !on && h.life.store.Subscribed(id.Topic)
	h.life.wrote[id] = record.Record{ID: id, Deleted: !on}
	set(id.Topic)
}

// refresh reconciles one topic, as Refresh and Flush do.
func (h *holder) refresh() {
	l, peer, topic := h.life, pick(h.clock, h.holders...), pick(h.clock, h.topics...)
	if peer != h {
		l.newErrand(func(e *errand) bool {
			_, err := l.core.Reconcile(e, peer.id, []string{topic}, false)
			return err == nil
		}).kick(nil)
	}
}

func (h *holder) switchSource() {
	switch next := *h.roster; {
	case h == h.founder || !slices.Contains(next.members, h.id):
	case !slices.Contains(next.sources, h.id):
		next.sources = append(slices.Clip(next.sources), h.id)
		h.changeRoster(next, "new source")
	case len(next.sources) > 1:
		next.sources = withoutPeer(next.sources, h.id)
		h.changeRoster(next, "former source")
	}
}

func (h *holder) switchMember() {
	switch next := *h.roster; {
	case h == h.founder || slices.Contains(next.removed, h.id):
	case !slices.Contains(next.members, h.id):
		next.members = append(slices.Clip(next.members), h.id)
		h.changeRoster(next, "new member")
	case len(withoutPeer(next.sources, h.id)) > 0 && len(next.members) > 2 && h.chance(30):
		next.members, next.sources = withoutPeer(next.members, h.id), withoutPeer(next.sources, h.id)
		next.removed = append(slices.Clip(next.removed), h.id)
		h.changeRoster(next, "removal")
	}
}

func withoutPeer(peers []transport.PeerID, id transport.PeerID) []transport.PeerID {
	return slices.DeleteFunc(slices.Clone(peers), func(other transport.PeerID) bool { return other == id })
}

// changeRoster tells the members. One who is removed goes on as if it were not.
func (h *holder) changeRoster(next rosterView, change string) {
	h.logf("%s: %s", change, h.name)
	next.version++
	h.roster, h.seen[change] = &next, true
	for _, id := range next.members {
		member := h.find(id)
		h.after(h.within(pick(h.clock, 10*time.Millisecond, 3*time.Second)), func() {
			if next.version > member.view.version {
				if member.view = &next; member.life != nil {
					member.life.followRoster()
				}
			}
		})
	}
}

// cutOff loses what some others send to this peer, or what it sends to them, or both.
func (h *holder) cutOff() {
	until, in, out := h.now.Add(min(h.within(10*time.Second), h.healed.Sub(h.now))), h.chance(70), h.chance(70)
	h.logf("%s is cut off: in %t, out %t", h.name, in, out)
	for _, other := range h.holders {
		if other == h || h.chance(30) {
			continue
		}
		if in {
			other.cutUntil[h] = until
		}
		if out {
			h.cutUntil[other] = until
		}
		h.after(until.Sub(h.now), func() { h.mayConnect(other) })
	}
}

func (h *holder) jumpClock() {
	h.skew += h.within(pick(h.clock, time.Second, time.Hour)) * pick[time.Duration](h.clock, -1, 1)
	h.seen["clock jump"] = true
	h.logf("the clock of %s is off by %s", h.name, h.skew)
}

func (r *replicas) find(id transport.PeerID) *holder {
	return r.holders[slices.IndexFunc(r.holders, func(h *holder) bool { return h.id == id })]
}

func (r *replicas) release() {
	for _, h := range r.holders {
		if h.life != nil {
			h.life.end()
		}
	}
}

func (r *replicas) logf(format string, args ...any) {
	if r.trace != nil {
		fmt.Fprintf(r.trace, "%10.4f %s\n", r.now.Sub(epoch).Seconds(), fmt.Sprintf(format, args...))
	}
}
