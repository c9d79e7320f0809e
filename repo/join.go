package repo

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/ticket"
)

const (
	joinCall = "join"
	// knockTime is how long a contact is tried, in case it is just starting.
	knockTime  = 2 * time.Second
	knockPause = 200 * time.Millisecond
	// leastKnocks is for one that is too busy to answer, as when many join at once: one try outlasts knockTime.
	leastKnocks = 4

	secretSize      = 16
	maxContacts     = 4
	maxContactAddrs = 4
)

type joinRequest struct {
	Cluster string   `cbor:"1,keyasint,omitempty"`
	Secret  []byte   `cbor:"2,keyasint,omitempty"`
	Name    string   `cbor:"3,keyasint,omitempty"`
	Addrs   []string `cbor:"4,keyasint,omitempty"`
}

func (r *repo) Invite(ctx context.Context, ttl time.Duration) (api.Ticket, error) {
	if ttl <= 0 {
		return api.Ticket{}, api.Errorf(api.CodeInvalid, "a ticket cannot last %s; give it a time above zero, such as 24h", ttl)
	}
	roster := r.roster.Load()
	t := ticket.Ticket{Cluster: roster.Cluster, Secret: make([]byte, secretSize)}
	rand.Read(t.Secret)
	for _, id := range roster.ranked(r.host.ID()) {
		addrs := roster.addrs[id]
		if id == r.host.ID() {
			addrs = r.host.Addrs()
		}
		if len(t.Contacts) < maxContacts {
			t.Contacts = append(t.Contacts, ticket.Contact{ID: id, Addrs: addrs[:min(len(addrs), maxContactAddrs)]})
		}
	}
	result, err := r.backbone.Write(ctx, backbone.Command{Invite: &backbone.Invitation{SecretHash: ticket.Hash(t.Secret), TTL: ttl}})
	if err != nil {
		return api.Ticket{}, err
	}
	return api.Ticket{Ticket: t.Encode(), Expires: result.Expires}, nil
}

// admit answers a peer that is not on the roster.
func (r *repo) admit(ctx context.Context, from transport.PeerID, request joinRequest) (backbone.Roster, error) {
	result, err := r.backbone.Write(ctx, backbone.Command{Join: &backbone.Admission{
		Cluster: request.Cluster, SecretHash: ticket.Hash(request.Secret),
		Member: backbone.Member{Name: request.Name, ID: from, Addrs: request.Addrs},
	}})
	if err != nil {
		return backbone.Roster{}, err
	}
	_ = r.learnRoster(*result.Roster) // it has joined even so
	return *result.Roster, nil
}

// join asks the ticket's contacts, each with a head start on the next, and takes the first verdict.
func join(ctx context.Context, host *transport.Host, word string, self backbone.Member) (backbone.Roster, error) {
	t, err := ticket.Parse(word)
	if err != nil {
		return backbone.Roster{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	type answer struct {
		roster backbone.Roster
		err    error
	}
	request := joinRequest{Cluster: t.Cluster, Secret: t.Secret, Name: self.Name, Addrs: self.Addrs}
	answers := make(chan answer, len(t.Contacts))
	for i, contact := range t.Contacts {
		host.AddAddrs(contact.ID, contact.Addrs)
		go func() {
			roster, err := knock(ctx, host, contact.ID, request, time.Duration(i)*knockPause)
			answers <- answer{roster, err}
		}()
	}
	failure := nobodyAnswers(t)
	for range t.Contacts {
		a := <-answers
		refusal, refused := errors.AsType[*api.Error](a.err)
		switch {
		case a.err == nil || ctx.Err() != nil || refused && refusal.Code != api.CodeUnavailable:
			return a.roster, a.err
		case refused:
			failure = refusal
		}
	}
	return backbone.Roster{}, failure
}

func knock(ctx context.Context, host *transport.Host, contact transport.PeerID, request joinRequest, wait time.Duration) (backbone.Roster, error) {
	for tries, deadline := 1, time.Now().Add(knockTime); ; tries, wait = tries+1, knockPause {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return backbone.Roster{}, ctx.Err()
		}
		roster, err := transport.Ask[backbone.Roster](ctx, host, contact, joinCall, request)
		if !errors.Is(err, transport.ErrUnreachable) || tries >= leastKnocks && time.Now().After(deadline) {
			return roster, err
		}
	}
}

func nobodyAnswers(t ticket.Ticket) *api.Error {
	var addrs []string
	for _, contact := range t.Contacts {
		addrs = append(addrs, contact.Addrs...)
	}
	slices.Sort(addrs)
	return api.Errorf(api.CodeUnavailable,
		"no member of the ticket's cluster answers at %q; check that one is running and that no firewall is in the way, or get a new ticket with `osiris invite`",
		strings.Join(slices.Compact(addrs), ", "))
}
