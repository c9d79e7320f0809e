package engine

import (
	"iter"

	"github.com/osiris-hdb/osiris/internal/flow"
	"github.com/osiris-hdb/osiris/internal/kv"
)

// Tokens yields, from a view of a seat's store, the tokens that the seat owns.
func Tokens(store kv.Reader) iter.Seq[*flow.Token] {
	return func(yield func(*flow.Token) bool) {
		for _, value := range kv.Prefixed(store, tableWork) {
			if !yield(decode[work](value).Token) {
				return
			}
		}
	}
}
