package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/osiris-hdb/osiris/client"
)

const quote = `
process "quote" {
  input "seats" { type = number }

  fail "too_many" {
    when    = input.seats > 8
    code    = "sold_out"
    message = "there are only 8 seats"
  }

  output = { cents = input.seats * 4000 }
}`

func Example() {
	dataDir, stop := runPeer() // or the folder of "osiris up --data"
	defer stop()
	ctx := context.Background()

	osiris, err := client.New(client.Config{DataDir: dataDir})
	if err != nil {
		log.Fatal(err)
	}
	defer osiris.Close()
	if _, err := osiris.Deploy(ctx, "quote.hcl", quote); err != nil {
		log.Fatal(err)
	}

	for _, seats := range []any{2, 9, "two"} {
		var price struct{ Cents int64 }
		_, err := osiris.Run(ctx, "quote", "", map[string]any{"seats": seats}, &price)
		if failure, ok := errors.AsType[*client.Failure](err); ok {
			fmt.Println("failed:", failure.Code)
		} else if refusal, ok := errors.AsType[*client.Error](err); ok {
			fmt.Println("refused:", refusal.Code)
		} else if err != nil {
			log.Fatal(err)
		} else {
			fmt.Println("cents:", price.Cents)
		}
	}
	// Output:
	// cents: 8000
	// failed: sold_out
	// refused: invalid
}

const approval = `
process "approval" {
  wait "decision" { signal = "decision" }
}`

func ExampleClient_Signal() {
	osiris, stop := connectAndDeploy(approval)
	defer stop()
	ctx := context.Background()

	// With keys, all of this is safe to repeat after a crash.
	id, err := osiris.Start(ctx, "approval", "invoice-17", nil)
	if err != nil {
		log.Fatal(err)
	}
	if _, err := osiris.Signal(ctx, id, "decision", "mail-4", "approved"); err != nil {
		log.Fatal(err)
	}
	var decision string
	if err := osiris.Wait(ctx, id, &decision); err != nil {
		log.Fatal(err)
	}
	fmt.Println(decision)
	// Output: approved
}

func ExampleClient_List() {
	osiris, stop := connectAndDeploy(approval)
	defer stop()
	ctx := context.Background()
	for _, key := range []string{"invoice-17", "invoice-18"} {
		if _, err := osiris.Start(ctx, "approval", key, nil); err != nil {
			log.Fatal(err)
		}
	}

	for instance, err := range osiris.List(ctx, client.Filter{Process: "approval", Active: true}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(instance.Key, instance.Status)
	}
	// Output:
	// invoice-18 running
	// invoice-17 running
}
