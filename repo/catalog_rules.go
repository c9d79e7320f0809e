package repo

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/source"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
	"github.com/osiris-hdb/osiris/repo/internal/catalog"
)

const (
	// maxSubscriptions bounds a peer's, since it compares a digest of each with the backbone every few seconds.
	maxSubscriptions = 10_000
	// matchesTime is how long a new subscription waits for its pages once a leader has answered.
	matchesTime = time.Minute
)

// selectTopics makes the view follow the rules. It needs c.held.
func (c *peerCatalog) selectTopics() {
	wanted := map[string]string{}
	for _, rule := range c.rules {
		wanted[rule.topic] = rule.text
	}
	for rule := range c.pending {
		wanted[rule.topic] = rule.text
	}
	c.wanted.Store(&wanted)
	c.view.SetTopics(slices.Collect(maps.Keys(wanted)))
}

// restate makes this peer's subscriptions and statements follow its rules.
func (c *peerCatalog) restate() error {
	c.stating.Lock()
	defer c.stating.Unlock()
	wanted := c.topics()
	c.meetDemand()
	if err := c.replica.Flush(c.ctx); err != nil {
		return err
	}
	return c.replica.Publish(catalog.Restate(c.replica, c.host.ID(), wanted)...)
}

// restateSoon keeps trying, since the disk may be full.
func (c *peerCatalog) restateSoon() {
	c.spawn(func() {
		for c.restate() != nil && c.pause(storePause) {
		}
	})
}

// revise changes the rules, and the subscriptions with them.
func (c *peerCatalog) revise(change func()) error {
	c.held.Lock()
	change()
	c.selectTopics()
	c.held.Unlock()
	err := c.restate()
	if err != nil {
		c.restateSoon()
	}
	return err
}

// commitRules stores rules by key, and removes those that are zero. It needs c.changing.
func (c *peerCatalog) commitRules(changes map[string]subscribedRule) error {
	values := map[string][]byte{}
	for key, rule := range changes {
		if values[key] = nil; rule.Rule != nil {
			values[key] = []byte(rule.text)
		}
	}
	if err := c.store(values); err != nil {
		return err
	}
	return c.revise(func() {
		maps.Copy(c.rules, changes)
		maps.DeleteFunc(c.rules, func(_ string, rule subscribedRule) bool { return rule.Rule == nil })
	})
}

func (c *peerCatalog) heldRules() map[string]subscribedRule {
	c.held.Lock()
	defer c.held.Unlock()
	return maps.Clone(c.rules)
}

// fetch tells the leader of rules, and returns once their matches are on this peer's disk.
func (c *peerCatalog) fetch(ctx context.Context, patience time.Duration, topics ...string) error {
	if err := c.replica.Flush(ctx, topics...); err != nil {
		return err
	}
	if _, err := c.leader.spreadRoute.Insist(ctx, struct{}{}, patience); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, matchesTime)
	defer cancel()
	for _, topic := range topics {
		switch err := c.await(waiting, func() error { return c.view.Problem(topic) }); {
		case errors.Is(err, catalog.ErrAwaited):
			return api.Errorf(api.CodeUnavailable, "the rule's matches have not come from the backbone; `osiris doctor` may say why")
		case err != nil:
			return api.Errorf(api.CodeTooLarge, "%v", err)
		}
	}
	return c.replica.Flush(ctx)
}

// Subscribe stores nothing until the matches are here, so a failure leaves the name as it was.
func (c *peerCatalog) Subscribe(ctx context.Context, name, text string) (api.Subscription, error) {
	rule, err := parseRule(text)
	if err != nil {
		return api.Subscription{}, err
	}
	key, held := subscriptionKeys+name, c.heldRules()
	if !source.ValidName(name) {
		return api.Subscription{}, api.Errorf(api.CodeInvalid, "%.130q cannot name a subscription. %s", name, source.NameRule)
	} else if len(held) >= maxSubscriptions && held[key].Rule == nil {
		return api.Subscription{}, api.Errorf(api.CodeTooLarge, "this peer has the limit of %d subscriptions; end some, or join their rules with OR", maxSubscriptions)
	}
	var here bool // by an earlier subscription, so that repeating one needs no backbone
	err = c.revise(func() { c.pending[&rule], here = true, c.view.Problem(rule.topic) == nil })
	defer func() { _ = c.revise(func() { delete(c.pending, &rule) }) }() // it goes on trying by itself
	if err == nil && !here {
		err = c.fetch(ctx, backbone.Patience, rule.topic)
	}
	if err != nil {
		return api.Subscription{}, err
	}
	c.changing.Lock()
	defer c.changing.Unlock()
	if err := c.commitRules(map[string]subscribedRule{key: rule}); err != nil {
		return api.Subscription{}, err
	}
	c.held.Lock()
	defer c.held.Unlock()
	return c.shownRule(key), nil
}

func (c *peerCatalog) Unsubscribe(_ context.Context, name string) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	held := c.heldRules()
	if held[subscriptionKeys+name].Rule != nil {
		return c.commitRules(map[string]subscribedRule{subscriptionKeys + name: {}})
	} else if held[triggerKeys+name].Rule != nil {
		return api.Errorf(api.CodeNotFound, "%q is the rule of a trigger, and goes with it; `osiris unregister` takes that away", name)
	}
	var names []string
	for _, key := range slices.Sorted(maps.Keys(held)) {
		names = append(names, strings.TrimPrefix(key, subscriptionKeys))
	}
	return api.Errorf(api.CodeNotFound, "the peer %s has no subscription %.130q; `osiris catalog list` lists them.%s",
		c.Self().Name, name, source.DidYouMean(name, names))
}

func (c *peerCatalog) SetTriggers(ctx context.Context, texts map[string]string) (err error) {
	c.changing.Lock()
	defer c.changing.Unlock()
	held, changes := c.heldRules(), map[string]subscribedRule{}
	for key := range held {
		if name, ours := strings.CutPrefix(key, triggerKeys); ours && texts[name] == "" {
			changes[key] = subscribedRule{}
		}
	}
	var fresh []string
	for name, text := range texts {
		if key := triggerKeys + name; held[key].text != text {
			if changes[key], err = parseRule(text); err != nil {
				return err
			}
			fresh = append(fresh, changes[key].topic)
		}
	}
	if len(changes) == 0 {
		return nil
	}
	if err := c.commitRules(changes); err != nil || len(fresh) == 0 {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotTime)
	defer cancel()
	_ = c.fetch(ctx, snapshotTime, fresh...) // a trigger waits for its matches, and shows why they do not come
	return nil
}

func (c *peerCatalog) Follow(ctx context.Context, text string, tell func(bool, map[string]*api.Resource) error) error {
	rule, err := parseRule(text)
	if err != nil {
		return err
	}
	c.held.Lock()
	follower := c.view.Follow(rule.Rule)
	c.followers[follower] = true
	c.held.Unlock()
	defer func() {
		c.held.Lock()
		defer c.held.Unlock()
		delete(c.followers, follower)
	}()
	for {
		var updates []catalog.Update
		err := c.await(ctx, func() (err error) {
			if updates, err = follower.Take(); err == nil && len(updates) == 0 {
				return catalog.ErrAwaited
			}
			return err
		})
		for i := 0; i < len(updates) && err == nil; i++ {
			matches := make(map[string]*api.Resource, len(updates[i].Matches))
			for id, match := range updates[i].Matches {
				matches[id] = shownResource(match)
			}
			err = tell(updates[i].Whole, matches)
		}
		if err != nil {
			return err
		}
	}
}
