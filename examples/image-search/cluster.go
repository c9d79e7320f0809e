package main

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/osiris-hdb/osiris/examples/image-search/internal/index"
	"github.com/osiris-hdb/osiris/node"
)

// The library founds the cluster, watches the folder and serves the page. The others join it.
const libraryRole = "library"

var memberRoles = []string{"colour", "texture", "index"}

var (
	//go:embed processes.hcl
	processes string
	//go:embed trigger.hcl
	trigger []byte
)

const anyPort = "127.0.0.1:0"

// cluster is the peers that run in this program.
type cluster struct {
	options
	fail  context.CancelCauseFunc
	index *index.Index

	mutex sync.Mutex
	peers []*node.Node
}

func (c *cluster) startLibrary(ctx context.Context, pictures folder) (library *node.Node, ticket string, err error) {
	triggerFile := filepath.Join(c.data, "trigger.hcl")
	if err := errors.Join(os.Setenv("PICTURES", string(pictures)), os.WriteFile(triggerFile, trigger, 0o600)); err != nil {
		return nil, "", err
	}
	library, err = c.start(ctx, libraryRole, node.Config{
		Bootstrap: true, Files: []string{triggerFile}, Services: libraryServices(pictures),
	})
	if err != nil {
		return nil, "", err
	}
	// After a restart there is no quorum to make a ticket until the others are back.
	ticket, err = remember(filepath.Join(c.data, "ticket"), func() (string, error) { return library.Invite(ctx, 24*time.Hour) })
	return library, ticket, err
}

func (c *cluster) startMembers(ctx context.Context, ticket string) error {
	var joining errgroup.Group
	for _, role := range memberRoles {
		joining.Go(func() error { return c.startMember(ctx, role, ticket) })
	}
	return joining.Wait()
}

func (c *cluster) startMember(ctx context.Context, role, ticket string) (err error) {
	if _, err := os.Stat(filepath.Join(c.data, role)); err != nil && ticket == "" {
		return fmt.Errorf("the first start of the role %s needs -join, with the ticket that the library printed", role)
	}
	config := node.Config{Join: ticket}
	switch role {
	case "colour":
		config.Services = colourServices()
	case "texture":
		config.Services = textureServices()
	case "index":
		if err := os.MkdirAll(c.data, 0o700); err != nil {
			return err
		}
		if c.index, err = index.Open(filepath.Join(c.data, "index.db")); err != nil {
			return err
		}
		config.Services = indexServices(c.index)
	}
	_, err = c.start(ctx, role, config)
	return err
}

func (c *cluster) start(ctx context.Context, role string, config node.Config) (peer *node.Node, err error) {
	config.Name, config.DataDir = cmp.Or(c.name, role), filepath.Join(c.data, role)
	config.Listen, config.HTTP = c.listen, anyPort
	config.Retain = time.Hour // finished instances hold previews and pages
	if c.listen == "" {
		config.DisableMDNS = true
		if config.Listen, err = loopbackAddress(config.DataDir + ".address"); err != nil {
			return nil, err
		}
	}
	if peer, err = node.Start(ctx, config); err != nil {
		return nil, fmt.Errorf("start the peer %s: %w", config.Name, err)
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.peers = append(c.peers, peer)
	go func() {
		<-peer.Done()
		c.fail(errors.Join(fmt.Errorf("the peer %s has stopped", config.Name), peer.Close()))
	}()
	log.Printf("The peer %s is up.", config.Name)
	return peer, nil
}

// loopbackAddress returns a free address, and if it can the same as last time: peers that had all
// moved at once would not find each other.
func loopbackAddress(file string) (string, error) {
	last, _ := os.ReadFile(file) // there is none at first
	listener, err := net.Listen("tcp", cmp.Or(string(last), anyPort))
	if err != nil {
		if listener, err = net.Listen("tcp", anyPort); err != nil {
			return "", err
		}
	}
	defer listener.Close()
	return listener.Addr().String(), save(file, listener.Addr().String())
}

// deploy waits for a quorum of the peers. Meanwhile the trigger keeps its events.
func deploy(ctx context.Context, library *node.Node) error {
	for reported := false; ; reported = true {
		err := library.Deploy(ctx, "processes.hcl", processes)
		if err == nil {
			return nil
		}
		if !reported && ctx.Err() == nil {
			log.Printf("Waiting to deploy the processes: %v", err)
		}
		if err := pause(ctx); err != nil {
			return err
		}
	}
}

func (c *cluster) close() {
	now, cancel := context.WithCancel(context.Background())
	cancel() // a call that is cut short is repeated after the next start
	var stopping sync.WaitGroup
	for _, peer := range c.peers {
		stopping.Go(func() { _ = peer.Shutdown(now) }) // all that it has acknowledged is on disk
	}
	stopping.Wait()
	if c.index != nil {
		_ = c.index.Close() // so is each change to the index
	}
}

// remember returns a file's text, which it makes on the first run.
func remember(file string, first func() (string, error)) (string, error) {
	if text, err := os.ReadFile(file); !errors.Is(err, fs.ErrNotExist) {
		return string(text), err
	}
	text, err := first()
	if err != nil {
		return "", err
	}
	return text, save(file, text)
}

// save leaves no half-written file if the program is killed.
func save(file, text string) error {
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file+".new", []byte(text), 0o600)); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}
