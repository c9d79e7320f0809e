package console_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
)

const (
	area     = ".code-box textarea"
	theArea  = "document.querySelector('" + area + "')"
	selected = "(e => e.value.slice(e.selectionStart, e.selectionEnd))(" + theArea + ")"
)

func (b *tab) wantText(want string) {
	b.t.Helper()
	b.until(theArea + "?.value === " + quote(want))
}

// openFile gives the editor a file, as its file dialog would.
func (b *tab) openFile(name, content string) {
	b.t.Helper()
	path := filepath.Join(b.t.TempDir(), name)
	testbed.Must(b.t, os.WriteFile(path, []byte(content), 0o600))
	b.do(chromedp.SetUploadFiles("input[type=file]", []string{path}))
}

func TestEditorChecksAsOneTypes(t *testing.T) {
	c := newCluster(t, orderServices())
	b := c.open("/editor")
	b.see(".verdict", "No problems")
	b.see(".graph-node[data-name=greeting]")
	b.screenshot("editor-new")

	b.fill(area, `process "p" {`)
	b.press(kb.Enter + `let "a" {` + kb.Enter + "value=1" + kb.Enter + "}" + kb.Enter + "}")
	const written = "process \"p\" {\n  let \"a\" {\n    value=1\n  }\n}"
	b.wantText(written)
	b.see(".graph-node[data-name=a]")
	b.click("button", "Format")
	b.wantText(strings.Replace(written, "=", " = ", 1))
	b.press("z", chromedp.ModifierCtrl)
	b.wantText(written)
	b.press(kb.Escape + kb.Tab)
	b.until("document.activeElement.matches('.graph-node')")

	b.openFile("my order.hcl", "\ufeff"+strings.ReplaceAll(readFile(t, "../../examples/order/order.hcl"), "\n", "\r\n"))
	b.click("dialog button", "Replace")
	b.click(".graph-node[data-name=invoice]")
	b.see(".code-lines .current", `step "invoice"`)
	b.press(kb.ArrowUp + kb.ArrowUp + kb.ArrowUp + kb.ArrowUp + kb.ArrowUp)
	b.see(".graph-node[data-name=debit][aria-pressed=true]")
	b.screenshot("editor")

	b.press(kb.End + kb.Enter)
	b.insert("when = \"😀e\u0301中\" == step.nope")
	b.see(".code-mark u.error")
	b.see(".editor-graph.outdated .graph-node[data-name=debit]")
	b.click(".problem", "Unknown", "line 28")
	b.until(selected + " === 'step.nope' && document.querySelector('.code-mark u').textContent === 'step.nope'")
	b.screenshot("editor-error")
	b.click("button", "Deploy")
	b.see(".toast", "Mend the errors")
	b.insert(`"x"`)
	b.see(".verdict", "No problems")
	b.gone(".outdated")

	// What is downloaded has the name and the line ends of what was opened.
	eval[any](b, `{
		URL.createObjectURL = blob => (blob.text().then(text => window.saved = text), '');
		HTMLAnchorElement.prototype.click = function () { window.savedAs = this.download; };
	}`)
	b.click("button", "Download")
	b.until("savedAs === 'my order.hcl' && saved === " + theArea + ".value.replaceAll('\\n', '\\r\\n')")
	b.openFile("latin.hcl", "# caf\xe9")
	b.see(".toast", "Save it as UTF-8")
	b.openFile("wide.hcl", "\xff\xfe#\x00\xe9\x00")
	b.wantText("#é")
}

func TestEditorBuildsRunsAndDeploys(t *testing.T) {
	c := newCluster(t, orderServices())
	b := c.open("/editor")
	b.fill(area, "process \"other\" {}\nprocess \"made\" { output = 7 }")
	b.click(".palette button", "parallel")
	b.click(".palette button", "stock.hold")
	b.click(".palette button", "stock.hold")
	b.see(".graph-node[data-name=hold_2]")
	b.see(".verdict", "No problems")
	b.screenshot("editor-palette")
	b.press(kb.Enter, chromedp.ModifierCtrl)
	b.click("dialog button[type=submit]", "Run")
	if ran := c.started(b); ran.Process != "made" || ran.Version != 0 || len(ran.Steps) != 2 || ran.Steps[1].Path[0] != "both/one" {
		t.Errorf("%+v", ran)
	}

	b.visit("/editor")
	b.click("button", "Deploy")
	b.see("dialog", "made is new")
	b.screenshot("editor-deploy")
	b.click("dialog button", "Deploy")
	b.see(".outcome", "Deployed made v1")
	b.click("button", "Open")
	b.screenshot("editor-open")
	b.choose("select[name=process]", "other")
	b.click("dialog button[type=submit]")
	b.wantText("process \"other\" {}\n") // with no question, since nothing is lost
}

func TestDraftIsNeverLostSilently(t *testing.T) {
	c := newCluster(t, nil)
	c.deploy(typed)
	b := c.open("/editor")
	b.fill(area, "# mine")
	b.do(chromedp.Reload())
	b.wantText("# mine")

	b.visit("/processes/typed")
	b.click("a.button", "Edit")
	b.see("dialog", "Replace the draft with typed.hcl")
	b.click("dialog button", "Close")
	b.wantText("# mine")

	const stored = "JSON.parse(localStorage.getItem('osiris.draft')).text"
	eval[any](b, "localStorage.setItem('osiris.draft', JSON.stringify({name: 'b.hcl', text: '# theirs', edited: true}))") // as another tab does
	b.fill(area, "# mine, changed")
	b.see(".notice", "Another tab")
	b.until(stored + " === '# theirs'")
	b.visit("/processes")
	b.click("a", "Editor")
	b.wantText("# mine, changed")
	b.click("button", "Keep this one")
	b.until(stored + " === '# mine, changed'")

	b.visit("/editor?process=typed&version=1")
	b.click("dialog button", "Replace")
	b.wantText(typed)
	b.see(".problem", "No provider", "warning")
}

const awkward = `# process "commented" {
process "p" {
  input "text" {
    default = <<-TEXT
      } step "fake" { ${"}"}
    TEXT
  }
  input "n" {
    default = { a = [
      "}", "$${"
    ] }
  }
  /* { */ let "call" { value = "${{ a = "\"{" }.a}" } # }
  try "t" {
    option "a" { on = ["x"] }
    option "b" {}
    option "c" { output = 1 }
  }
  each "e" {
    items = []
  }
  step "pay" {
    service = "echo"
    pivot   = true
  }
  output = 1
}
service "s" {
  exec { command = ["true"] }
}
`

func TestPaletteInsertsAtAValidPlaceFromAnyCursor(t *testing.T) {
	c := newCluster(t, orderServices())
	b := c.open("/editor")
	texts := eval[[]string](b, `import('./editor/insert.js').then(({insertion}) => {
		const snippet = {type: 'step', name: 'call', lines: ['service = "echo"'], afterPivot: ['retry { forever = true }']};
		return [...new Set([`+quote(awkward)+`, '', '# only this', 'process "p" {}'].flatMap(text => Array.from({length: text.length + 1}, (_, cursor) => {
			const edit = insertion(text, cursor, snippet);
			return text.slice(0, edit.from) + edit.text + text.slice(edit.to);
		})))];
	})`)
	if len(texts) != 12 { // in awkward: first, after each of 4 blocks, and inside 3 options and the each
		t.Errorf("there are %d places", len(texts))
	}
	for _, text := range texts {
		v, err := c.client.Validate(t.Context(), api.File{Text: text})
		if testbed.Must(t, err); !v.Valid || !strings.Contains(quote(v.Processes[0].Graph), `"kind":"step","name":"call`) {
			t.Errorf("%+v in\n%s", v.Problems, text)
		}
	}

	b.see(".palette button", "stock.hold")
	b.fill(area, "")
	kinds := eval[int](b, `(all => (all.forEach(e => e.click()), all.length))([...document.querySelectorAll('.palette-blocks button')])`)
	b.until("document.querySelectorAll('.editor-graph:not(.outdated) .graph-node').length === " + quote(kinds))
}

// insert puts text at the cursor, as a paste would.
func (b *tab) insert(text string) {
	b.t.Helper()
	call(b, input.InsertText, input.InsertTextParams{Text: text})
}
