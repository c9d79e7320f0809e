package rules

import (
	"fmt"
	"strings"
	"testing"
)

// crowdRule is the i-th of many. Five shapes take turns, with constants of their own, and the document
// matches the first ten rules. Of the others, it passes a comparison in two of five.
func crowdRule(i int) string {
	return fmt.Sprintf([]string{
		"search Partition p register p where p.theme.themeName = 'theme %[1]d' AND p.cardinality > %[1]d",
		"search Partition p register p where p.kind = 'table' AND p.freshness >= %d",
		"search Partition p register p where p.title contains '<%d>'",
		"search Partition p, Provider v register p where v.offers.? = p AND v.name = 'provider %d'",
		"search Partition p register p where p.region = 'region %[1]d' OR p.provider.name = 'agent %[1]d'",
	}[i%5], i)
}

const crowdDocument = `
	:p a :Partition ; :theme :t0, :t5 ; :cardinality 3000000 ; :kind 'table' ; :freshness 6 ; :title 'rooms <2> and rates <7>' ;
		:region 'region 4' ; :provider :v .
	:v a :Provider ; :offers :p ; :name 'provider 3', 'provider 8', 'agent 9' .`

// BenchmarkAddDocument parses a document, adds it to 1,000 resources, finds the rules that it changes, and takes it out again.
func BenchmarkAddDocument(b *testing.B) {
	var background strings.Builder
	for i := range 500 {
		fmt.Fprintf(&background, ":t%d a :Theme ; :themeName 'theme %[1]d' . :v%[1]d a :Provider ; :name 'provider %[1]d' .\n", i)
	}
	sizes := []int{1000, 100_000}
	if testing.Short() {
		sizes = sizes[:1]
	}
	for _, size := range sizes {
		w, all := newWorld(), make([]*Rule, size)
		for i := range all {
			all[i] = must(Parse(crowdRule(i)))
			w.Watch(all[i])
		}
		w.write("background", background.String())
		measure := func(name string, w world, matched func() int) {
			b.Run(fmt.Sprintf("%s/%d", name, size), func(b *testing.B) {
				for b.Loop() {
					w.write("document", crowdDocument)
					if n := matched(); n != 10 {
						b.Fatalf("%d rules match", n)
					}
					w.write("document", "")
				}
			})
		}
		measure("prefilter", w, func() (n int) {
			for watch := range w.Touched() {
				for id := range watch.Changes() {
					if _, matches := watch.Standing(id); matches {
						n++
					}
				}
			}
			return n
		})
		// Every rule is spared the background, but for the two themes that the document refers to.
		bare := newWorld()
		bare.write("themes", ":t0 :themeName 'theme 0' . :t5 :themeName 'theme 5' .")
		measure("every-rule", bare, func() (n int) {
			for _, rule := range all {
				n += len(Evaluate(rule, bare.graph))
			}
			return n
		})
	}
}
