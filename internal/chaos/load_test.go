//go:build linux

package chaos

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
)

const (
	startEvery = 50 * time.Millisecond
	mostOpen   = 1000 // transfers under way, past which the load waits
	retryPause = 250 * time.Millisecond
	// secondLook is the longest wait before a final instance is inspected again. A takeover fits in it.
	secondLook = 20 * time.Second
)

// load is the bank's clients. Each transfer has a goroutine, which alone writes its story.
type load struct {
	*cluster
	ctx     context.Context
	giveUp  context.CancelFunc
	clients sync.WaitGroup
	random  *rand.Rand
	stories []*story

	open, finished atomic.Int64
	fault          atomic.Int64 // the number of the latest, while faults go on
}

// newLoad runs every process of some flavours once from every peer, which then knows it without the backbone.
func newLoad(c *cluster, flavours ...bool) *load {
	l := &load{cluster: c, random: rand.New(rand.NewPCG(*seed, 1))}
	l.ctx, l.giveUp = context.WithCancel(c.t.Context())
	c.t.Cleanup(l.clients.Wait)
	for _, home := range c.peers {
		for _, s := range shapes {
			for _, failover := range flavours {
				l.launch([]*peer{home}, func(t *transfer) { t.shape, t.failover = s, failover })
			}
		}
	}
	l.mustDrain("before any fault")
	return l
}

// launch begins a random transfer, as adjusted, whose client talks to some of the peers.
func (l *load) launch(via []*peer, adjust func(*transfer)) *story {
	s := &story{transfer: randomTransfer(l.random)}
	s.Number = len(l.stories)
	adjust(&s.transfer)
	l.stories = append(l.stories, s)
	c := &client{load: l, story: s, via: via}
	l.open.Add(1)
	l.clients.Go(func() { c.follow(c.start()) })
	return s
}

// steadily launches transfers until stop is called. Nothing else may launch meanwhile.
func (l *load) steadily(via []*peer, adjust func(*transfer)) (stop func()) {
	ctx, cancel := context.WithCancel(l.ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for pause(ctx, startEvery) {
			if l.open.Load() < mostOpen {
				l.launch(via, adjust)
			}
		}
	})
	stop = func() { cancel(); running.Wait() }
	l.t.Cleanup(stop)
	return stop
}

func pause(ctx context.Context, length time.Duration) (goOn bool) {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// client makes one transfer.
type client struct {
	*load
	*story
	via []*peer
}

// try makes a request of any peer, and records an answer that no fault explains.
func (c *client) try(route string, body, answer any, excused ...int) error {
	via := slices.DeleteFunc(slices.Clone(c.via), func(p *peer) bool { return p.down.Load() })
	if len(via) == 0 {
		via = c.peers
	}
	err := via[rand.IntN(len(via))].ask(c.ctx, route, body, answer)
	excused = append(excused, http.StatusServiceUnavailable, http.StatusTooManyRequests)
	if r, ok := errors.AsType[*refusal](err); ok && !slices.Contains(excused, r.status) && len(c.surprises) < 3 {
		c.surprises = append(c.surprises, time.Now().Format("15:04:05.000 ")+r.message)
	}
	return err
}

// start returns no id if the outcome is unknown. With a key it asks until it has two answers, which must agree.
func (c *client) start() (id string) {
	body := map[string]any{"process": c.process(), "input": c.transfer}
	if c.keyed {
		body["key"] = fmt.Sprint("transfer-", c.Number)
	}
	for {
		var instance api.Instance
		err := c.try("POST /v1/instances", body, &instance)
		if err == nil {
			id, c.acknowledged = instance.ID, append(c.acknowledged, instance.ID)
		}
		if !c.keyed || len(c.acknowledged) == 2 || err != nil && !pause(c.ctx, retryPause) {
			return id
		}
	}
}

// follow sends an instance its signals, and watches it to its end and beyond.
func (c *client) follow(id string) {
	if id == "" {
		c.open.Add(-1)
		return
	}
	c.begun.Store(true)
	for _, payload := range c.shape.signals {
		c.signal(id, payload)
	}
	for !c.look(id) {
		if !pause(c.ctx, retryPause) {
			return
		}
	}
	c.finishedIn = int(c.fault.Load())
	c.ended.Store(true)
	c.finished.Add(1)
	c.open.Add(-1)
	if pause(c.ctx, rand.N(secondLook)) {
		c.look(id)
	}
}

// signal never repeats one that was acknowledged, so that its loss would show.
func (c *client) signal(id, payload string) {
	var excused []int
	for {
		err := c.try("POST /v1/instances/"+id+"/signals/sign?key="+payload, payload, new(api.Receipt), excused...)
		if r, ok := errors.AsType[*refusal](err); err == nil || ok && r.status == http.StatusConflict || !pause(c.ctx, retryPause) {
			return
		}
		excused = []int{http.StatusConflict} // that attempt may have let it end
	}
}

func (c *client) look(id string) (final bool) {
	var instance api.Instance
	if c.try("GET /v1/instances/"+id+"?wait=4s&last=1&values=false", nil, &instance) != nil {
		return false
	}
	instance.Steps = nil
	c.sightings = append(c.sightings, instance)
	return api.Final(instance.Status)
}
