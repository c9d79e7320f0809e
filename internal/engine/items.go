package engine

import "github.com/osiris-hdb/osiris/internal/items"

// Items lets an event change the seat's items, and its copies of others'. The engine only carries
// those tables: they share its commits, and move with it.
func (e *Engine) Items(change func(store items.Store, adopted bool)) {
	change(e.store.Overlay, e.adopted)
}
