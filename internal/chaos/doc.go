// Package chaos tests real peers, each in a network namespace, while they are killed, frozen and cut
// off from each other. They run bank transfers against a ledger in the test's process, and a judge
// compares what that ledger saw with what the clients were told. Only the command line and the HTTP
// API are used.
//
// The script "run" causes any number of faults. A seed fixes the faults and the transfers, but not
// how they interleave.
package chaos
