package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

// A shop is three peers that run testdata/shop.hcl. An order of a lamp completes, after one retry.
// That of a piano fails and is undone, and that of a vase gets stuck until the bank is open.
type shop struct {
	*cluster
	bankOpen atomic.Bool
}

func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{}
	work := func(name string, takes time.Duration, fault func(input string, attempt int) error) node.Service {
		service := node.Func(name, func(ctx context.Context, input json.RawMessage) (json.RawMessage, error) {
			time.Sleep(takes * time.Millisecond) // so that the timeline has something to show
			if fault != nil {
				return input, fault(string(input), node.CallFrom(ctx).Attempt)
			}
			return input, nil
		})
		service.Concurrency = 8
		return service
	}
	quote := work("parcel.quote", 30, func(_ string, attempt int) error {
		if attempt == 1 {
			return errors.New("the carrier is busy")
		}
		return nil
	})
	dispatch := work("parcel.dispatch", 40, func(input string, _ int) error {
		if !strings.Contains(input, "lamp") {
			return &node.Error{Code: "no_carrier", Message: "nobody will carry this"}
		}
		return nil
	})
	refund := work("card.refund", 50, func(input string, _ int) error {
		if strings.Contains(input, "vase") && !s.bankOpen.Load() {
			return &node.Error{Code: "bank_closed", Message: "the bank takes no refunds today"}
		}
		return nil
	})
	s.cluster = newCluster(t,
		[]node.Service{work("stock.hold", 45, nil), work("stock.free", 35, nil), echo("stock.count")},
		[]node.Service{work("fraud.score", 110, nil), work("card.charge", 70, nil), refund},
		[]node.Service{quote, dispatch, echo("stock.count")})
	text, err := os.ReadFile("testdata/shop.hcl")
	testbed.Must(t, err)
	s.deploy(string(text))
	return s
}

// order returns the id of an order once it has a status.
func (s *shop) order(item, key, status string) string {
	s.t.Helper()
	return s.await(s.start("order", key, `{"item": "`+item+`", "price": 19.90}`), status).ID
}
