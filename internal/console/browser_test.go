package console_test

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/osiris-hdb/osiris/internal/testbed"
)

var (
	screenshots = flag.String("screenshots", "", "save pictures of the pages, light, dark and narrow, in this `folder`")
	patience    = flag.Duration("patience", testbed.Patience, "how long to wait for a page to show something")
)

const windowWidth, windowHeight = 1360, 860

// closeChromium ends the one browser that the tests share.
var closeChromium = func() {}

func TestMain(m *testing.M) {
	defer func() { closeChromium() }()
	m.Run()
}

var chromium = sync.OnceValues(func() (context.Context, error) {
	program, err := exec.LookPath("chromium")
	if err != nil {
		return nil, nil
	}
	allocator, release := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(testbed.Patience),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))...)
	browser, cancel := chromedp.NewContext(allocator)
	closeChromium = func() { cancel(); release() }
	return browser, chromedp.Do(browser)
})

// A tab is a user at a browser with empty storage. Any error in its console, which includes a breach
// of the security policy and a refused request, and any request to another origin fail the test.
type tab struct {
	t      testing.TB
	ctx    context.Context
	origin string

	mu        sync.Mutex
	faults    []string
	tolerated []string
	requests  []string
}

func newTab(t testing.TB, origin string) *tab {
	t.Helper()
	browser, err := chromium()
	if browser == nil {
		testbed.Lacks(t, "chromium")
	}
	testbed.Must(t, err)
	b := &tab{t: t, origin: origin}
	ctx, cancel := chromedp.NewContext(browser, chromedp.WithNewBrowserContext(), chromedp.WithListener(b.note))
	b.ctx = ctx
	t.Cleanup(func() {
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, fault := range b.faults {
			if !slices.ContainsFunc(b.tolerated, func(text string) bool { return strings.Contains(fault, text) }) {
				t.Errorf("in the browser: %.1000s", fault)
			}
		}
	})
	b.do(chromedp.EmulateViewport(windowWidth, windowHeight))
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return b
}

func (b *tab) note(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.faults = append(b.faults, quote(e.ExceptionDetails))
	case *runtime.EventConsoleAPICalled:
		b.faults = append(b.faults, quote(e.Args))
	case *log.EventEntryAdded:
		if e.Entry.Level == "error" {
			b.faults = append(b.faults, e.Entry.Text+" "+e.Entry.URL)
		}
	case *network.EventRequestWillBeSent:
		b.requests = append(b.requests, e.Request.URL)
		if !strings.HasPrefix(strings.TrimPrefix(e.Request.URL, "blob:"), b.origin+"/") {
			b.faults = append(b.faults, "a request to another origin: "+e.Request.URL)
		}
	}
}

// tolerate lets pass the errors that hold one of the texts, such as "status of 400".
func (b *tab) tolerate(texts ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.tolerated = append(b.tolerated, texts...)
}

// requested counts the requests so far whose URL holds a text.
func (b *tab) requested(text string) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(slices.DeleteFunc(slices.Clone(b.requests), func(url string) bool { return !strings.Contains(url, text) }))
}

func quote(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	testbed.Must(b.t, chromedp.Do(b.ctx, steps...))
}

func call[P, R any](b *tab, command cdp.Command[P, R], params P) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	testbed.Must(b.t, err)
}

// eval returns the value of a script, or of its promise.
func eval[T any](b *tab, script string) T {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	testbed.Must(b.t, err)
	return result
}

// until waits for a script to give something truthy.
func (b *tab) until(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(*patience); ; time.Sleep(25 * time.Millisecond) {
		holds, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool]("Boolean("+script+")"))
		if holds {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatalf("never true (%v): %s\nThe page says:\n%.3000s", err, script, eval[string](b, "document.body.innerText"))
		}
	}
}

// find is a script for the first visible element that matches a selector and holds the texts.
func find(selector string, texts ...string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && %s.every(t => e.textContent.includes(t)))",
		quote(selector), quote(append([]string{}, texts...)))
}

// visit goes to a page, such as "/instances?status=stuck", and waits until the one before has gone.
func (b *tab) visit(page string) {
	b.t.Helper()
	eval[any](b, "document.querySelector('.content main')?.replaceChildren(); location.hash = "+quote(page))
}

func (b *tab) see(selector string, texts ...string) {
	b.t.Helper()
	b.until(find(selector, texts...))
}

func (b *tab) gone(selector string, texts ...string) {
	b.t.Helper()
	b.until("!" + find(selector, texts...))
}

// click waits for an element, and clicks it with the mouse once it stands still and nothing covers it.
func (b *tab) click(selector string, texts ...string) {
	b.t.Helper()
	b.until(`(e => {
		const before = String(window.clickAt);
		if (!e || e.disabled) return false;
		e.scrollIntoView({block: 'nearest'});
		const box = e.getBoundingClientRect();
		window.clickAt = [box.x + box.width / 2, box.y + box.height / 2];
		return String(clickAt) === before && e.contains(document.elementFromPoint(...clickAt));
	})(` + find(selector, texts...) + ")")
	at := eval[[2]float64](b, "clickAt")
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// fill replaces the text of an input or a textarea, as a paste would.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.until("(e => e && (e.focus(), e.select(), e === document.activeElement))(" + find(selector) + ")")
	call(b, input.InsertText, input.InsertTextParams{Text: text})
}

// choose picks an option of a select by its value.
func (b *tab) choose(selector, value string) {
	b.t.Helper()
	b.until(fmt.Sprintf("(e => e && (e.value = %s, e.value === %[1]s) && e.dispatchEvent(new Event('change', {bubbles: true})))(%s)", quote(value), find(selector)))
}

// press types keys; package kb names the special ones.
func (b *tab) press(keys string, modifiers ...chromedp.Modifier) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys, chromedp.KeyModifiers(modifiers...)))
}

// screenshot does nothing without the flag -screenshots.
func (b *tab) screenshot(name string) {
	b.t.Helper()
	if *screenshots == "" {
		return
	}
	for _, look := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 420}, {"dark", "dark", windowWidth}, {"light", "light", windowWidth}} {
		b.prefer(look.scheme)
		eval[any](b, "scrollTo(0, 0)")
		b.do(chromedp.EmulateViewport(look.width, windowHeight))
		b.do(chromedp.EmulateViewport(look.width, min(2*windowHeight, eval[int64](b, "document.documentElement.scrollHeight"))))
		testbed.Must(b.t, os.MkdirAll(*screenshots, 0o755))
		testbed.Must(b.t, os.WriteFile(filepath.Join(*screenshots, name+"-"+look.name+".png"), b.picture(), 0o644))
	}
	b.do(chromedp.EmulateViewport(windowWidth, windowHeight))
}

func (b *tab) picture() []byte {
	b.t.Helper()
	eval[any](b, "new Promise(done => setTimeout(done, 250))") // for what fades in
	picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
	testbed.Must(b.t, err)
	return picture
}

// prefer sets the system's colour scheme.
func (b *tab) prefer(scheme string) {
	b.t.Helper()
	call(b, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
}
