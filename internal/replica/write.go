package replica

import (
	"crypto/sha256"
	"fmt"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/replica/store"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// signedPart is what a signature covers. Its prefix keeps it from passing for any other message.
func signedPart(rec record.Record) []byte {
	sum := sha256.Sum256(rec.Value)
	rec.Value, rec.Signature = sum[:], nil
	return append([]byte("osiris record\x00"), wire.Encode(rec)...)
}

// Sign makes a host the signer of a record.
func Sign(host Host, rec record.Record) record.Record {
	if rec.Deleted {
		rec.Value = nil
	}
	rec.Signer = host.ID()
	rec.Signature = host.Sign(signedPart(rec))
	return rec
}

// Publish is that of record.Replica.
func (r *Replica) Publish(records ...record.Record) error { return r.publish(records, true) }

// Mention is that of record.Replica.
func (r *Replica) Mention(rec record.Record) error { return r.publish([]record.Record{rec}, false) }

func (r *Replica) publish(records []record.Record, toSources bool) error {
	for _, rec := range records {
		if fault := r.fault(rec); fault != "" {
			return fmt.Errorf("cannot publish %q in %q: %s", rec.Key, rec.Topic, fault)
		}
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	for _, rec := range records {
		if rec.Owner == "" {
			r.writeDerived(rec)
		} else {
			r.writeOwned(rec, 0, toSources)
		}
	}
	return nil
}

func (r *Replica) fault(rec record.Record) string {
	switch {
	case rec.Class == "" || rec.Topic == "":
		return "a record needs a class and a topic"
	case rec.Owner != "" && rec.Owner != r.host.ID():
		return "another peer owns it"
	case rec.Owner == "" && rec.Version == 0:
		return "a record with no owner needs a version"
	case rec.Owner == "" && !r.store.Holds(rec.Topic):
		return "a record with no owner can only be written by a peer that holds its topic"
	case len(rec.Value) > record.MaxValue:
		return fmt.Sprintf("it has %d bytes, and the limit is %d MiB", len(rec.Value), record.MaxValue>>20)
	}
	return ""
}

// writeDerived needs r.writing. It signs again what another has signed, since peers may stop
// accepting that signer once it has left the backbone.
func (r *Replica) writeDerived(rec record.Record) {
	switch held, _ := r.store.Get(rec.ID); {
	case rec.Version > held.Version:
		r.put(Sign(r.host, rec))
		r.spread(rec.ID, true)
	case rec.Version == held.Version && held.Signer != r.host.ID():
		r.store.Endorse(Sign(r.host, rec))
		r.driver.Save()
	}
}

// writeOwned needs r.writing. Versions follow the clock, so that they go on rising after a restart
// even in a class that is not stored.
func (r *Replica) writeOwned(rec record.Record, above uint64, toSources bool) {
	held, _ := r.store.Get(rec.ID)
	rec.Version = max(held.Version+1, above+1, uint64(max(0, r.config.Now().UnixMicro())))
	r.written[rec.ID] = true
	r.put(Sign(r.host, rec))
	r.spread(rec.ID, toSources)
}

func (r *Replica) put(rec record.Record) {
	if !r.store.Put(rec) {
		return
	}
	r.storeChanged()
	if rec.ID == store.Subscription(rec.Topic, r.host.ID()) {
		r.mu.Lock()
		r.resubscribed = true
		delete(r.refusals, rec.Topic)
		r.mu.Unlock()
		r.driver.Announce()
		r.driver.Repair()
	}
}

// Subscribe adds topics, and has their snapshots fetched.
func (r *Replica) Subscribe(topics ...string) { r.setSubscribed(topics, true) }

// Unsubscribe removes topics.
func (r *Replica) Unsubscribe(topics ...string) { r.setSubscribed(topics, false) }

func (r *Replica) setSubscribed(topics []string, on bool) {
	r.writing.Lock()
	defer r.writing.Unlock()
	for _, topic := range topics {
		id := store.Subscription(topic, r.host.ID())
		// A change that a crash lost may live on elsewhere. It is outbid when it is met, and it is met
		// only in a topic where this peer has a record.
		r.written[id] = true
		if held, ok := r.store.Get(id); (!ok || held.Deleted == on) && !r.store.IsCommon(topic) {
			r.writeOwned(record.Record{ID: id, Deleted: !on}, 0, true)
		}
	}
}

// receive takes in records from elsewhere, and returns those that their signers may not write.
func (r *Replica) receive(link Link, records []record.Record) (refused []record.Record) {
	for _, rec := range records {
		switch drops := r.drops.Load(); {
		case !r.store.Wants(store.StampOf(rec)):
		case !r.authentic(rec):
			r.config.Logger.Warn("dropped a record with a false signature", "topic", rec.Topic, "key", rec.Key)
		case !r.permitted(rec):
			refused = append(refused, rec)
		case rec.Owner == r.host.ID():
			r.reclaim(rec)
		default:
			r.put(rec)
			if r.drops.Load() != drops && rec.Owner != "" && !r.permitted(rec) {
				r.Drop(rec.Owner) // it was removed between the check and the put
			}
		}
	}
	// The others may have brought the news that these signers are members.
	if len(refused) > 0 && len(refused) < len(records) && link.Notify() == nil {
		return r.receive(link, refused)
	}
	return refused
}

func (r *Replica) authentic(rec record.Record) bool {
	return (rec.Owner == "" || rec.Owner == rec.Signer) && r.host.Verify(rec.Signer, signedPart(rec), rec.Signature)
}

func (r *Replica) permitted(rec record.Record) bool {
	if store.IsSubscription(rec.ID) {
		return rec.Key == "" && (rec.Owner == r.host.ID() || r.host.IsMember(rec.Owner))
	}
	return r.config.MayWrite(rec)
}

// reclaim meets a record from this peer's former life. It looks newer than what was published since
// only if the clock went back, and then the present value must outbid it.
func (r *Replica) reclaim(former record.Record) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if !r.written[former.ID] {
		r.put(former)
	} else if r.store.Wants(store.StampOf(former)) {
		held, ok := r.store.Get(former.ID)
		if !ok {
			held = record.Record{ID: former.ID, Deleted: true}
		}
		r.writeOwned(held, former.Version, true)
	}
}
