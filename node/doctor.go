package node

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/capture"
	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/disk"
	"github.com/osiris-hdb/osiris/internal/doctor"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/internal/version"
)

const (
	queryCheckup = "checkup"
	queryClock   = "clock"

	// checkupTime bounds a member's dials and its wait for the check of its store; examTime, all of an exam.
	checkupTime = 2500 * time.Millisecond
	examTime    = 5 * time.Second
)

func (p *peer) Doctor(ctx context.Context) (api.Diagnosis, error) {
	exam, cancel := context.WithTimeout(ctx, examTime)
	defer cancel()
	e := doctor.Evidence{Checkups: map[string]doctor.Checkup{}}
	var (
		mu     sync.Mutex
		asking sync.WaitGroup
		roster api.Peers
		errs   [4]error
	)
	asking.Go(func() { roster, errs[0] = p.repo.Peers(exam) })
	asking.Go(func() { e.Processes, errs[1] = p.repo.Processes(exam) })
	asking.Go(func() { e.Services, errs[2] = p.repo.Services(exam) })
	asking.Go(func() { e.Sources, errs[3] = p.Sources(exam) })
	for _, member := range p.repo.Members() {
		asking.Go(func() {
			if checkup, err := p.examine(exam, member.ID); err == nil {
				mu.Lock()
				defer mu.Unlock()
				e.Checkups[member.Name] = checkup
			}
		})
	}
	asking.Wait()
	e.Now, e.Chart, e.Peers = time.Now(), p.repo.Chart(), roster.Peers
	return doctor.Judge(e), cmp.Or(ctx.Err(), errors.Join(errs[:]...))
}

// examine reads a member's clock last, over a connection that is open by then.
func (p *peer) examine(ctx context.Context, member transport.PeerID) (doctor.Checkup, error) {
	checkup, err := transport.Ask[doctor.Checkup](ctx, p.host, member, queryCheckup, struct{}{})
	if err != nil || member == p.host.ID() {
		return checkup, err
	}
	sent := time.Now()
	theirs, err := transport.Ask[time.Time](ctx, p.host, member, queryClock, struct{}{})
	checkup.Slack = time.Since(sent) / 2
	checkup.Offset = theirs.Sub(sent.Add(checkup.Slack))
	return checkup, err
}

func (p *peer) serveCheckups() {
	store := &storeCheck{peer: p}
	transport.Serve(p.host, queryClock, func(context.Context, transport.PeerID, struct{}) (time.Time, error) { return time.Now().UTC(), nil })
	transport.Serve(p.host, queryCheckup, func(ctx context.Context, _ transport.PeerID, _ struct{}) (doctor.Checkup, error) {
		ctx, cancel := context.WithTimeout(ctx, checkupTime)
		defer cancel()
		checked := store.begin()
		checkup, err := p.checkup(ctx)
		select {
		case <-checked:
		case <-ctx.Done():
		}
		checkup.Store = store.latest()
		return checkup, err
	})
}

func (p *peer) checkup(ctx context.Context) (doctor.Checkup, error) {
	c := doctor.Checkup{Version: version.Running().Version, Undialed: map[string]string{}, Stuck: p.countStuck(), Backlogs: p.congestion.services()}
	c.Disk, _ = disk.Measure(p.config.DataDir) // without a size, it is not judged
	if refusal := p.space.Refusal(datadir.Low); refusal != nil {
		c.Refusal = refusal.Error()
	}
	triggers, _ := p.Triggers(ctx) // a peer that has handed over its seat has none
	c.Triggers = triggers.Triggers
	logs := make(chan []capture.Report, 1)
	go func() { logs <- p.examineLogs(ctx) }()
	outcomes, err := p.host.Reach(ctx)
	c.Logs = <-logs
	for _, member := range p.repo.Members() {
		if failure, dialed := outcomes[member.ID]; failure != nil {
			c.Undialed[member.Name] = failure.Error()
		} else if !dialed && member.ID != p.host.ID() {
			c.Undialed[member.Name] = "it has only just joined"
		}
	}
	return c, err
}

func (p *peer) countStuck() (stuck doctor.Stuck) {
	for _, s := range p.hosting.all() {
		_ = p.peek(s.seat, func(store kv.Reader) { // a seat that has just moved is counted by its new host
			for id := range engine.StuckIDs(store) {
				if instance := engine.Lookup(store, id); instance != nil && instance.Status == api.Stuck {
					if stuck.Count++; id > stuck.ID {
						stuck.ID, stuck.Process, stuck.Reason = id, instance.Process, instance.Failure.Message
					}
				}
			}
		})
	}
	return stuck
}

// storeCheck reads all of the store, once at a time. That of a large store outlasts a checkup, so
// its outcome is kept for the next.
type storeCheck struct {
	peer    *peer
	mu      sync.Mutex
	running chan struct{}
	outcome doctor.Store
}

func (s *storeCheck) begin() (done <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running == nil {
		s.running = make(chan struct{})
		go s.run()
	}
	return s.running
}

func (s *storeCheck) run() {
	report, err := datadir.Check(s.peer.db)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.outcome = (doctor.Store{Checked: err == nil, Size: report.Size}); refusedAs(err, api.CodeInvalid) {
		s.outcome.Fault = err.Error()
	}
	close(s.running)
	s.running = nil
}

func (s *storeCheck) latest() doctor.Store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.outcome
}
