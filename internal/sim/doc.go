// Package sim runs several seats of the real engine in virtual time, under faults that one seed chooses.
//
// The seed picks the processes (package model), the cluster, the faults and what clients do. A run
// has two phases: faults, and then a healed cluster in which every instance must end. A ledger
// outside the seats notes each call of a service. The run is judged by that ledger, by what clients
// were told, and by the endings that the model allows.
//
// Two further workloads run on the same cluster and faults. RunTransfers moves money in a bank that
// has no isolation of its own, with a backbone that keeps the names; its history must be serializable.
// RunTriggers feeds events to triggers that fail and are mended; each must get one instance, in order.
//
// RunReplicas drives package replica on peers of its own, whose records, subscriptions, sources and
// members change; once healed, each must have just what its subscriptions select.
//
// The same seed gives the same run:
//
//	go test ./internal/sim -run Seeds -first 1000 -seeds 5000
//	go test ./internal/sim -run TestTransferSeeds -first 1234 -seeds 1 -story
package sim
