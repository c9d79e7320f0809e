package catalog

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/rules"
	"github.com/osiris-hdb/osiris/internal/rules/rulestest"
	"github.com/osiris-hdb/osiris/internal/transport"
	"github.com/osiris-hdb/osiris/repo/internal/backbone"
)

var seeds = flag.Uint64("seeds", 50, "how many histories to try")

const voters, edges = 3, 3

// world is one seed of peers, with a backbone whose log is a map.
type world struct {
	*rand.Rand
	t        *testing.T
	seed     uint64
	peers    []*peer
	byID     map[transport.PeerID]*peer
	clock    int64
	failures int // percent
	inFlight []func()

	leader    *peer
	index     uint64
	documents map[string]backbone.Document
	rules     []*rules.Rule              // few, so that peers share them and come back to them
	states    map[string]map[string]bool // by topic, the matches at each time that a leader published
	steps     int                        // that were checked against those
}

func newWorld(t *testing.T, seed uint64) *world {
	w := &world{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, seed: seed, byID: map[transport.PeerID]*peer{},
		documents: map[string]backbone.Document{}, states: map[string]map[string]bool{},
	}
	for len(w.rules) < 5 {
		if rule, err := rules.Parse(rulestest.Rule(w.Rand)); err == nil {
			w.rules = append(w.rules, rule)
		}
	}
	for i := range voters + edges {
		p := &peer{
			world: w, id: transport.PeerID(fmt.Sprint("\x00\x05peer", i)), voter: i < voters, // an id must be a multihash
			records: map[string][]byte{}, rules: map[string]*rules.Rule{}, private: map[string]rdf.Source{},
			told: map[string]map[string]*rdf.Resource{},
		}
		w.peers, w.byID[p.id] = append(w.peers, p), p
	}
	for _, p := range w.peers {
		p.boot()
	}
	w.leader = w.peers[0]
	w.converge()
	return w
}

func (w *world) fails() bool { return w.IntN(100) < w.failures }

func (w *world) document() (name string, content []byte) {
	if name = fmt.Sprint(w.IntN(6)); w.IntN(4) > 0 {
		content = Encode(must(rdf.Parse(name, name, rulestest.Document(w.Rand))).Resources)
	}
	return name, content
}

func (w *world) act() {
	p, other := w.peers[w.IntN(len(w.peers))], w.peers[w.IntN(len(w.peers))]
	switch deed := w.IntN(20); deed {
	case 0, 1, 2:
		name, content := w.document()
		w.index++
		w.documents[name] = backbone.Document{Name: name, Content: content, Index: w.index}
	case 3, 4:
		rule := w.rules[w.IntN(len(w.rules))]
		if p.rules[Topic(rule)] == nil {
			p.rules[Topic(rule)] = rule
		} else {
			delete(p.rules, Topic(rule))
		}
		p.restate()
		p.core.Announce(p)
	case 5:
		name, content := w.document()
		w.peers[len(w.peers)-1].setPrivate(name, Decode(content))
	case 6:
		p.boot()
	case 7:
		w.leader = w.peers[w.IntN(voters)]
	case 8:
		w.peers[w.IntN(voters)].lead()
	case 9, 10, 11:
		w.leader.lead()
	case 12, 13:
		p.save()
	case 14, 15, 16:
		p.reconcile(other)
		succeed(p.Notify())
	default:
		w.deliver(w.IntN(len(w.inFlight) + 1))
	}
}

func (w *world) deliver(messages int) {
	w.Shuffle(len(w.inFlight), func(i, j int) { w.inFlight[i], w.inFlight[j] = w.inFlight[j], w.inFlight[i] })
	for _, arrive := range w.inFlight[:messages] {
		arrive()
		succeed(w.peers[w.IntN(len(w.peers))].Notify())
	}
	w.inFlight = w.inFlight[messages:]
}

// converge has repair alone do the rest, with no more faults.
func (w *world) converge() {
	w.failures = 0
	w.deliver(len(w.inFlight))
	for rounds, quiet := 0, 0; quiet < 3; rounds++ {
		if quiet++; w.leader.lead() {
			quiet = 0
		}
		for _, p := range w.peers {
			for _, voter := range w.peers[:voters] {
				p.reconcile(voter)
			}
			succeed(p.Notify())
		}
		if w.inFlight = nil; rounds > 20 {
			w.t.Fatalf("seed %d: the leader never stops publishing", w.seed)
		}
	}
}

func describe(resources []*rdf.Resource) string {
	var lines []string
	for _, r := range resources {
		lines = append(lines, fmt.Sprint(*r))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

func (w *world) noteStates(p *Publisher) {
	for _, rule := range w.rules {
		if topic := Topic(rule); p.byTopic[topic] != nil {
			if w.states[topic] == nil {
				w.states[topic] = map[string]bool{}
			}
			w.states[topic][describe(rules.Evaluate(rule, p.graph))] = true
		}
	}
}

// checkStep demands that a follower never tells of a mixture of two states.
func (p *peer) checkStep(topic string) {
	if len(p.private) > 0 {
		return
	}
	p.steps++
	if state := describe(slices.Collect(maps.Values(p.told[topic]))); !p.states[topic][state] {
		p.t.Fatalf("seed %d: %s never had the matches\n%s", p.seed, p.rules[topic], state)
	}
}

// graphOf has a peer's private documents, with public ones or with copies from those.
func graphOf(public map[string]rdf.Source, private map[string]rdf.Source) *rdf.Graph {
	g := rdf.NewGraph()
	for name, source := range public {
		g.Set(documentSource(name), source)
	}
	for name, source := range private {
		g.Set(privateSource(name), source)
	}
	g.Settle(func(string, *rdf.Resource) {})
	return g
}

// selection returns what a rule's subscribers should hold, worked out with no history.
func selection(rule *rules.Rule, whole *rdf.Graph) rdf.Source {
	network, selected := rules.NewNetwork(), rdf.Source{Edition: 1, Classes: whole.Classes()}
	for r := range whole.Instances(rdf.AnyClass) {
		network.Set(r.ID, r)
	}
	watch := network.Watch(rule)
	for id := range watch.Changes() {
		held, _ := watch.Standing(id)
		selected.Resources = append(selected.Resources, held)
	}
	return selected
}

func (w *world) judge() {
	documents, wanted := map[string]rdf.Source{}, map[string]bool{}
	for name, d := range w.documents {
		documents[name] = Decode(d.Content)
	}
	whole := graphOf(documents, nil)
	for i, p := range w.peers {
		same := func(what any, got, want []*rdf.Resource) {
			if describe(got) != describe(want) {
				w.t.Fatalf("seed %d, peer %d, %v: got\n%s\nwant\n%s", w.seed, i, what, describe(got), describe(want))
			}
		}
		selected := map[string]rdf.Source{}
		for topic, rule := range p.rules {
			selected[topic], wanted[topic] = selection(rule, whole), true
			same("the follower of "+rule.String(), slices.Collect(maps.Values(p.told[topic])),
				rules.Evaluate(rule, graphOf(map[string]rdf.Source{topic: selected[topic]}, p.private)))
			if len(p.private) == 0 {
				same(rule, must(rules.Lookup(rule, p.view.Graph())), rules.Evaluate(rule, whole))
			}
			succeed(p.view.Problem(topic))
		}
		if p.voter {
			selected = documents
		} else if stray := slices.DeleteFunc(p.store.Topics(), func(topic string) bool { return p.rules[topic] != nil }); len(stray) > 0 {
			w.t.Fatalf("seed %d: peer %d also holds %v", w.seed, i, stray)
		}
		same("all that it holds", slices.Collect(p.view.Graph().Instances(rdf.AnyClass)), slices.Collect(graphOf(selected, p.private).Instances(rdf.AnyClass)))
	}
	for _, topic := range w.leader.store.Topics() {
		if strings.HasPrefix(topic, matchTopics) && !wanted[topic] {
			w.t.Fatalf("seed %d: the pages of %s outlast its subscribers", w.seed, topic)
		}
	}
}

func TestReplicasEqualTheirRulesEvaluatedFromScratch(t *testing.T) {
	steps := 0
	for seed := range *seeds {
		w := newWorld(t, seed)
		for range 2 {
			w.failures = []int{0, 10, 40}[w.IntN(3)]
			for range 120 {
				w.act()
			}
			w.converge()
			w.judge()
		}
		steps += w.steps
	}
	if steps < 10*int(*seeds) {
		t.Errorf("followers took only %d steps", steps)
	}
}
