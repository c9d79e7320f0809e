package node

import (
	"strings"
	"testing"
	"time"
)

// BenchmarkExpressions runs the chain of BenchmarkChain with inputs that are passed on, and with
// inputs that are computed. The two take turns, so that the machine and the stores are alike for both.
func BenchmarkExpressions(b *testing.B) {
	home := threePeers(b, chainOf("passed", "bcabc", "LAST")+chainOf("computed", "bcabc", `{
  order    = LAST.order
  customer = LAST.customer
  quantity = LAST.quantity + 1
  price    = LAST.price
  total    = LAST.price * LAST.quantity
  note     = "${LAST.quantity} of order ${LAST.order} for ${LAST.customer.name}"
}`))
	input := `{"order":"A-10423","customer":{"name":"Ada Lovelace","address":"` + strings.Repeat("x", 40) + `"},` +
		`"quantity":3,"price":19.99,"total":39.98,"note":"2 of order A-10423 for Ada Lovelace"}`
	completeAs(b, home, "computed", input)
	var passed, computed tally
	turns := 4
	if testing.Short() {
		turns = 1
	}
	for b.Loop() {
		for range turns {
			passed.add(512, window(time.Second), func() { completeAs(b, home, "passed", input) })
			computed.add(512, window(time.Second), func() { completeAs(b, home, "computed", input) })
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(1e6/passed.wallEach(), "passed/s")
	b.ReportMetric(1e6/computed.wallEach(), "computed/s")
	b.ReportMetric(passed.wallEach()/computed.wallEach(), "ratio")
	b.ReportMetric(passed.cpuEach()/computed.cpuEach(), "cpu-ratio")
}
