// Package e2e tests peers as users run them: as osiris processes that get killed, frozen, restarted
// and moved to other addresses. Their services are an HTTP server that keeps a ledger of its calls.
package e2e
