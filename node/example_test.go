package node_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/osiris-hdb/osiris/node"
)

const booking = `
process "booking" {
  input "seats" { type = number }

  step "hold" {
    service = "seats.hold"
    input   = input.seats
    compensate {
      service = "seats.free"
      input   = step.hold
    }
  }

  step "pay" {
    service = "card.charge"
    input   = step.hold.seats * 40
  }
}`

type hold struct {
	Seats int `json:"seats"`
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "osiris")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	peer, err := node.Start(ctx, node.Config{
		Name: "office", DataDir: dir, Bootstrap: true,
		Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DisableMDNS: true,
		Services: []node.Service{
			node.Func("seats.hold", func(_ context.Context, seats int) (hold, error) {
				return hold{Seats: seats}, nil
			}),
			node.Func("seats.free", func(_ context.Context, h hold) (any, error) {
				fmt.Println("freed", h.Seats, "seats")
				return nil, nil
			}),
			node.Func("card.charge", func(_ context.Context, amount int) (string, error) {
				if amount > 100 {
					return "", &node.Error{Code: "declined", Message: "over the card's limit"}
				}
				return fmt.Sprint("paid ", amount), nil
			}),
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer peer.Close()
	if err := peer.Deploy(ctx, "booking.hcl", booking); err != nil {
		log.Fatal(err)
	}

	for _, seats := range []int{2, 3} {
		id, err := peer.Start(ctx, "booking", "", hold{Seats: seats})
		if err != nil {
			log.Fatal(err)
		}
		var receipt string
		if failure, failed := errors.AsType[*node.Error](peer.Wait(ctx, id, &receipt)); failed {
			receipt = failure.Code
		}
		fmt.Println(receipt)
	}
	// Output:
	// paid 80
	// freed 3 seats
	// declined
}
