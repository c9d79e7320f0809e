// Package node runs an Osiris peer, in the osiris binary or inside any Go program.
//
// An embedded peer is a full member of its cluster. Beside programs and HTTP APIs it can provide
// typed Go functions as services.
package node

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/internal/value"
)

// shutdownGrace is how long Close lets running calls go on.
const shutdownGrace = 30 * time.Second

// Node is a running peer. It is safe for concurrent use.
type Node struct {
	peer *peer
}

// Start runs a peer, and returns once it is ready. The context bounds only the start.
func Start(ctx context.Context, config Config) (*Node, error) {
	config, err := config.complete()
	if err != nil {
		return nil, err
	}
	p, err := openPeer(ctx, config)
	if err != nil {
		return nil, err
	}
	return &Node{peer: p}, nil
}

// Name returns the peer's name in the cluster.
func (n *Node) Name() string { return n.peer.repo.Self().Name }

// URL returns the address of the peer's HTTP API.
func (n *Node) URL() string { return n.peer.endpoint.URL }

// Token returns the bearer token of the peer's HTTP API.
func (n *Node) Token() string { return n.peer.endpoint.Token }

// Invite returns a ticket with which any number of peers can join until it expires.
func (n *Node) Invite(ctx context.Context, ttl time.Duration) (string, error) {
	ticket, err := n.peer.Invite(ctx, ttl)
	return ticket.Ticket, err
}

// Deploy gives the cluster the processes in the text of an HCL file. Errors call the file by name.
func (n *Node) Deploy(ctx context.Context, name, text string) error {
	deployment, err := n.peer.Deploy(ctx, []api.File{{Name: name, Text: text}})
	for _, warning := range deployment.Warnings {
		n.peer.log.Warn(warning)
	}
	return err
}

// Start starts an instance of a deployed process, and returns its id once that is durable. Input is
// encoded as JSON, and nil as {}. If key is not empty, repeating the call gives the same instance.
func (n *Node) Start(ctx context.Context, process, key string, input any) (string, error) {
	request := api.StartRequest{Process: process, Key: key}
	if input != nil {
		var err error
		if request.Input, err = encode(input); err != nil {
			return "", fmt.Errorf("the input of %s: %w", process, err)
		}
	}
	instance, err := n.peer.Start(ctx, request, 0)
	return instance.ID, err
}

// Wait waits for an instance to end, and decodes its output into output, unless that is nil. If the
// instance does not complete, or gets stuck, the error wraps an *Error with its code.
func (n *Node) Wait(ctx context.Context, id string, output any) error {
	for {
		instance, err := n.peer.find(ctx, id, time.Minute)
		switch {
		case err != nil:
			return err
		case instance.Status == api.Completed && output == nil:
			return nil
		case instance.Status == api.Completed:
			return json.Unmarshal(instance.Output, output)
		case settled(instance.Status):
			return fmt.Errorf("instance %s is %s: %w", instance.ID, instance.Status,
				&Error{Code: instance.Error.Code, Message: instance.Error.Message})
		}
	}
}

// Done is closed when the peer can do no more work: after Close, because its store has failed, or
// because it is no longer a member. Close then returns the reason, or nil if the peer has left by itself.
func (n *Node) Done() <-chan struct{} { return n.peer.stopped }

// Close is Shutdown with a limit of 30 seconds.
func (n *Node) Close() error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownGrace)
	defer cancel()
	return n.Shutdown(ctx)
}

// Shutdown stops the peer. Running calls may finish until the context ends; the others are
// repeated after the next start.
func (n *Node) Shutdown(ctx context.Context) error { return n.peer.shutdown(ctx) }

func encode(v any) (json.RawMessage, error) {
	text, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	return text, value.Check(text)
}

// parse reads the files of a request.
func parse(files []api.File) ([]*source.File, error) {
	var parsed []*source.File
	var problems source.Error
	for _, file := range files {
		if err := checkSize(file); err != nil {
			return nil, err
		}
		f, diagnostics := source.Parse(file.Name, file.Dir, []byte(file.Text))
		parsed, problems.Diagnostics = append(parsed, f), append(problems.Diagnostics, diagnostics...)
	}
	return parsed, invalid(source.AsError(problems.Diagnostics, parsed))
}

func checkSize(file api.File) error {
	if len(file.Text) > source.MaxSize {
		return api.Errorf(api.CodeTooLarge, "%s is past the limit of %d MiB for a file; split it", file.Name, source.MaxSize>>20)
	}
	return nil
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.CodeInvalid, "%v", err)
}
