package seats

import (
	"errors"
	"slices"
	"time"

	"github.com/osiris-hdb/osiris/internal/call"
	"github.com/osiris-hdb/osiris/internal/engine"
	"github.com/osiris-hdb/osiris/internal/kv"
	"github.com/osiris-hdb/osiris/internal/mirror"
	"github.com/osiris-hdb/osiris/internal/seating"
	"github.com/osiris-hdb/osiris/internal/wire"
)

const (
	// lazyCommit is how long writes that nobody waits for may wait for company.
	lazyCommit = 10 * time.Millisecond
	// closePatience is how long a host that closes waits for its standbys.
	closePatience = time.Second
)

var (
	// ErrAbsent says that a request was not run, because its seat is elsewhere or between two epochs.
	ErrAbsent = errors.New("the seat does not run here now")
	// ErrMoved says that a request was run, and its seat was taken over. It may or may not have counted.
	ErrMoved = errors.New("the seat has moved to another peer")
)

// Config is what a Host needs.
type Config struct {
	Self     seating.Peer
	Chart    seating.Chart
	World    engine.World
	Disk     kv.Disk // its readers are kept, and must show each commit by the time of Committed
	Nonce    uint64  // random, and new for each Host
	Chunk    int     // how many bytes of a seat are copied at a time; 0 for the default
	Services []engine.Service
	Triggers []engine.Trigger
	// MaxBacklog is how many calls of one service may wait before that is reported; 0 for any number.
	MaxBacklog int
}

// Host is the state machine of one peer's seats.
type Host struct {
	config Config
	group  *engine.Group
	keeper *mirror.Keeper
	seats  []*seat // those that run here

	sessions map[seating.Peer]bool
	waking   []wire.Seat // to ask for once there is a session with their primary
	now      time.Time
	paused   bool
	closedAt time.Time

	effects  Effects
	warnings []string
}

// New resumes a peer from its disk, which may be empty.
func New(config Config, now time.Time) (*Host, error) {
	h := &Host{config: config, now: now, sessions: map[seating.Peer]bool{}}
	h.group = engine.NewGroup(config.Self, config.Chart, config.World, now)
	h.pause()
	h.group.LimitBacklog(config.MaxBacklog)
	h.group.Provide(config.Services)
	var err error
	h.keeper, err = mirror.New(mirror.Config{
		Self: config.Self, Peer: keeperPeer{h}, Disk: config.Disk, Nonce: config.Nonce, Chunk: config.Chunk,
	}, now)
	if err != nil {
		return nil, err
	}
	h.keeper.Reseat(config.Chart)
	return h, nil
}

// Tick sets the clock, and does some of what is due.
func (h *Host) Tick(now time.Time) {
	h.now = now
	h.keeper.SetClock(now)
	for _, s := range h.seats {
		s.Hold(!h.keeper.Leased(s.id))
	}
	h.group.Tick(now)
	h.pause()
}

// Deadline returns when Tick is next needed, if ever.
func (h *Host) Deadline() (deadline time.Time, any bool) {
	consider := func(at time.Time, due bool) {
		if due && (!any || at.Before(deadline)) {
			deadline, any = at, true
		}
	}
	consider(h.group.Deadline())
	if !h.closing() { // it is no longer reviewed
		consider(h.keeper.Due())
	}
	self, _ := h.config.Chart.Member(h.config.Self)
	consider(time.Unix(0, self.AwayUntil), self.Away(h.now))
	consider(h.closedAt.Add(closePatience), h.closing() && h.now.Sub(h.closedAt) < closePatience)
	if !h.keeper.Committing() {
		consider(h.now, h.keeper.Dirty())
		for _, s := range h.seats {
			consider(s.due(h.now))
		}
	}
	return deadline, any
}

// Cut returns the changes to commit, or none if no commit is due or one is under way.
func (h *Host) Cut() []kv.Change {
	if !h.closing() {
		h.keeper.Review()
	}
	if h.keeper.Committing() {
		return nil
	}
	for _, s := range h.seats {
		if at, due := s.due(h.now); due && !h.now.Before(at) {
			s.cut()
		}
	}
	return h.keeper.Cut()
}

// Committed says that the changes last cut are durable, and that the disk shows them.
func (h *Host) Committed() { h.keeper.Committed() }

// Request runs an event in a seat's engine, and answers once what it did has landed. That also shows
// that the seat was still here when the event ran. Asking for a seat that is not open opens it.
func (h *Host) Request(id wire.Seat, event func(*engine.Engine), answer func(error)) {
	s := h.seat(id)
	if s == nil || s.closed || h.keeper.Stalled(id) {
		h.probe(id)
		answer(ErrAbsent)
		return
	}
	event(s.Engine)
	s.waiters = append(s.waiters, answer)
}

// Engine returns the engine of a seat that runs here, for an event that nobody waits on, or else nil.
func (h *Host) Engine(id wire.Seat) *engine.Engine {
	if s := h.seat(id); s != nil && !s.closed {
		return s.Engine
	}
	return nil
}

func (h *Host) seat(id wire.Seat) *seat {
	if i := slices.IndexFunc(h.seats, func(s *seat) bool { return s.id == id }); i >= 0 {
		return h.seats[i]
	}
	return nil
}

// Provide replaces the peer's services and triggers at once, so that no call runs before its trigger is there.
func (h *Host) Provide(services []engine.Service, triggers []engine.Trigger) {
	h.config.Services, h.config.Triggers = services, triggers
	if own := h.Engine(h.config.Self.Seat()); own != nil {
		own.SetTriggers(triggers)
	}
	h.group.Provide(services)
}

// Pause keeps calls from starting, or lets them again. A peer that is away or leaving is paused anyway.
func (h *Host) Pause(paused bool) {
	h.paused = paused
	h.pause()
}

func (h *Host) pause() {
	self, _ := h.config.Chart.Member(h.config.Self)
	h.group.Pause(h.paused || self.Leaving || self.Away(h.now))
}

// Finished takes the outcome of a Run.
func (h *Host) Finished(id uint64, outcome call.Outcome) { h.group.Finished(id, outcome) }

// ServiceChanged says that a service's provider list has changed, or the health of one on it.
func (h *Host) ServiceChanged(service string) { h.group.ServiceChanged(service) }

// ProcessChanged says that a process's current version has changed or become known.
func (h *Host) ProcessChanged(process string) { h.group.ProcessChanged(process) }

// PlanChanged says that more of a plan is held.
func (h *Host) PlanChanged(hash string) { h.group.PlanChanged(hash) }

// Consulted says that the backbone has answered a Consult.
func (h *Host) Consulted() {
	if !h.closing() {
		h.keeper.Consulted()
	}
}

// Launching reports whether the next Effects start calls.
func (h *Host) Launching() bool { return h.group.Launching() }

// Running returns the number of calls that have started and not finished.
func (h *Host) Running() int { return h.group.Running() }

// Census returns what the seats hold now.
func (h *Host) Census() engine.Census { return h.group.Census() }

// Flushed reports whether every seat in reach has acknowledged all that was sent to it.
func (h *Host) Flushed() bool {
	return !slices.ContainsFunc(h.seats, func(s *seat) bool { return s.Dirty() || s.batch != nil || !s.Flushed() })
}

// Close ends the work of all seats, and interrupts the calls that are still running.
func (h *Host) Close() {
	if !h.closing() {
		h.closedAt = h.now
		h.Pause(true)
		for _, s := range h.seats {
			s.close()
		}
	}
}

func (h *Host) closing() bool { return !h.closedAt.IsZero() }

// Closed reports whether the driver may stop, after Close.
func (h *Host) Closed() bool {
	patient := h.now.Sub(h.closedAt).Abs() < closePatience
	return h.closing() && !h.keeper.Committing() && !slices.ContainsFunc(h.seats, func(s *seat) bool {
		return !s.finished() && (patient || !s.id.Mirrored() && h.keeper.Idle(s.id))
	})
}
