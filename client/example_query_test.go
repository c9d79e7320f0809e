package client_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/osiris-hdb/osiris/client"
)

func ExampleClient_Query() {
	ctx := context.Background()
	peer, err := client.New(client.Config{DataDir: "peer"})
	if err != nil {
		log.Fatal(err)
	}
	defer peer.Close()

	missing, err := peer.Query(ctx, "elevators", "SELECT code FROM lifts WHERE floors > ?", func(row json.RawMessage) error {
		fmt.Printf("%s\n", row)
		return nil
	}, 10)
	if err != nil || len(missing) > 0 {
		log.Fatal("the rows are not all there are: ", err, missing)
	}
}
