package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/cli/spread"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/node"
)

// A devCluster is peers inside this process, on loopback, with their data in a temporary folder.
type devCluster struct {
	dir    string
	peers  []*devPeer
	logger hclog.Logger
}

type devPeer struct {
	name, dir string
	services  []string
	files     []api.File // with its services
	triggers  []source.Stored
	node      *node.Node
	client    *api.Client
}

func newDevCluster(p project, size int, logger hclog.Logger) *devCluster {
	var names []string
	for _, s := range p.services {
		names = append(names, s.Offer.Service)
	}
	// A source is on one peer, or it would answer a query twice. That is the first, with the services that use it.
	var onFirst []string
	for _, s := range p.services {
		if s.SQL != nil {
			onFirst = append(onFirst, s.Offer.Service)
		}
	}
	c := &devCluster{logger: logger}
	for i, share := range spread.Services(names, p.processes, size) {
		share = slices.DeleteFunc(share, func(name string) bool { return slices.Contains(onFirst, name) })
		var blocks []source.Stored
		if i == 0 {
			share = append(share, onFirst...)
			for _, s := range p.sources {
				blocks = append(blocks, s.Stored)
			}
		}
		if i == size-1 {
			for _, v := range p.views {
				blocks = append(blocks, v.Stored)
			}
		}
		peer := &devPeer{name: string(rune('a' + i)), services: share}
		for _, s := range p.services {
			if slices.Contains(share, s.Offer.Service) {
				blocks = append(blocks, s.Stored)
			}
		}
		for _, t := range p.triggers { // a call is seen only where it runs; all else goes to the first peer
			if slices.Contains(share, t.Service) || i == 0 && !slices.Contains(names, t.Service) {
				peer.triggers = append(peer.triggers, t.Stored)
			}
		}
		slices.SortStableFunc(blocks, func(a, b source.Stored) int { return cmp.Or(strings.Compare(a.File, b.File), a.Line-b.Line) })
		peer.files = excerpts(blocks)
		c.peers = append(c.peers, peer)
	}
	return c
}

// excerpts returns files that hold only some blocks, each on its original line.
func excerpts(blocks []source.Stored) []api.File {
	var files []api.File
	for _, block := range blocks {
		if len(files) == 0 || files[len(files)-1].Name != block.File {
			files = append(files, api.File{Name: block.File, Dir: block.Dir})
		}
		file := &files[len(files)-1]
		gap := max(block.Line-1-strings.Count(file.Text, "\n"), 0)
		file.Text += strings.Repeat("\n", gap) + block.Text + "\n"
	}
	return files
}

func (c *devCluster) start(ctx context.Context) (err error) {
	if c.dir, err = os.MkdirTemp("", "osiris-dev-"); err != nil {
		return err
	}
	if err := c.launch(ctx, c.peers[0], ""); err != nil {
		return err
	}
	ticket, err := c.peers[0].node.Invite(ctx, time.Hour)
	if err != nil {
		return err
	}
	var joining errgroup.Group
	for _, peer := range c.peers[1:] {
		joining.Go(func() error { return c.launch(ctx, peer, ticket) })
	}
	return joining.Wait()
}

func (c *devCluster) launch(ctx context.Context, peer *devPeer, ticket string) (err error) {
	peer.dir = filepath.Join(c.dir, peer.name)
	config := loopbackPeer(peer.name, peer.dir, ticket)
	config.Logger = c.logger.Named(peer.name)
	if peer.node, err = node.Start(ctx, config); err != nil {
		return startError(err)
	}
	peer.client = api.NewClient(api.Endpoint{URL: peer.node.URL(), Token: peer.node.Token()})
	if len(peer.files) > 0 {
		_, err = peer.client.Register(ctx, peer.files)
	}
	return err
}

// loopbackPeer is a peer that no other machine can see. Without a ticket it founds its cluster.
func loopbackPeer(name, dir, ticket string) node.Config {
	const anyPort = "127.0.0.1:0"
	return node.Config{Name: name, DataDir: dir, Bootstrap: ticket == "", Join: ticket, Listen: anyPort, HTTP: anyPort, DisableMDNS: true}
}

// wait returns when ctx ends, or with an error if a peer stops before that.
func (c *devCluster) wait(ctx context.Context) error {
	watching, ctx := errgroup.WithContext(ctx)
	for _, peer := range c.peers {
		watching.Go(func() error {
			select {
			case <-peer.node.Done():
				return stoppedError(peer.node, peer.node.Close())
			case <-ctx.Done():
				return nil
			}
		})
	}
	return watching.Wait()
}

func (c *devCluster) remove() error {
	now, cancel := context.WithCancel(context.Background())
	cancel() // nobody will read the outcome of a call that is still running
	var stopping sync.WaitGroup
	for _, peer := range c.peers {
		if peer.node != nil {
			peer.client.Close()
			stopping.Go(func() { _ = peer.node.Shutdown(now) }) // its data goes next, whatever state it is in
		}
	}
	stopping.Wait()
	return os.RemoveAll(c.dir)
}
