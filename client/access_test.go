package client_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/osiris-hdb/osiris/client"
)

func ExampleClient_CreateToken() {
	ctx, dir := context.Background(), must(os.MkdirTemp("", "osiris"))
	defer os.RemoveAll(dir)
	peer := startPeer(dir)
	defer peer.Close()
	admin := must(client.New(client.Config{DataDir: dir}))
	must(admin.Deploy(ctx, "payment.hcl", "process \"payment\" {\n allow = [\"finance\"]\n output = 1\n}"))

	if err := admin.CreateRole(ctx, "finance", "operator"); err != nil {
		panic(err)
	}
	token, err := admin.CreateToken(ctx, "billing", 90*24*time.Hour, "finance")
	if err != nil {
		panic(err)
	}

	billing := must(client.New(client.Config{URL: peer.URL(), Token: token}))
	fmt.Println(must(billing.Get(ctx, must(billing.Start(ctx, "payment", "", nil)))).StartedBy)
	fmt.Println(must(admin.Tokens(ctx))[0].Roles, must(billing.Roles(ctx))[3])
	if refusal, ok := errors.AsType[*client.Error](billing.RevokeToken(ctx, "billing")); ok {
		fmt.Println(refusal.Code == client.CodeDenied)
	}
	fmt.Println(admin.RevokeToken(ctx, "billing"), admin.RemoveRole(ctx, "finance"))
	// Output:
	// billing
	// [finance] {finance [operator]}
	// true
	// <nil> <nil>
}
