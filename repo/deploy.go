package repo

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osiris-hdb/osiris/internal/access"
	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/plan"
	"github.com/osiris-hdb/osiris/internal/record"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/schema"
)

const (
	settleCall = "settle"
	settleTime = 4 * time.Second
	// maxDeploy bounds one entry of the backbone's log.
	maxDeploy = 64 << 20
)

// publisher is what a leader knows of its turning of the backbone's state into records.
type publisher struct {
	mu        sync.Mutex
	published map[string]uint64 // the index last published, by process
	flushed   atomic.Uint64     // the index of the roster or directory that was last sent to all members
}

func (r *repo) Deploy(ctx context.Context, processes []*plan.Process) ([]api.Deployed, error) {
	deployed := make([]api.Deployed, len(processes))
	if len(processes) == 0 {
		return deployed, nil
	}
	definitions, err := encodeDefinitions(processes)
	if err != nil {
		return nil, err
	}
	result, err := r.backbone.Write(ctx, backbone.Command{Deploy: definitions, By: access.From(ctx)})
	if err != nil {
		return nil, err
	}
	names := make([]string, len(processes))
	for i, d := range result.Deployed {
		names[i] = processes[i].Name
		deployed[i] = api.Deployed{Name: names[i], Version: d.Number, Changed: d.Changed}
	}
	r.awaitSpread(ctx, names...)
	return deployed, nil
}

func encodeDefinitions(processes []*plan.Process) ([]backbone.Definition, error) {
	var definitions []backbone.Definition
	seen, size := map[string]bool{}, 0
	for _, p := range processes {
		if err := checkNames(p); err != nil {
			return nil, err
		}
		if seen[p.Name] {
			return nil, api.Errorf(api.CodeInvalid, "the process %q is given twice; deploy one definition of it", p.Name)
		}
		seen[p.Name] = true
		data := wire.Encode(p)
		if size += len(data); size > maxDeploy {
			return nil, api.Errorf(api.CodeTooLarge, "one deploy may hold %d MiB of compiled processes; deploy fewer at a time", maxDeploy>>20)
		}
		// Once in the log, a plan that cannot be read would be there for good.
		if _, err := plan.Decode(data); err != nil {
			return nil, api.Errorf(api.CodeInvalid, "%v", err)
		}
		definitions = append(definitions, backbone.Definition{Name: p.Name, Hash: p.Hash, Plan: data, Services: p.Services(), Schedule: p.Schedule})
	}
	return definitions, nil
}

func checkNames(p *plan.Process) error {
	for _, name := range append(p.Children(), p.Name) {
		if err := checkName("process", name); err != nil {
			return err
		}
	}
	for _, name := range p.Services() {
		if err := checkName("service", name); err != nil {
			return err
		}
	}
	return nil
}

func (r *repo) Undeploy(ctx context.Context, process string) error {
	if err := checkName("process", process); err != nil {
		return err
	}
	if _, err := r.backbone.Write(ctx, backbone.Command{Undeploy: process}); err != nil {
		return err
	}
	r.awaitSpread(ctx, process)
	return nil
}

// awaitSpread waits until the peers in reach have those processes, or with none the roster and the directory. The change
// is committed, so a failure is no error: digests will carry it.
func (r *repo) awaitSpread(ctx context.Context, processes ...string) {
	if _, err := r.spreadRoute.Insist(ctx, processes, backbone.Patience); err != nil {
		r.log.Warn("a change is committed, but some peers may hear of it late", "reason", err)
	}
}

// spread is awaitSpread on the leader.
func (r *repo) spread(ctx context.Context, _ transport.PeerID, names []string) (struct{}, error) {
	if err := r.publishAgreed(); err != nil {
		return struct{}{}, err
	}
	if len(names) == 0 {
		return struct{}{}, r.replica.Flush(ctx, schema.RosterTopic)
	}
	slices.Sort(names)
	var topics []string
	_, processes := r.backbone.Agreed()
	for _, p := range processes {
		if _, named := slices.BinarySearch(names, p.Name); named {
			topics = append(topics, schema.ProcessTopics+p.Name)
			for _, service := range p.Services {
				topics = append(topics, schema.FragmentTopics+service)
			}
		}
	}
	slices.Sort(topics)
	topics = slices.Compact(topics)
	if err := r.replica.Flush(ctx, topics...); err != nil {
		return struct{}{}, err
	}

	ctx, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	var calls sync.WaitGroup
	for _, id := range append(r.replica.Audience(topics...), r.host.ID()) {
		if id == r.host.ID() || r.host.Connected(id) { // heartbeats keep the leader connected to all in reach
			calls.Go(func() { _, _ = transport.Ask[struct{}](ctx, r.host, id, settleCall, struct{}{}) })
		}
	}
	calls.Wait()
	return struct{}{}, nil
}

// settle returns once this peer has, on disk, what the latest fragments made it subscribe to.
func (r *repo) settle(ctx context.Context, _ transport.PeerID, _ struct{}) (struct{}, error) {
	r.awaitSnapshots(ctx)
	return struct{}{}, r.replica.Flush(ctx)
}

// announce is called on the leader when the backbone's state may have changed.
func (r *repo) announce(ctx context.Context) {
	complain := func(err error) {
		if err != nil && ctx.Err() == nil {
			r.log.Error("cannot publish the backbone's state", "error", err)
		}
	}
	complain(r.publishAgreed())
	roster, _ := r.replica.Get(schema.RosterID)
	directory, _ := r.replica.Get(schema.DirectoryID)
	if newest := max(roster.Version, directory.Version); r.publisher.flushed.Swap(newest) != newest {
		// A flush may wait for a dead member, and the next change must not.
		r.spawn(func() { complain(r.replica.Flush(ctx, schema.RosterTopic)) })
	}
}

// publishAgreed turns the backbone's state into records. Any leader makes the same ones, so a new
// leader completes what the last left undone.
func (r *repo) publishAgreed() error {
	r.publisher.mu.Lock()
	defer r.publisher.mu.Unlock()
	roster, processes := r.backbone.Agreed()
	if roster.Cluster == "" {
		return nil
	}
	_ = r.learnRoster(roster) // the others need it even if this peer cannot store it
	records := append(r.directoryRecords(), record.Record{ID: schema.RosterID, Version: roster.Index, Value: wire.Encode(roster)})
	published := make(map[string]uint64, len(processes))
	for _, p := range processes {
		if published[p.Name] = p.Index; r.publisher.published[p.Name] == p.Index {
			continue
		}
		more, err := schema.RecordsOf(p, r.backbone.Plan(p.Hash))
		if err != nil {
			return fmt.Errorf("version %d of process %q: %w", p.Number, p.Name, err)
		}
		records = append(records, more...)
	}
	if err := r.replica.Publish(records...); err != nil {
		return err
	}
	r.publisher.published = published
	return r.catalog.leader.publishDocuments(roster.Era)
}
