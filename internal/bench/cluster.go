package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

// settleTime bounds the wait for all peers to be up and the backbone to have its voters.
const settleTime = time.Minute

// A cluster is the peer processes of one run.
type cluster struct {
	config    Config
	dir       string
	processes []*exec.Cmd
	endpoints []api.Endpoint
	entry     *api.Client // of the peer on which instances start
}

func newCluster(config Config) (*cluster, error) {
	dir, err := os.MkdirTemp(config.Dir, "osiris-bench-")
	if err != nil {
		return nil, api.Errorf(api.CodeInvalid, "cannot make a folder for the peers' data: %v", err)
	}
	return &cluster{config: config, dir: dir}, nil
}

func (c *cluster) start(ctx context.Context) error {
	founder, err := c.launch(ctx, 0, "")
	if err != nil {
		return err
	}
	c.entry = api.NewClient(founder)
	ticket, err := c.entry.Invite(ctx, time.Hour)
	if err != nil {
		return err
	}
	for peer := 1; peer < c.config.Peers; peer++ {
		if _, err := c.launch(ctx, peer, ticket.Ticket); err != nil {
			return err
		}
	}
	if err := c.settle(ctx); err != nil {
		return err
	}
	_, err = c.entry.Deploy(ctx, []api.File{definition(c.config.Failover)})
	return err
}

func (c *cluster) launch(ctx context.Context, peer int, ticket string) (endpoint api.Endpoint, err error) {
	name := fmt.Sprint("peer", peer)
	command := exec.CommandContext(ctx, c.config.Command[0], c.config.Command[1:]...)
	command.Stderr = c.config.Log
	in, err := command.StdinPipe() // stays open for as long as this process lives
	if err != nil {
		return endpoint, err
	}
	out, err := command.StdoutPipe()
	if err != nil {
		return endpoint, err
	}
	if err := command.Start(); err != nil {
		return endpoint, err
	}
	c.processes = append(c.processes, command)
	spec := PeerSpec{Name: name, DataDir: filepath.Join(c.dir, name), Ticket: ticket, Retain: c.config.Retain, Services: servicesOf(peer, c.config.Peers)}
	if err = json.NewEncoder(in).Encode(spec); err == nil {
		err = json.NewDecoder(out).Decode(&endpoint)
	}
	if err != nil {
		return endpoint, fmt.Errorf("%s ended before it was ready: %w", name, err)
	}
	c.endpoints = append(c.endpoints, endpoint)
	return endpoint, nil
}

// settle keeps the backbone's growth out of the measurement.
func (c *cluster) settle(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	for {
		roster, err := c.entry.Peers(ctx)
		if err != nil {
			return fmt.Errorf("waiting for the peers to find each other: %w", err)
		}
		up, voters := 0, 0
		for _, peer := range roster.Peers {
			if peer.Status == "up" {
				up++
			}
			if peer.Backbone {
				voters++
			}
		}
		if up == c.config.Peers && (up < 3 || voters >= 3) {
			return nil
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func (c *cluster) pids() []int {
	pids := []int{os.Getpid()}
	for _, command := range c.processes {
		pids = append(pids, command.Process.Pid)
	}
	return pids
}

// remove kills the peers, since nothing of theirs is kept. Their exit status is then no news.
func (c *cluster) remove() error {
	if c.entry != nil {
		c.entry.Close()
	}
	for _, command := range c.processes {
		_ = command.Process.Kill()
	}
	for _, command := range c.processes {
		_ = command.Wait()
	}
	return os.RemoveAll(c.dir)
}
