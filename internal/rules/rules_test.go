package rules

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/osiris-hdb/osiris/internal/join"
	"github.com/osiris-hdb/osiris/internal/rdf"
	"github.com/osiris-hdb/osiris/internal/rules/rulestest"
)

const hotels = "search Partition p register p where ( p.theme.themeName = 'Hotels' AND p.cardinality > '1000' )"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// world is a graph that feeds a network.
type world struct {
	*Network
	graph *rdf.Graph
}

func newWorld() world { return world{NewNetwork(), rdf.NewGraph()} }

func source(name, turtle string) rdf.Source {
	return rdf.Source{Resources: must(rdf.Parse(name, name, "@prefix : <x:> .\n"+turtle)).Resources}
}

func (w world) write(name, turtle string) {
	w.graph.Set(name, source(name, turtle))
	w.graph.Settle(w.Set)
}

func (w world) subrules() (count int) {
	for queue := slices.Collect(maps.Values(w.classes)); len(queue) > 0; count++ {
		queue = slices.AppendSeq(queue[1:], maps.Values(queue[0].children))
	}
	return count
}

func ids(resources []*rdf.Resource) string {
	var names []string
	for _, r := range resources {
		names = append(names, strings.TrimPrefix(r.ID, "x:"))
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func holdings(w *Watch) (held []*rdf.Resource) {
	for e := range w.held {
		held = append(held, e.Resource)
	}
	return held
}

func TestTheHotelsRule(t *testing.T) {
	var got []string
	for _, s := range must(Parse(hotels)).Explain().Subrules {
		got = append(got, fmt.Sprintf("%s %s %t %t: %s", s.Name, s.Kind, s.Deferred, s.Terminal, s.Text))
	}
	if want := []string{
		"R1 triggering false false: search Partition a register a",
		"R2 triggering false false: search Resource a register a where a.themeName = 'Hotels'",
		"R3 join false false: search R1 a, R2 b register a where a.theme = b",
		"R4 triggering true false: search Partition a register a where a.cardinality > '1000'",
		"R5 join false true: search R3 a, R4 b register a where a = b",
	}; !slices.Equal(got, want) {
		t.Errorf("the subrules are\n%s", strings.Join(got, "\n"))
	}

	w := newWorld()
	watch := w.Watch(must(Parse(hotels)))
	for _, step := range []struct{ name, text, matches, held, changed string }{
		{"partitions", ":big a :Partition ; :cardinality '30000' ; :theme :inns . :small a :Partition ; :cardinality '200' ; :theme :inns .", "", "", ""},
		{"themes", ":inns a :Theme ; :themeName 'Hotels' . :other :themeName 'Hotels' .", "big", "big inns", "x:big x:inns"},
		{"themes", ":inns a :Theme ; :themeName 'Hotels' ; :note 'new' .", "big", "big inns", "x:inns"},
		{"themes", ":inns a :Theme ; :themeName 'Hostels' .", "", "", "x:big x:inns"},
		{"themes", ":inns a :Theme ; :themeName 'Hotels' .", "big", "big inns", "x:big x:inns"},
		{"partitions", "", "", "", "x:big x:inns"},
	} {
		w.write(step.name, step.text)
		got := []string{ids(slices.Collect(watch.Matches())), ids(holdings(watch)), strings.Join(slices.Sorted(watch.Changes()), " ")}
		if want := []string{step.matches, step.held, step.changed}; !slices.Equal(got, want) {
			t.Errorf("after %q: got %q, want %q", step.text, got, want)
		}
	}
}

func TestEqualSubrulesAreShared(t *testing.T) {
	w := newWorld()
	w.Watch(must(Parse(hotels)))
	before := w.subrules()
	w.Watch(must(Parse("SEARCH Partition x SELECT x WHERE 1000 < x.cardinality and x.theme?.themeName = \"Hotels\"")))
	w.Watch(must(Parse("search Partition p register p where p.theme.themeName = 'Hotels' AND p.cardinality > 5")))
	if added := w.subrules() - before; added != 1 {
		t.Errorf("the same rule in other words, and one with another bound, add %d subrules", added)
	}
}

func TestMeanings(t *testing.T) {
	w := newWorld()
	w.write("all", `
		:ann a :User ; :name "Ann O'Neil" ; :age '9' ; :roles [ <http://www.w3.org/1999/02/22-rdf-syntax-ns#_1> :clerk ] ; :limit 9007199254740993 .
		:bob a :Admin ; :name 'Bob' ; :age ' 1e1 ' ; :roles :clerk, :boss ; :limit 5 ; :active true .
		:Admin <http://www.w3.org/2000/01/rdf-schema#subClassOf> :User .
		:clerk a :Role ; :grants :read ; :minimum 10 . :boss a :Role ; :grants :read, :write .
		:read a :Permission . :write a :Permission .`)
	for text, want := range map[string]string{
		"search User u register u":                                                                      "ann bob",
		"search user u register u":                                                                      "",
		"search User u register u where u.age < '10'":                                                   "ann",
		"search User u register u where u.age = 10.0":                                                   "bob",
		"search User u register u where u.age > '5x'":                                                   "ann",
		"search User u register u where u.limit > 9007199254740992":                                     "ann",
		"search User u register u where u.limit < u.age":                                                "bob",
		"search User u register u where u.absent != 1":                                                  "",
		"search User u register u where u.name contains 'O''N'":                                         "ann",
		"search User u register u where 'Ann and Bob' contains u.name":                                  "bob",
		"search User u register u where u = 'x:ann' OR u.age = 10 AND u.name = 'x'":                     "ann",
		"search User u register u where u.roles?.grants.? = 'x:write'":                                  "bob",
		"search User u, Role r register u where u.roles = r AND u.age >= r.minimum":                     "bob",
		"search User u register u where u.active = TRUE":                                                "bob",
		"search User u register u where u.active = false":                                               "",
		"search User true register true where true.age = 9":                                             "ann",
		"search User u, Team t register u":                                                              "",
		"search User u, Role r, Permission p select p where u.age = 9 AND u.roles.?=r AND r.grants.?=p": "read",
	} {
		rule := must(Parse(text))
		got := []string{ids(Evaluate(rule, w.graph)), ids(must(Lookup(rule, w.graph))), ids(slices.Collect(w.Watch(rule).Matches()))}
		if !slices.Equal(got, []string{want, want, want}) {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

var broken = map[string]string{
	"":                                      `1:1: expected "search"`,
	"search Theme register":                 "1:14: expected a variable after the class Theme",
	"search g:Theme t register t":           "1:9: a class goes by its local name",
	"search A a, B a register a":            `1:15: the variable "a" is declared twice`,
	"search A a register b":                 `1:21: expected the variable to register, but "b" is not declared after "search"; give one that is, such as a`,
	"search A a register a a.x = 1":         `1:23: expected "where"`,
	"search É é register é\nwhere é.x ~ 1":  "2:11: expected one of = !=",
	"search A a register a where a.x = 'b":  "1:35: this text has no closing '",
	"search A a register a where a.x = b":   `1:35: expected a path, a number or a text in '…', but "b" is not declared`,
	"search A a register a where (a.x = 1 ": `1:37: expected ")", "AND" or "OR", but the rule ends`,
	"search A a register a where 1 = 1":     "1:29: this compares two constants",
}

func TestFaultsHaveTheirPlace(t *testing.T) {
	for text, want := range broken {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), "rule:"+want) {
			t.Errorf("%s\n got %v\nwant %s", text, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	const start = "search A a register a where "
	for text, want := range map[string]string{
		start + "a.x = '" + strings.Repeat("x", maxText) + "'":          "8 KiB",
		start + strings.Repeat("(", 100):                                "32 levels",
		start + "a" + strings.Repeat(".x", 9) + " = 1":                  "8 properties",
		start + strings.Repeat("a.x = 1 AND ", 64) + "a.x = 1":          "64 comparisons",
		start + strings.Repeat("(a.x = 1 OR a.y = 1) AND ", 30) + "a=a": "64 alternatives",
		start + "a.x.x.x.x.x < a.y.y.y.y.y":                             "more than 8 resources",
		"search A a, A b, A c, A d, A e, A f, A g, A h, A i register a": "8 variables",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want the limit of %s", text, err, want)
		}
	}
	w := newWorld()
	var text strings.Builder
	for i := range 1500 {
		fmt.Fprintf(&text, ":%d a :A ; :x %[1]d ; :same 1 .\n", i)
	}
	w.write("many", text.String())
	if _, err := Lookup(must(Parse("search A a, A b register a where a.x < b.x AND a.x > b.x")), w.graph); !errors.Is(err, ErrTooBroad) {
		t.Errorf("comparing all with all gives %v", err)
	}
	if found := must(Lookup(must(Parse("search A a, A b, A c register a where a.same = b.same")), w.graph)); len(found) != 1500 {
		t.Errorf("links, which make no pairs, give %d matches", len(found))
	}
}

func TestManySubstringsOfOneLength(t *testing.T) {
	w := newWorld()
	var watches []*Watch
	for i := range 20 {
		watches = append(watches, w.Watch(must(Parse(fmt.Sprintf("search A a register a where a.x contains '%02d'", i)))))
	}
	w.write("one", ":s a :A ; :x '0119' .")
	for i, watch := range watches {
		if _, matches := watch.Standing("x:s"); matches != (i == 1 || i == 11 || i == 19) {
			t.Errorf("for %02d, matches is %t", i, matches)
		}
	}
}

// follower knows of a watch only what its changes have told.
type follower struct {
	*Watch
	rule *Rule
	held map[string]*rdf.Resource
	hits map[string]*rdf.Resource
}

func (f follower) catchUp() {
	for id := range f.Changes() {
		delete(f.held, id)
		delete(f.hits, id)
		if r, matches := f.Standing(id); matches {
			f.held[id], f.hits[id] = r, r
		} else if r != nil {
			f.held[id] = r
		}
	}
}

func TestTheNetworkEqualsEvaluationFromScratch(t *testing.T) {
	matched := 0
	for seed := range uint64(150) {
		random, w := rand.New(rand.NewPCG(seed, 1)), newWorld()
		followers := map[*Watch]follower{}
		var order []*Watch
		for step := range 30 {
			switch deed := random.IntN(10); {
			case deed < 4:
				if rule, err := Parse(rulestest.Rule(random)); err == nil {
					f := follower{w.Watch(rule), rule, map[string]*rdf.Resource{}, map[string]*rdf.Resource{}}
					followers[f.Watch], order = f, append(order, f.Watch)
				}
			case deed == 4 && len(order) > 0:
				i := random.IntN(len(order))
				order[i].Close()
				order = slices.Delete(order, i, i+1)
			case deed == 5:
				w.write(fmt.Sprint(random.IntN(5)), "")
			default:
				w.write(fmt.Sprint(random.IntN(5)), rulestest.Document(random))
			}
			for touched := range w.Touched() {
				followers[touched].catchUp()
			}
			for _, watch := range order {
				f := followers[watch]
				want := Evaluate(f.rule, w.graph)
				if got := slices.SortedFunc(maps.Values(f.hits), byID); !slices.Equal(got, want) {
					t.Fatalf("seed %d, step %d: %s\ngot %s, want %s", seed, step, f.rule, ids(got), ids(want))
				}
				if matched += len(want); step%5 == 4 {
					checkHoldings(t, f, w.graph)
				}
			}
		}
		for _, watch := range order {
			watch.Close()
		}
		left := len(w.classes) + len(w.bridges) + len(w.witnesses.Left.(join.Memory[address, *role])) + len(w.witnesses.Right.(join.Memory[address, *entry]))
		for _, e := range w.entries {
			left += len(e.nodes) + len(e.links)
		}
		if left > 0 {
			t.Fatalf("seed %d: %d things outlast the last rule", seed, left)
		}
	}
	if matched < 5000 {
		t.Errorf("only %d matches were compared", matched)
	}
}

// checkHoldings demands that they are enough for the rule, and the same as with no history.
func checkHoldings(t *testing.T, f follower, whole *rdf.Graph) {
	t.Helper()
	held, part := slices.SortedFunc(maps.Values(f.held), byID), rdf.NewGraph()
	part.Set("held", rdf.Source{Resources: held, Classes: whole.Classes()})
	part.Settle(func(string, *rdf.Resource) {})
	if got, want := ids(must(Lookup(f.rule, part))), ids(Evaluate(f.rule, whole)); got != want {
		t.Fatalf("%s gives %s on what is held, and %s on everything", f.rule, got, want)
	}
	fresh := NewNetwork()
	for r := range whole.Instances(rdf.AnyClass) {
		fresh.Set(r.ID, r)
	}
	if want := slices.SortedFunc(slices.Values(holdings(fresh.Watch(f.rule))), byID); !slices.Equal(held, want) {
		t.Fatalf("%s holds %s, and from scratch %s", f.rule, ids(held), ids(want))
	}
}

func FuzzParse(f *testing.F) {
	random, w := rand.New(rand.NewPCG(0, 0)), newWorld()
	w.write("few", ":1 a :A ; :p :2, 1 ; :q 'ab' . :2 a :B ; :p :1 ; :r 2 .")
	for text := range broken {
		f.Add(text)
		f.Add(rulestest.Rule(random))
	}
	f.Fuzz(func(t *testing.T, text string) {
		rule, err := Parse(text)
		if err != nil {
			return
		}
		if again, err := Parse(rule.String()); len(rule.String()) <= maxText && (err != nil || again.String() != rule.String()) {
			t.Fatalf("%s does not read back: %v", rule, err)
		}
		watch := w.Watch(rule)
		defer watch.Close()
		if got, want := ids(slices.Collect(watch.Matches())), ids(Evaluate(rule, w.graph)); got != want || len(rule.Explain().Subrules) == 0 {
			t.Fatalf("%s: got %s, want %s", rule, got, want)
		}
	})
}
