package client_test

import (
	"context"
	"errors"
	"os"

	"github.com/osiris-hdb/osiris/client"
	"github.com/osiris-hdb/osiris/node"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// startPeer founds a cluster in a folder, or comes back to it on other ports.
func startPeer(dir string) *node.Node {
	return must(node.Start(context.Background(), node.Config{
		Name: "a", DataDir: dir, Bootstrap: true, Listen: "127.0.0.1:0", HTTP: "127.0.0.1:0", DisableMDNS: true,
		Services: []node.Service{
			node.Func("accept", func(context.Context, any) (any, error) { return nil, nil }),
			node.Func("refuse", func(context.Context, any) (any, error) { return nil, &node.Error{Code: "conflict"} }),
		},
	}))
}

func runPeer() (dataDir string, stop func()) {
	dir := must(os.MkdirTemp("", "osiris"))
	peer := startPeer(dir)
	return dir, func() { must(0, errors.Join(peer.Close(), os.RemoveAll(dir))) }
}

func connectAndDeploy(text string) (*client.Client, func()) {
	dir, stop := runPeer()
	c := must(client.New(client.Config{DataDir: dir}))
	must(c.Deploy(context.Background(), "example.hcl", text))
	return c, stop
}
