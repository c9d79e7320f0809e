package client_test

import (
	"context"
	"fmt"

	"github.com/osiris-hdb/osiris/client"
)

func ExampleClient_Lookup() {
	dir, stop := runPeer()
	defer stop()
	c, ctx := must(client.New(client.Config{DataDir: dir})), context.Background()
	const large = "search Partition p register p where p.cardinality > 1000"
	must(0, c.Subscribe(ctx, "large", large))
	must(0, c.AddDocument(ctx, "tables.ttl", `
		@prefix : <http://example.org/> .
		:hotels a :Partition ; :cardinality 30000 .
		:huts a :Partition ; :cardinality 200 .`, false))

	for _, table := range must(c.Lookup(ctx, large, false)) {
		fmt.Println(table.ID, table.Class, string(table.Properties["cardinality"]))
	}
	must(0, c.Unsubscribe(ctx, "large"))
	must(0, c.RemoveDocument(ctx, "tables.ttl"))
	fmt.Println(len(must(c.Lookup(ctx, large, true))))
	// Output:
	// http://example.org/hotels Partition 30000
	// 0
}
