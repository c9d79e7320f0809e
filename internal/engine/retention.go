package engine

// maxSwept bounds the journal entries that one call removes.
const maxSwept = 20_000

// Expire removes the records of final instances whose home is this seat.
func (e *Engine) Expire(ids []string) {
	var expired []*Instance
	for _, id := range ids {
		inst := decode[Instance](e.store.Get(tableEnded + id))
		if inst == nil {
			continue
		}
		if inst.EventID != "" {
			e.store.Delete(inst.EventID)
		}
		e.store.Delete(tableEnded + id)
		expired = append(expired, inst)
	}
	e.uncatalog(expired)
}

// ForgetJournals removes what this seat did for instances that have expired. It returns those that
// it has not got through yet.
func (e *Engine) ForgetJournals(ids []string) []string {
	for budget := maxSwept; len(ids) > 0; ids = ids[1:] {
		if len(e.losses) > 0 {
			e.deleteAll(scoped(tableStashes, ids[0], "")) // a lost instance leaves them behind
		}
		keys := e.keys(scoped(tableJournal, ids[0], ""), budget)
		for _, key := range keys {
			e.store.Delete(key)
		}
		if budget -= len(keys); budget == 0 {
			break
		}
	}
	return ids
}
