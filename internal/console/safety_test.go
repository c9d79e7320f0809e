package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/api"
	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

func TestSigningInAndOut(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	b := newTab(t, c.client.URL())
	b.tolerate("status of 401")
	session := func() *api.Client {
		return api.NewClient(api.Endpoint{URL: c.client.URL(), Token: eval[string](b, "localStorage['osiris.session']")})
	}

	b.do(chromedp.Navigate(c.client.URL()))
	b.see(".sign-in", "osiris ui")
	b.screenshot("sign-in")
	link := c.link()
	eval[any](b, "location.href = "+quote(link))
	b.see(".content h1")
	history, err := chromedp.Run(b.ctx, chromedp.NavigationEntries())
	testbed.Must(t, err)
	for _, entry := range history.Entries {
		if strings.Contains(entry.URL, "code=") {
			t.Errorf("the history keeps %s", entry.URL)
		}
	}

	ended := session()
	b.click("[title='Sign out']")
	b.see(".sign-in")
	if _, err := ended.Peers(t.Context()); err == nil {
		t.Error("the session's token still works")
	}
	eval[any](b, "location.href = "+quote(link))
	b.see(".sign-in .notice", "has been used")

	b.visit("/locks?prefix=kept")
	b.fill("[name=token]", "wrong→")
	b.press(kb.Enter)
	b.see(".notice", "is wrong")
	b.fill("[name=token]", ` "`+c.peers[0].Token()+`" `)
	b.press(kb.Enter)
	b.see("h1", "Locks")
	if kept := eval[string](b, "JSON.stringify([localStorage, sessionStorage, document.cookie, location.href])"); strings.Contains(kept, c.peers[0].Token()) {
		t.Errorf("the browser keeps the peer's token: %s", kept)
	}

	eval[any](b, "fetch('/v1/session', {method: 'DELETE', headers: {Authorization: 'Bearer ' + localStorage['osiris.session']}}).then(() => null)")
	b.see(".sign-in .notice", "session has expired")
	b.until("location.hash === '#/locks?prefix=kept'")
}

func TestAnotherOriginCanNeitherFrameNorDriveIt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, nil)
	c.deploy(`process "p" { output = 1 }`)
	b := c.open("")
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><link rel=icon href="data:,"><iframe src="%s/ui/" onload="window.framed = true"></iframe>`, c.client.URL())
	}))
	defer other.Close()
	b.tolerate(other.URL, "data:", "frame-ancestors", "status of 401", "net::ERR_") // the browser's own error page has data: images
	modules := b.requested("/ui/main.js")

	b.do(chromedp.Navigate(other.URL))
	b.until("window.framed")
	testbed.Eventually(t, "the browser refuses the frame", func() bool {
		b.mu.Lock()
		defer b.mu.Unlock()
		return strings.Contains(strings.Join(b.faults, "\n"), "frame-ancestors")
	})
	if b.requested("/ui/main.js") != modules {
		t.Error("the console was loaded in the frame")
	}

	// The second request has the right token, so only the browser's own rules stop it.
	outcomes := eval[[]string](b, fmt.Sprintf(`Promise.all([
		{mode: 'no-cors', credentials: 'include'},
		{headers: {Authorization: 'Bearer %s'}},
	].map(options => fetch('%s/v1/instances', {method: 'POST', body: '{"process": "p"}', ...options}).then(r => r.type, () => 'refused')))`,
		c.peers[0].Token(), c.client.URL()))
	if got := strings.Join(outcomes, " "); got != "opaque refused" {
		t.Errorf("the other page's requests were %s", got)
	}
	listing, err := c.client.Instances(t.Context(), api.Filter{})
	if err != nil || len(listing.Instances) > 0 {
		t.Errorf("the other page started %v (%v)", listing.Instances, err)
	}

	b.do(chromedp.Navigate(c.client.URL()))
	b.see(".content h1") // the user was signed in throughout
}

func TestUsersTextStaysText(t *testing.T) {
	t.Parallel()
	const hostile = `"'><img src=x onerror=alert(1)></svg><b id=injected>`
	c := newCluster(t, []node.Service{echo("echo"), node.Func("refuse", func(context.Context, any) (any, error) {
		return nil, &node.Error{Code: hostile, Message: hostile}
	})})
	c.deploy(strings.ReplaceAll(`process "p" {
  writes = [HOSTILE]
  step HOSTILE {
    service = "echo"
    input   = input
    compensate { service = "refuse" }
  }
  fail "end" { code = "no" }
}`, "HOSTILE", strconv.Quote(hostile)))
	id := c.await(c.start("p", hostile, quote(map[string]string{hostile: hostile, "__proto__": "kept"})), api.Stuck).ID
	b := c.open("/instances")
	const markup = "<img src=x onerror=alert(1)>"
	shows := func(selectors ...string) {
		t.Helper()
		for _, selector := range selectors {
			b.see(selector, markup)
		}
		if eval[bool](b, "!!document.querySelector('#injected, main img, dialog img')") {
			t.Errorf("markup was made of %v", selectors)
		}
	}
	shows("td")
	b.fill("[type=search]", hostile)
	b.see(".card", "Found", id)
	b.visit("/instances?process=" + url.QueryEscape(hostile))
	shows("select")
	b.visit("/locks")
	shows("td")
	b.visit("/instances/" + id)
	b.click(".calls .row-link", "undo")
	shows(".notice", ".facts", ".bar", ".calls td", ".detail .notice", ".detail .json", ".json-key", ".json-string")
	b.see(".json", `"__proto__": "kept"`)
	b.press("r")
	shows("dialog")
	b.tolerate("status of 40")
	b.visit("/instances/" + url.PathEscape(hostile))
	shows(".empty")

	if !eval[bool](b, "try { document.body.innerHTML = '<b>'; false } catch { true }") {
		t.Error("the browser would let a mistake turn text into markup")
	}
	b.tolerate("TrustedHTML")
}
