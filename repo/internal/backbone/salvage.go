package backbone

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/osiris-hdb/osiris/internal/datadir"
	"github.com/osiris-hdb/osiris/internal/transport"
)

const (
	// indexLeap is more entries than a survivor's log can be behind.
	indexLeap = 1 << 32
	// seatLeap is how many seat numbers are left out, in case the lost voters had given them away.
	seatLeap = 32
)

// Salvage is what can be saved of a backbone that has lost its quorum: a stopped peer's whole log,
// committed or not, and whatever newer the survivors hold. Only Install changes the folder's state.
type Salvage struct {
	// LogIndex is the last of the log, or 0 if there is none of use.
	LogIndex uint64
	// Interrupted tells that an earlier Install did not finish.
	Interrupted bool

	dir   string
	era   uint64 // of the log
	state *state
	lost  map[string]bool // the processes whose newest definition is not among the remains
}

// Remnant is what a replica holds of a process's current version, or else a document.
type Remnant struct {
	Process    Process    `cbor:"1,keyasint"`
	Definition Definition `cbor:"2,keyasint"` // empty if it has only fragments
	Document   *Document  `cbor:"3,keyasint,omitempty"`
}

// LogIndex returns the last index of this peer's log, if that is of the present era.
func (b *Backbone) LogIndex() uint64 {
	if s := b.server.Load(); s != nil && s.era == b.Roster().Era {
		return s.raft.LastIndex()
	}
	return 0
}

// NewSalvage reads the log of a stopped peer, given the newest roster that any survivor has. It
// passes over a log that the backbone had stopped feeding, which would bring back what is long gone.
func NewSalvage(dir string, self transport.PeerID, newest Roster) (*Salvage, error) {
	s := &Salvage{dir: dir, state: newState(), lost: map[string]bool{}}
	if HasLog(dir) {
		if err := s.replay(); err != nil {
			return nil, fmt.Errorf("read the backbone's log in %s: %w", dir, err)
		}
	}
	s.Interrupted = s.era > newest.Era
	if s.state.Roster.Index > newest.Index {
		newest = s.state.Roster
	}
	if m, _ := newest.Find(self); m.Role == Outside || s.era < newest.Era {
		s.state, s.LogIndex = newState(), 0
	}
	s.state.Roster = newest
	return s, nil
}

func (s *Salvage) replay() (err error) {
	logs, snapshots, err := s.open()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, logs.Close()) }()
	if s.era, err = number(logs, eraKey); err != nil {
		return err
	}
	f := &fsm{state: s.state}
	stored, err := snapshots.List()
	if err != nil {
		return err
	}
	if len(stored) > 0 {
		_, source, err := snapshots.Open(stored[0].ID)
		if err != nil {
			return err
		}
		if err := errors.Join(f.Restore(source), source.Close()); err != nil {
			return err
		}
		s.state, s.LogIndex = f.state, stored[0].Index
	}
	last, err := logs.LastIndex()
	for ; err == nil && s.LogIndex < last; s.LogIndex++ {
		var entry raft.Log
		switch err = logs.GetLog(s.LogIndex+1, &entry); {
		case err != nil:
		case entry.Type == raft.LogCommand:
			f.Apply(&entry)
		case entry.Type == raft.LogConfiguration:
			f.StoreConfiguration(entry.Index, raft.DecodeConfiguration(entry.Data))
		}
	}
	return err
}

func (s *Salvage) open() (*datadir.Log, *raft.FileSnapshotStore, error) {
	snapshots, err := raft.NewFileSnapshotStoreWithLogger(s.dir, keptSnapshots, hclog.NewNullLogger())
	if err != nil {
		return nil, nil, err
	}
	logs, err := datadir.OpenLog(s.dir)
	return logs, snapshots, err
}

// Roster returns the newest of the log's and the survivors'.
func (s *Salvage) Roster() Roster { return s.state.Roster }

// Add takes what is newer than the log's. A process of which only fragments are
// left is undeployed, rather than set back to an older version.
func (s *Salvage) Add(r Remnant) {
	if r.Document != nil {
		s.addDocument(*r.Document)
		return
	}
	p, held := r.Process, s.state.Processes[r.Process.Name]
	if p.Index < held.Index || p.Index == held.Index && !s.lost[p.Name] {
		return
	}
	p.Services = slices.Compact(slices.Sorted(slices.Values(slices.Concat(held.Services, p.Services))))
	p.Undeployed, p.Earlier = r.Definition.Plan == nil, held.before(p.Number)
	s.state.Processes[p.Name] = p
	if s.lost[p.Name] = p.Undeployed; !p.Undeployed {
		s.state.Plans[p.Hash] = r.Definition.Plan
	}
	s.state.reschedule(p.Name, r.Definition.Schedule, p.Deployed)
}

// Processes names those that will be deployed, and those that were and will not be.
func (s *Salvage) Processes() (kept, lost []string) {
	for _, name := range slices.Sorted(maps.Keys(s.state.Processes)) {
		if s.lost[name] {
			lost = append(lost, name)
		} else if !s.state.Processes[name].Undeployed {
			kept = append(kept, name)
		}
	}
	return kept, lost
}

// Install replaces the log with a snapshot that begins a new era with one voter, and returns the
// roster, which the peer must store. It does what raft.RecoverCluster does, which cannot move the index.
func (s *Salvage) Install(self transport.PeerID, now time.Time) (Roster, error) {
	// Indexes are the versions of records, so they must pass all that the lost voters gave out. By
	// following the clock they also pass those of a recovery that this peer never heard of.
	era := max(uint64(max(now.UnixMicro(), 0)), max(s.LogIndex, s.state.Roster.Index, s.era)+indexLeap)
	s.state.beginEra(era, self, now)
	return s.store(era, self)
}

func (s *Salvage) store(era uint64, self transport.PeerID) (_ Roster, err error) {
	logs, snapshots, err := s.open()
	if err != nil {
		return Roster{}, err
	}
	defer func() { err = errors.Join(err, logs.Close()) }()
	// From here until it has stored the roster, the peer refuses to start.
	if err := logs.SetUint64(eraKey, era); err != nil {
		return Roster{}, err
	}
	term, err := number(logs, termKey)
	if err != nil {
		return Roster{}, err
	}
	if err := logs.BoltStore.SetUint64(termKey, term+1); err != nil {
		return Roster{}, err
	}
	alone := raft.Configuration{Servers: []raft.Server{{ID: serverID(self), Address: serverAddress(self)}}}
	_, encoder := raft.NewInmemTransport("")
	sink, err := snapshots.Create(raft.SnapshotVersionMax, era, term+1, alone, era, encoder)
	if err != nil {
		return Roster{}, err
	}
	if err := (snapshot{Format: snapshotFormat, State: s.state, Locks: s.state.Locks.Snapshot(), Items: s.state.Items.Snapshot()}).Persist(sink); err != nil {
		return Roster{}, err
	}
	return s.state.Roster, logs.DeleteRange(0, era)
}

func (s *state) beginEra(era uint64, voter transport.PeerID, now time.Time) {
	s.setRoles(era, map[transport.PeerID]Role{voter: Voter})
	s.Roster.Era, s.Roster.Basis = era, new(s.Roster.Chart)
	chart := &s.Roster.Chart
	for range seatLeap {
		chart.LastPlain, chart.LastMirrored = chart.LastPlain.Next(false), chart.LastMirrored.Next(true)
	}
	s.Locks.Recover(era)
	s.Locks.Forget(chart.Gone)
	s.Items.Forget(chart.Gone)
	s.forgetLost(chart.Lost)
	s.renumber(era, now)
}

// renumber carries the definitions over to a log that begins anew.
func (s *state) renumber(era uint64, now time.Time) {
	s.Directory.Index = era
	for name, p := range s.Processes {
		p.Index = era
		s.Processes[name] = p
	}
	for name, d := range s.Documents {
		d.Index = era
		s.Documents[name] = d
	}
	for name, schedule := range s.Schedules {
		schedule.Last = later(schedule.Last, now) // what came due since may have fired
		s.Schedules[name] = schedule
	}
}
