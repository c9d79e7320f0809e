package sim

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
)

// The bank's services.
const (
	bankOpen  = "open" // numbers a transaction, which is one run of an instance with its children
	bankRead  = "read"
	bankWrite = "write"
	bankUndo  = "undo" // puts back the balance that a write replaced
)

const openingBalance = 1000

// bank keeps accounts with no isolation of its own. It is idempotent by key, and refuses a call that
// arrives after its compensation.
type bank struct {
	*cluster
	balances map[string]int
	byKey    map[string]*txnRecord
	openers  []string // the instance of each transaction
	history  []access
	mishaps  int // the percentage of attempts that go wrong
}

// order is the input of the bank's services.
type order struct {
	Txn     int
	Account string
	Balance int
	Key     string // of the write to undo, if that was a child's
}

// txnRecord is what the bank stores under a key.
type txnRecord struct {
	order
	input   string
	outcome *call.Outcome // once it is done
	written bool
	before  int
	undone  bool
}

// access is one line of the history.
type access struct {
	txn     int
	account string
	write   bool
}

func (b *bank) entry(key string) *txnRecord {
	if b.byKey[key] == nil {
		b.byKey[key] = &txnRecord{}
	}
	return b.byKey[key]
}

// begin lets the call reach the bank at some time of its own, even if its seat has crashed by then.
func (b *bank) begin(on *peer, a *attempt) {
	request := a.Request
	b.logf("%s begins %s %s, key %s, with %s", on.name, request.Service, request.Step, request.Key, request.Input)
	r := b.entry(request.Key)
	if r.undone && !a.ghost || r.input != "" && r.input != string(request.Input) {
		violated("the key %s is not fresh: it came with %s (undone: %t), and now with %s", request.Key, r.input, r.undone, request.Input)
	}
	r.input, r.order = string(request.Input), decode[order](request.Input)
	a.takes = b.delay(30*time.Millisecond, 5, 500*time.Millisecond)
	switch mishap := b.chance(b.mishaps); {
	case b.now.Before(on.brokenUntil):
		a.outcome = call.Outcome{Kind: call.Unavailable, Code: call.CodeConnection, Message: "refused"}
	case mishap && b.chance(50):
		a.outcome = call.Outcome{Kind: call.Transient, Code: call.CodeExit}
	case mishap:
		a.outcome = call.Outcome{Kind: call.Transient, Code: call.CodeTimeout, Unknown: true}
		if a.Service != bankRead {
			b.soon(2*time.Second, func() { b.serve(a, r) })
		}
	default:
		b.soon(a.takes, func() {
			if a.Service != bankRead || a.to == 0 { // a read that nobody hears is none
				a.outcome = b.serve(a, r)
			}
		})
	}
}

func (b *bank) interrupt(*attempt) {}

func (b *bank) end(a *attempt) { a.to = 1 }

func (b *bank) serve(a *attempt, r *txnRecord) call.Outcome {
	switch {
	case a.Service == bankRead:
		b.history = append(b.history, access{r.Txn, r.Account, false})
		return success(`{"balance":%d}`, b.balances[r.Account])
	case a.Service == bankUndo && r.Key != "":
		return b.undo(b.entry(r.Key))
	case a.Service == bankUndo:
		return b.undo(b.entry(a.Undoes))
	case r.undone:
		b.seen["late call"] = true
		return call.Outcome{Kind: call.Permanent, Code: "late"}
	case r.outcome != nil:
	case a.Service == bankOpen:
		r.outcome, b.openers = new(success(`{"txn":%d}`, len(b.openers))), append(b.openers, a.Instance)
	case b.chance(b.mishaps / 2):
		r.outcome = &call.Outcome{Kind: call.Permanent, Code: "declined"}
	default:
		r.outcome, r.written, r.before = new(success(`{"key":%q}`, a.Key)), true, b.balances[r.Account]
		b.write(r, r.Balance)
	}
	return *r.outcome
}

func (b *bank) undo(r *txnRecord) call.Outcome {
	if r.written && !r.undone {
		b.seen["undone write"] = true
		b.write(r, r.before)
	}
	r.undone = true
	return success("{}")
}

func (b *bank) write(r *txnRecord, balance int) {
	b.logf("transaction %d sets %s to %d", r.Txn, r.Account, balance)
	b.balances[r.Account], b.history = balance, append(b.history, access{r.Txn, r.Account, true})
}

// cycle returns transactions of which each must precede the next and the last the first, or nil if
// the history is conflict-serializable.
func cycle(history []access) []int {
	follows := map[int][]int{}
	writer, readers := map[string][]int{}, map[string][]int{} // the last one, and those since
	for _, a := range history {
		earlier := writer[a.account]
		if a.write {
			earlier = append(readers[a.account], earlier...)
			writer[a.account], readers[a.account] = []int{a.txn}, nil
		} else {
			readers[a.account] = append(readers[a.account], a.txn)
		}
		for _, txn := range earlier {
			if txn != a.txn {
				follows[txn] = append(follows[txn], a.txn)
			}
		}
	}
	visited := map[int]bool{}
	var search func(path []int, txn int) []int
	search = func(path []int, txn int) []int {
		if i := slices.Index(path, txn); i >= 0 {
			return path[i:]
		}
		if visited[txn] {
			return nil
		}
		visited[txn] = true
		for _, next := range follows[txn] {
			if ring := search(append(path, txn), next); ring != nil {
				return ring
			}
		}
		return nil
	}
	for _, a := range history {
		if ring := search(nil, a.txn); ring != nil {
			return ring
		}
	}
	return nil
}

func success(format string, args ...any) call.Outcome {
	return call.Outcome{Kind: call.Succeeded, Output: fmt.Appendf(nil, format, args...)}
}

func decode[T any](raw []byte) (v T) {
	if err := json.Unmarshal(raw, &v); err != nil {
		violated("%s is no %T: %v", raw, v, err)
	}
	return v
}
