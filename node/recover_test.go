package node

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/osiris-hdb/osiris/internal/cluster"
)

func TestHomesThatAreAheadOfARecoveredTableGoOn(t *testing.T) {
	t.Parallel()
	config := loopback(t, "a", nil)
	config.Listen = freeAddress(t)
	a := start(t, config)
	b := at{t, start(t, loopback(t, "b", a))}
	deploy(t, a, holder)
	b.release(b.holding(writes("x")))
	first := b.holding(writes("x"))
	second := b.queued(writes("x"))

	stop(t, a)
	must(0, os.Remove(filepath.Join(config.DataDir, "raft.db")))
	must(0, Recover(t.Context(), config.DataDir, func(cluster.Recovery) error { return nil }))
	start(t, config)
	b.table(row("x write", second, "|")) // the first one's grant went with the log
	third := b.queued(writes("x"))
	b.release(first, second, third)
	b.table()
}
