package console_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

const tour = `process "tour" {
  let "plan" { value = [1, 2, 3] }
  step "upgrade" {
    when    = false
    service = "echo"
  }
  parallel "book" {
    branch "seats" {
      each "legs" {
        items = step.plan
        step "seat" {
          service = "echo"
          compensate { service = "echo" }
        }
      }
    }
    branch "bed" {
      try "stay" {
        option "hotel" {
          step "room" {
            service = "flaky"
            retry {
              attempts = 2
              backoff  = "1ms"
            }
          }
        }
        option "tent" {
          step "pitch" { service = "echo" }
        }
      }
    }
  }
  loop "nag" {
    while = loop.index < 2
    step "remind" { service = "echo" }
  }
  wait "answer" { signal = "answer" }
  choose "verdict" {
    case "no" {
      when = !step.answer
      fail "refuse" { code = "refused" }
    }
  }
  step "pay" {
    service = "echo"
    pivot   = true
  }
}
`

func (b *tab) wantStates(want map[string]string) {
	b.t.Helper()
	b.until(`((want, nodes) => nodes.length === Object.keys(want).length &&
		nodes.every(e => want[e.dataset.name] === (e.querySelector('.state').textContent || e.dataset.state))
	)(` + quote(want) + `, [...document.querySelectorAll('.graph-node[data-state]')])`)
}

func TestGraphShowsHowFarAnInstanceHasCome(t *testing.T) {
	flaky := node.Func("flaky", func(context.Context, any) (any, error) { return nil, errors.New("no room") })
	c := newCluster(t, []node.Service{echo("echo"), flaky})
	c.deploy(tour)
	id := c.start("tour", "", "{}")
	b := c.open("/instances/" + id)
	want := map[string]string{
		"plan": "completed", "upgrade": "skipped", "book": "completed", "legs": "3 items", "seat": "3×", "stay": "completed",
		"room": "failed · 2 tries", "pitch": "completed", "nag": "2 rounds", "remind": "2×", "answer": "waiting",
	}
	b.wantStates(want)
	b.screenshot("graph-waiting")

	b.click(".graph-node[data-name=seat]")
	b.press(kb.ArrowRight + kb.ArrowDown)
	_, err := c.client.Signal(t.Context(), id, "answer", "", json.RawMessage("false"))
	testbed.Must(t, err)
	maps.Copy(want, map[string]string{"seat": "undone · 3×", "answer": "completed", "verdict": "failed", "refuse": "failed"})
	b.wantStates(want)
	b.see(".graph-node[data-name=seat][aria-pressed=true]")
	b.press(kb.Enter) // the focus has outlived the update
	b.see(".graph-node[data-name=pitch][aria-pressed=true]")
	b.screenshot("graph-failed")
}

func TestGraphHoldsManyBlocksWithAnyNames(t *testing.T) {
	var text strings.Builder
	names := []string{"<img src=x onerror=alert(1)>", strings.Repeat("W", 120), "__proto__", "\u202eabc", strings.Repeat("😀", 30)}
	for i := range 50 {
		fmt.Fprintf(&text, "parallel \"p%d\" {\n", i)
		for j := range 3 {
			fmt.Fprintf(&text, "branch \"%s%d\" {\n", names[(i+j)%len(names)], j)
			for k := range 3 {
				fmt.Fprintf(&text, "let \"%s%d\" { value = 1 }\n", names[(i+k)%len(names)], 9*i+3*j+k)
			}
			text.WriteString("}\n")
		}
		text.WriteString("}\n")
	}
	c := newCluster(t, nil)
	c.deploy("process \"many\" {\n" + text.String() + "}")
	id := c.await(c.start("many", "", "{}"), api.Completed).ID
	b := c.open("/instances/" + id)
	b.until("document.querySelectorAll('.graph-node[data-state=completed]').length === 500")
	b.see(".graph-node .name", "<img src=x")
	b.screenshot("graph-many")
	if faults := eval[[]string](b, `(nodes => nodes.flatMap(({name, box, text}, i) => [
		...text.right > box.right ? [name + ' overflows'] : [],
		...nodes.slice(0, i).filter(({box: o}) => o.left < box.right && box.left < o.right && o.top < box.bottom && box.top < o.bottom).map(o => name + ' covers ' + o.name),
	]))([...document.querySelectorAll('.graph-node')].map(e => ({
		name: e.dataset.name, box: e.querySelector('.box').getBoundingClientRect(), text: e.querySelector('.name').getBoundingClientRect()})))`); len(faults) > 0 {
		t.Errorf("%.500q", faults)
	}
	const overflows = "(e => e.scrollHeight > e.clientHeight)(document.querySelector('.graph-pane'))"
	b.until(overflows)
	b.click(".graph-tools button", "Fit")
	b.until("!" + overflows)
}
