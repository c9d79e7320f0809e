package transport

import (
	"context"
	"maps"
	"slices"
	"time"
)

const (
	strangersPerSecond = 10
	vetTimeout         = 1500 * time.Millisecond // below silenceLimit, so the stranger hears the verdict
)

// Member is a peer on the roster.
type Member struct {
	ID    PeerID
	Addrs []string // HOST:PORT
}

// SetRoster replaces the set of members, and disconnects those who left it.
func (h *Host) SetRoster(roster []Member) {
	members := make(map[PeerID]bool, len(roster))
	for _, member := range roster {
		members[member.ID] = true
		h.learn(member.ID, fromRoster, member.Addrs)
	}
	h.mu.Lock()
	before := h.members
	h.members = members
	if before == nil {
		close(h.rosterSet)
	}
	h.announceChange()
	h.mu.Unlock()
	for id := range before {
		if !members[id] {
			h.disconnect(id)
		}
	}
	for id := range members {
		if !before[id] && h.Connected(id) {
			h.memberConnected(id)
		}
	}
}

// IsMember tells whether a peer is on the roster.
func (h *Host) IsMember(id PeerID) bool {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.members[id]
}

// Members lists the roster in order.
func (h *Host) Members() []PeerID {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return slices.Sorted(maps.Keys(h.members))
}

// OnStranger sets a function to call, at a limited rate, before a peer that is not on the roster is
// refused. The peer gets in if SetRoster names it before the function returns or its context ends.
func (h *Host) OnStranger(refresh func(context.Context, PeerID)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.onStranger = refresh
}

// OnConnected adds a function to call when a member connects, in either direction, or a connected
// peer becomes a member. It must not block.
func (h *Host) OnConnected(connected func(PeerID)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.onConnected = append(h.onConnected, connected)
}

func (h *Host) memberConnected(id PeerID) {
	h.mu.RLock()
	hooks := h.onConnected
	h.mu.RUnlock()
	for _, hook := range hooks {
		hook(id)
	}
}

// announceChange needs h.mu.
func (h *Host) announceChange() {
	close(h.changed)
	h.changed = make(chan struct{})
}

func (h *Host) nextChange() <-chan struct{} {
	h.mu.RLock()
	defer h.mu.RUnlock()
	return h.changed
}

// admit tells whether a peer is a member, giving the roster a moment to catch up if it is not.
func (h *Host) admit(id PeerID) bool {
	if h.IsMember(id) {
		return true
	}
	vetted := h.vet(id)
	for vetted != nil {
		changed := h.nextChange()
		if h.IsMember(id) {
			return true
		}
		select {
		case <-changed:
		case <-vetted:
			vetted = nil
		}
	}
	return h.IsMember(id)
}

// vet runs the stranger hook, once for all of a peer's waiting streams. It gives nil if it may not.
func (h *Host) vet(id PeerID) <-chan struct{} {
	h.mu.Lock()
	defer h.mu.Unlock()
	if running, ok := h.vetting[id]; ok {
		return running
	}
	refresh := h.onStranger
	if refresh == nil || !h.strangerLimit.Allow() {
		return nil
	}
	done := make(chan struct{})
	h.vetting[id] = done
	ctx, cancel := context.WithTimeout(h.ctx, vetTimeout)
	context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.vetting, id)
		close(done)
	})
	go func() {
		defer cancel()
		refresh(ctx, id)
	}()
	return done
}
