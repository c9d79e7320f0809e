// Package sim runs the production seats, mirrors and chart of several peers in virtual time, under faults
// that one seed chooses.
//
// Each peer drives a seats.Host on a disk in memory, as package driver does. A backbone keeps the chart,
// the table of names and the start keys. The seed picks the processes and which of them have failover,
// the cluster, what clients do, and the faults: crashes, outages, freezes, partitions, wrong clocks and
// slow disks (faults.go), and peers that join, leave, die or are removed (membership.go).
//
// A run has three phases: faults; a healed cluster in which every instance must end; and the retention,
// after which nothing must be left. A peer that has died is removed only once the instances with failover
// have ended without it. safety.go has what must hold at every moment, audit.go what must hold at rest,
// and loss.go what may be lost.
//
// Three workloads run on that cluster. Run generates processes (package model), and is judged by a
// ledger of all calls, by what clients were told, and by the endings that the model allows. RunTransfers
// moves money in a bank that has no isolation of its own; its history must be serializable. RunTriggers
// feeds events to triggers that fail and are mended; each must get one instance, in order.
//
// RunReplicas drives package replica on peers of its own, whose records, subscriptions, sources and
// members change; once healed, each must have just what its subscriptions select.
//
// The same seed gives the same run:
//
//	go test ./internal/sim -run Seeds -first 1000 -seeds 5000 -failures 10
//	go test ./internal/sim -run TestTransferSeeds -first 1234 -seeds 1 -story
//
// To see that the checks can fail, this builds the production code with the bugs of mutant_test.go, and
// says which seed catches each:
//
//	go test ./internal/sim -run TestMutants -mutants -v
package sim
