package metadata

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/metadata/internal/pump"
	"github.com/osiris-hdb/osiris/metadata/internal/store"
)

// signedPart is what a signature covers. Its prefix keeps it from passing for any other message.
func signedPart(rec record.Record) []byte {
	sum := sha256.Sum256(rec.Value)
	rec.Value, rec.Signature = sum[:], nil
	return append([]byte("osiris record\x00"), wire.Encode(rec)...)
}

func (r *replica) sign(rec record.Record) record.Record {
	if rec.Deleted {
		rec.Value = nil
	}
	rec.Signer = r.host.ID()
	rec.Signature = r.host.Sign(signedPart(rec))
	return rec
}

func (r *replica) Publish(records ...record.Record) error {
	if r.ctx.Err() != nil {
		return pump.ErrClosed
	}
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
			r.writeOwned(rec, 0)
		}
	}
	return nil
}

func (r *replica) fault(rec record.Record) string {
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
func (r *replica) writeDerived(rec record.Record) {
	switch held, _ := r.store.Get(rec.ID); {
	case rec.Version > held.Version:
		r.put(r.sign(rec))
		r.spread(rec.ID)
	case rec.Version == held.Version && held.Signer != r.host.ID():
		r.store.Endorse(r.sign(rec))
		r.saver.Kick()
	}
}

// writeOwned needs r.writing. Versions follow the clock, so that they go on rising after a restart
// even in a class that is not stored.
func (r *replica) writeOwned(rec record.Record, above uint64) {
	held, _ := r.store.Get(rec.ID)
	rec.Version = max(held.Version+1, above+1, uint64(max(0, time.Now().UnixMicro())))
	r.written[rec.ID] = true
	r.put(r.sign(rec))
	r.spread(rec.ID)
}

func (r *replica) put(rec record.Record) {
	if !r.store.Put(rec) {
		return
	}
	r.storeChanged()
	if rec.ID == store.Subscription(rec.Topic, r.host.ID()) {
		r.mu.Lock()
		r.resubscribed = true
		delete(r.refusals, rec.Topic)
		r.mu.Unlock()
		r.announcer.Kick()
		r.Repair()
	}
}

func (r *replica) Subscribe(topics ...string)   { r.setSubscribed(topics, true) }
func (r *replica) Unsubscribe(topics ...string) { r.setSubscribed(topics, false) }

func (r *replica) setSubscribed(topics []string, on bool) {
	right := func(topic string) bool { return r.store.Subscribed(topic) == on }
	if topics = slices.DeleteFunc(slices.Clone(topics), right); len(topics) == 0 {
		return
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	for _, topic := range topics {
		r.writeOwned(record.Record{ID: store.Subscription(topic, r.host.ID()), Deleted: !on}, 0)
	}
}

// receive takes in records from elsewhere, and returns those that their signers may not write.
func (r *replica) receive(ctx context.Context, records []record.Record) (refused []record.Record) {
	for _, rec := range records {
		switch {
		case !r.store.Wants(store.StampOf(rec)):
		case !r.authentic(rec):
			r.log.Warn("dropped a record with a false signature", "topic", rec.Topic, "key", rec.Key)
		case !r.permitted(rec):
			refused = append(refused, rec)
		case rec.Owner == r.host.ID():
			r.reclaim(rec)
		default:
			r.put(rec)
		}
	}
	// The others may have brought the news that these signers are members.
	if len(refused) > 0 && len(refused) < len(records) && r.notifier.Run(ctx) == nil {
		return r.receive(ctx, refused)
	}
	return refused
}

func (r *replica) authentic(rec record.Record) bool {
	return (rec.Owner == "" || rec.Owner == rec.Signer) && r.host.Verify(rec.Signer, signedPart(rec), rec.Signature)
}

func (r *replica) permitted(rec record.Record) bool {
	if store.IsSubscription(rec.ID) {
		return rec.Key == "" && (rec.Owner == r.host.ID() || r.host.IsMember(rec.Owner))
	}
	return r.config.MayWrite(rec)
}

// reclaim meets a record from this peer's former life. It looks newer than what was published since
// only if the clock went back, and then the present value must outbid it.
func (r *replica) reclaim(former record.Record) {
	r.writing.Lock()
	defer r.writing.Unlock()
	if !r.written[former.ID] {
		r.put(former)
	} else if held, _ := r.store.Get(former.ID); held.Version < former.Version {
		r.writeOwned(held, former.Version)
	}
}
