package backbone

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/hashicorp/raft"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	logFile = "raft.db"
	// electionTime is how long a follower bears a leader's silence, and a leader its followers'.
	electionTime = 1500 * time.Millisecond
	// An idle leader calls each follower every tenth to fifth of its own time-out, and about once per
	// commitTime, so these two set the idle cost. Only the leader's state must be fresh.
	leaderTime    = 3500 * time.Millisecond
	commitTime    = 2 * time.Second
	rpcTime       = 10 * time.Second
	cachedLogs    = 64
	keptSnapshots = 2
)

// server is this peer's Raft.
type server struct {
	raft   *raft.Raft
	logs   *datadir.Log
	era    uint64
	ctx    context.Context
	cancel context.CancelFunc
	done   chan struct{} // closed once it begins no more terms
}

// HasLog tells whether a data folder holds a backbone's log.
func HasLog(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, logFile))
	return err == nil
}

func (b *Backbone) serve(found bool) error {
	path := filepath.Join(b.Dir, logFile)
	era := b.Roster().Era
	logs, err := openLog(b.Dir, era)
	if err != nil {
		return fmt.Errorf("open %s: %w", path, err)
	}
	s := &server{logs: logs, era: era, done: make(chan struct{})}
	s.ctx, s.cancel = context.WithCancel(b.ctx)
	if s.raft, err = b.startRaft(s, found); err != nil {
		s.cancel()
		return errors.Join(fmt.Errorf("start the backbone from %s: %w", path, err), logs.Close())
	}
	b.server.Store(s)
	// Raft campaigns at once when its time-out is lowered, however little. Starting with a really
	// short one would also shorten the leader's lease, which cannot be raised later.
	setTimeout(s.raft, electionTime)
	b.tasks.Go(func() { b.followLeadership(s) })
	return nil
}

func setTimeout(r *raft.Raft, timeout time.Duration) {
	settings := r.ReloadableConfig()
	settings.HeartbeatTimeout, settings.ElectionTimeout = timeout, timeout
	if err := r.ReloadConfig(settings); err != nil {
		panic(err) // the constants above contradict each other
	}
}

func (b *Backbone) startRaft(s *server, found bool) (*raft.Raft, error) {
	logs, config := s.logs, raft.DefaultConfig()
	config.LocalID, config.Logger = serverID(b.Host.ID()), raftLogger{b.Logger.Named("raft")}
	config.HeartbeatTimeout, config.ElectionTimeout = electionTime+1, electionTime+1
	config.LeaderLeaseTimeout, config.CommitTimeout = electionTime, commitTime
	config.BatchApplyCh, config.ShutdownOnRemove = true, false

	snapshots, err := raft.NewFileSnapshotStoreWithLogger(b.Dir, keptSnapshots, config.Logger)
	if err != nil {
		return nil, err
	}
	cache, err := raft.NewLogCache(cachedLogs, logs)
	if err != nil {
		return nil, err
	}
	network := raft.NewNetworkTransportWithConfig(&raft.NetworkTransportConfig{
		Stream:  streamLayer{Listener: b.Host.Listen(raftProtocol(s.era)), ctx: s.ctx, host: b.Host, era: s.era},
		Logger:  config.Logger,
		MaxPool: 2, MaxRPCsInFlight: 1, Timeout: rpcTime,
	})
	if found {
		alone := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: serverAddress(b.Host.ID())}}}
		err = raft.BootstrapCluster(config, logs, logs, snapshots, network, alone)
	}
	var r *raft.Raft
	if err == nil || errors.Is(err, raft.ErrCantBootstrap) {
		r, err = raft.NewRaft(config, b.fsm, cache, logs, snapshots, network)
	}
	if err != nil {
		return nil, errors.Join(err, network.Close())
	}
	return r, nil
}

func (s *server) apply(ctx context.Context, c Command) (Result, error) {
	// What enters the log of a leader that is cut off may still commit, long after it was reported
	// as failed. Claims and exchanges are made for that, and save the round trip.
	if c.Claim == nil && c.Exchange == nil {
		if err := await(s.ctx, s.raft.VerifyLeader()); err != nil {
			return Result{}, err
		}
	}
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	applied := s.raft.Apply(wire.Encode(c), Patience)
	if err := await(s.ctx, applied); err != nil {
		return Result{}, err
	}
	return applied.Response().(Result), nil
}

// await gives up when the server stops, since Raft leaves what it has queued by then unanswered.
func await(ctx context.Context, future raft.Future) error {
	outcome := make(chan error, 1)
	go func() { outcome <- future.Error() }()
	select {
	case err := <-outcome:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *server) leader() transport.PeerID {
	_, id := s.raft.LeaderWithID()
	return peerOf(string(id))
}

func (b *Backbone) stopServer() error {
	s := b.server.Swap(nil)
	if s == nil {
		return nil
	}
	s.cancel()
	err := s.raft.Shutdown().Error()
	<-s.done
	return errors.Join(err, s.logs.Close())
}

func rolesOf(configuration raft.Configuration) map[transport.PeerID]Role {
	roles := map[transport.PeerID]Role{}
	for _, s := range configuration.Servers {
		roles[peerOf(string(s.ID))] = Learner
		if s.Suffrage == raft.Voter {
			roles[peerOf(string(s.ID))] = Voter
		}
	}
	return roles
}
