//go:build linux

package capture

import (
	"syscall"
	"testing"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/internal/testbed/database"
)

// BenchmarkAMillionRows reads them as one transaction, and then as a snapshot. The peak is that of the whole process.
func BenchmarkAMillionRows(b *testing.B) {
	const rows = 1_000_000
	for _, open := range []func(testing.TB) *database.DB{database.Postgres, database.MariaDB} {
		r := newRig(b, open(b))
		r.Exec("CREATE TABLE a (id int PRIMARY KEY, code text, amount decimal(12, 2))")
		r.begin("a")
		r.Exec("INSERT INTO a SELECT seq, concat('elevator-', seq), seq FROM " + r.series(rows))
		for _, kind := range []string{"transaction", "snapshot"} {
			b.Run(r.Driver+"/"+kind, func(b *testing.B) {
				if b.N > 1 {
					b.Skip("the transaction can be read once: give -benchtime 1x")
				} else if kind == "snapshot" {
					r.at = nil
				}
				count := 0
				testbed.Must(b, r.follow(func(batch Batch) bool {
					count += len(batch.Changes)
					return count < rows
				}))
				var usage syscall.Rusage
				testbed.Must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
				b.ReportMetric(rows/b.Elapsed().Seconds(), "rows/s")
				b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
			})
		}
	}
}
