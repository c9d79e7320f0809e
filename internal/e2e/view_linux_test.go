package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

const benchedQuery = "SELECT r.id, r.item, r.round, l.model FROM plant.repairs r JOIN plant.lifts l ON l.code = r.code"

// viewBench is a join of repairs with a tenth as many lifts, in PostgreSQL. The source and the view have a peer each.
type viewBench struct {
	*testing.B
	rows           int
	conn           *pgconn.PgConn
	source, viewer *gauged
	commits        chan int // how many rows each transaction changed, as the view's watcher saw it
}

func newViewBench(b *testing.B, rows int) *viewBench {
	db := database.Postgres(b)
	v := &viewBench{B: b, rows: rows, commits: make(chan int, 1<<16), source: newGauged(b, "source", "--bootstrap")}
	var err error
	v.conn, err = pgconn.Connect(b.Context(), db.DSN)
	testbed.Must(b, err)
	b.Cleanup(func() { _ = v.conn.Close(context.Background()) })
	v.exec(`CREATE SCHEMA plant; ALTER DATABASE %[3]s SET search_path = plant; SET search_path = plant;
		CREATE TABLE lifts AS SELECT n AS code, 'model ' || n %% 50 AS model FROM generate_series(1, %[2]d) n;
		CREATE TABLE repairs AS SELECT n AS id, 1 + (n::bigint * 7919 %% %[2]d)::int AS code, 'item ' || n AS item, 0 AS round FROM generate_series(1, %[1]d) n;
		ALTER TABLE lifts ADD PRIMARY KEY (code); ALTER TABLE repairs ADD PRIMARY KEY (id); ANALYZE`, rows, rows/10, db.Name)
	v.viewer = newGauged(b, "viewer", "--join", v.source.osiris("invite"), "--backbone=false")
	v.source.load("register", db.Source("plant"))

	began := time.Now()
	v.viewer.load("register", fmt.Sprintf("view \"v\" { query = %q }", benchedQuery))
	b.Cleanup(func() { _ = v.viewer.client.Unregister(context.Background(), "v") })
	ctx, cancel := context.WithCancel(b.Context())
	loaded, changed := make(chan struct{}), 0
	load := sync.OnceFunc(func() { close(loaded) })
	go func() {
		defer close(v.commits)
		defer load()
		_ = v.viewer.client.WatchView(ctx, api.ViewWatch{Name: "v", OnlyChanges: true}, func(events []api.ViewEvent) error {
			if e := events[0]; e.Status != nil && e.Status.State != api.ViewLoading {
				load()
			} else if e.Change != nil {
				if changed++; e.Change.Last {
					v.commits <- changed
					changed = 0
				}
			}
			return nil
		})
	}()
	b.Cleanup(cancel)
	<-loaded
	v.memory("snapshot", time.Since(began))
	return v
}

func (v *viewBench) exec(format string, args ...any) {
	testbed.Must(v, v.conn.Exec(v.Context(), fmt.Sprintf(format, args...)).Close())
}

func (v *viewBench) memory(what string, took time.Duration) {
	v.viewer.report(what+", the view's peer", took)
	v.source.report(what+", the source's peer", took)
}

func (v *viewBench) await(rows int) {
	for rows > 0 {
		changed, watching := <-v.commits
		if rows -= changed; !watching {
			v.Fatal("the watch has ended")
		}
	}
}

// update changes rows that are spread over the table, in one transaction.
func (v *viewBench) update(rows int) {
	stride := v.rows / rows
	v.exec("UPDATE repairs SET round = round + 1 WHERE id = ANY (ARRAY(SELECT generate_series(%d, %d, %d)))", 1+rand.IntN(stride), stride*rows, stride)
}

func median(times int, do func()) float64 {
	var took []time.Duration
	for range times {
		began := time.Now()
		do()
		took = append(took, time.Since(began))
	}
	slices.Sort(took)
	return took[times/2].Seconds() * 1000
}

func eachView(b *testing.B, sizes []int, run func(*viewBench)) {
	if testing.Short() {
		sizes = []int{4000}
	}
	for _, rows := range sizes {
		b.Run(fmt.Sprint("rows=", rows), func(b *testing.B) { run(newViewBench(b, rows)) })
	}
}

// BenchmarkViewChanges measures from before an UPDATE until a watcher at the API of the view's peer has all of it.
func BenchmarkViewChanges(b *testing.B) {
	eachView(b, []int{100_000, 1_000_000}, func(v *viewBench) {
		for _, rows := range []int{1, 10, 100, 400} {
			v.ReportMetric(median(41, func() { v.update(rows); v.await(rows) }), fmt.Sprintf("ms/%d-rows", rows))
		}
		v.ReportMetric(median(3, func() { v.exec(benchedQuery) }), "ms/recompute")
		const each = 100
		total, began := min(2*v.rows, 150_000), time.Now()
		for range total / each {
			v.update(each)
		}
		v.await(total)
		v.ReportMetric(float64(total)/time.Since(began).Seconds(), "changes/s")
		v.memory("changes", time.Since(began))
	})
}

// BenchmarkViewTransaction follows one transaction that changes every row.
func BenchmarkViewTransaction(b *testing.B) {
	eachView(b, []int{100_000, 1_000_000}, func(v *viewBench) {
		began := time.Now()
		v.exec("UPDATE repairs SET round = round + 1")
		v.await(v.rows)
		v.update(1) // which comes after the clearing up
		v.await(1)
		v.memory("transaction", time.Since(began))
	})
}
