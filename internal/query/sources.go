package query

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/data"
	"github.com/osiris-hdb/osiris/internal/transport"
)

// pingTime is how long a database may take to answer before it is reported as down.
const pingTime = 2 * time.Second

// Ping returns, by name, why those of the sources that cannot be used cannot.
func Ping(ctx context.Context, sources []*data.Source) map[string]string {
	ctx, cancel := context.WithTimeout(ctx, pingTime)
	defer cancel()
	var (
		mu      sync.Mutex
		pinging sync.WaitGroup
	)
	problems := map[string]string{}
	for _, s := range sources {
		pinging.Go(func() {
			err := s.Ping(ctx)
			if err == nil {
				return
			}
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = fmt.Errorf("the database does not answer within %s", pingTime)
			}
			mu.Lock()
			defer mu.Unlock()
			problems[s.Name] = err.Error()
		})
	}
	pinging.Wait()
	return problems
}

// Sources implements api.Databases.
func (m *Mediator) Sources(ctx context.Context) (api.Sources, error) {
	sources := m.config.Directory.FreshSources(ctx)
	listed := make([]api.Source, len(sources))
	pings := map[transport.PeerID]func() (map[string]string, error){}
	var asking sync.WaitGroup
	for i, s := range sources {
		ping := pings[s.Peer.ID]
		if ping == nil {
			ping = sync.OnceValues(func() (map[string]string, error) {
				return transport.Ask[map[string]string](ctx, m.config.Host, s.Peer.ID, callPing, struct{}{})
			})
			pings[s.Peer.ID] = ping
		}
		asking.Go(func() {
			problems, err := ping()
			problem := problems[s.Name]
			if err != nil {
				problem = outOfReach(s.Peer).Error()
			}
			listed[i] = api.Source{Name: s.Name, Peer: s.Peer.Name, Driver: s.Driver, Topics: s.Topics, Allow: s.Allow, Up: problem == "", Error: problem}
		})
	}
	asking.Wait()
	return api.Sources{Sources: listed}, nil
}
