package engine

import (
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/wire"
)

// Revival turns the records of an old copy of a seat, one at a time, into those of a seat that may run.
type Revival struct {
	// Resume keeps the live state, which is sound only if all other seats come from the same moment.
	// Otherwise the unfinished instances end as lost, for the reason and at the time given.
	Resume bool
	Peer   string // whose copy it is
	Reason string
	Now    time.Time

	Finished, Unfinished int // the instances so far
}

// Revive returns what takes the place of a record. It has no Value if nothing does.
func (r *Revival) Revive(w kv.Write) (kv.Write, error) {
	switch table := w.Key[:1]; {
	case w.Key == tableMeta:
		return rewrite(w, func(m *meta) bool {
			if m.Open = true; !r.Resume { // Open puts the queued calls in doubt
				*m = meta{Stamp: m.Stamp}
			}
			return true
		})
	case table == tableEnded:
		return rewrite(w, func(inst *Instance) bool {
			if !inst.Proxy {
				r.Finished++
			}
			return true
		})
	case table == tableInstances:
		return r.reviveLive(w)
	case r.Resume && table == tableWork:
		// A call that had not started by then may have since, even a guarded one.
		return rewrite(w, func(w *work) bool {
			if w.queued() {
				w.Started = true
			} else if w.Token != nil && w.Token.Phase == flow.Calling { // it waits for a provider, or to be retried
				w.Token.Crashed(r.Peer)
			}
			return true
		})
	case r.Resume, table == tableJournal, table == tableEventIDs, table == tablePositions, table == tableEndedCatalog,
		table == tableItems, table == tableItemsSide:
		return w, nil
	case table == tableLiveCatalog:
		return kv.Write{Key: entryOfLost(w.Key), Value: mark}, nil
	case table == tableTriggers:
		return rewrite(w, func(s *TriggerState) bool {
			*s = TriggerState{Events: s.Events, Latest: s.Latest}
			return s.Events > 0
		})
	}
	return kv.Write{}, nil
}

func (r *Revival) reviveLive(w kv.Write) (kv.Write, error) {
	if !r.Resume {
		w.Key = tableEnded + w.Key[1:]
	}
	return rewrite(w, func(inst *Instance) bool {
		unfinished := !inst.Claiming && !api.Final(inst.Status)
		if unfinished && !inst.Proxy {
			r.Unfinished++
		}
		if r.Resume {
			return true
		}
		inst.Status, inst.Finished, inst.Pending = api.Lost, r.Now.UnixNano(), nil
		inst.Failure = &flow.Failure{Code: call.CodeLost, Message: r.Reason}
		return unfinished
	})
}

// rewrite changes a record, or drops it if change returns false.
func rewrite[T any](w kv.Write, change func(*T) bool) (kv.Write, error) {
	var record T
	if err := wire.Decode(w.Value, &record); err != nil || !change(&record) {
		return kv.Write{}, err
	}
	return kv.Write{Key: w.Key, Value: wire.Encode(&record)}, nil
}
