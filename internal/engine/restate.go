package engine

import (
	"strings"

	"github.com/osiris-hdb/osiris/internal/locks"
)

// restate tells a table of names that was recovered, and may have lost any of this home's requests,
// which owners there are, and asks again for all that waits.
func (e *Engine) restate(era uint64) {
	statement := &locks.Statement{Era: era, Heard: e.meta.Heard}
	for _, key := range e.keys(tableOwners, -1) {
		statement.Owners = append(statement.Owners, strings.TrimPrefix(key, tableOwners))
	}
	e.ask(locks.Request{Kind: locks.Restate, Statement: statement})
	for _, index := range e.keys(tableLocking, -1) {
		w := e.load(string(e.store.Get(index)))
		e.unindex(w)
		e.acquire(w)
	}
	e.settle()
}
