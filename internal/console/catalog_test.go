package console_test

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/osiris-hdb/osiris/internal/testbed"
	"github.com/osiris-hdb/osiris/node"
)

const catalogued = `@prefix g: <http://example.org/globe#> .
<http://example.org/hotelbook> a g:Partition ; g:cardinality 30000 ; g:theme <http://example.org/lodging> ; g:note "<img src=x>" .
<http://example.org/huts> a g:Partition ; g:cardinality 200 ; g:theme <http://example.org/lodging> .
<http://example.org/lodging> a g:Theme ; g:themeName "Hotels" .`

func TestTheCatalogIsSearchedAndChanged(t *testing.T) {
	t.Parallel()
	c := newCluster(t, []node.Service{echo("echo")})
	b := c.open("/catalog")
	b.tolerate("status of 400")
	b.see(".lookup tr", "osiris://services/echo", "Service")
	b.see(".empty", "no documents")

	pick := func(text string) {
		b.see("[name=files]")
		eval[any](b, fmt.Sprintf(`{ const picked = new DataTransfer(); picked.items.add(new File([%s], 'my sources.ttl'));
			document.querySelector('[name=files]').files = picked.files; }`, quote(text)))
		b.click("dialog [type=submit]")
	}
	b.click("button", "Add documents…")
	pick("<a> a g:Theme .")
	b.see("dialog .notice", "sources.ttl:1:7")
	pick(catalogued)
	b.see(".documents tr", "my sources.ttl", "3")
	testbed.Must(t, c.peers[0].AddDocument(t.Context(), "own.ttl", "", true))

	b.fill("[name=rule]", "search Partition register")
	b.press(kb.Enter)
	b.see(".lookup .notice", "Line 1, column 18")
	b.fill("[name=rule]", "search Partition p register p where p.theme.themeName = 'Hotels' AND p.cardinality > 1000")
	b.click("button", "Subrules")
	b.see(".lookup tr", "terminal", "R3 a, R4 b")
	b.click("button", "On the backbone")
	b.click(".lookup .row-link", "hotelbook")
	b.see(".json", "<img src=x>")
	b.gone(".lookup tr", "huts")
	b.click("button", "Subscribe…")
	b.fill("[name=name]", "hotels")
	b.press(kb.Enter)
	b.see(".subscriptions tr", "hotels", "themeName")
	b.see(".documents tr", "own.ttl", "private")
	b.screenshot("catalog")

	viewer := newTab(t, c.client.URL())
	token, err := c.client.CreateToken(t.Context(), "reader", []string{"viewer"}, 0)
	testbed.Must(t, err)
	viewer.do(chromedp.Navigate(c.client.URL()))
	viewer.signIn(token.Secret)
	viewer.visit("/catalog")
	viewer.see(".subscriptions tr", "hotels")
	viewer.gone("main button", "…")

	eval[any](b, "document.querySelector('.toasts').replaceChildren()") // they would cover the button for seconds
	b.click("[aria-label='Remove my sources.ttl']")
	b.click("dialog [type=submit]")
	b.see(".lookup .empty", "Nothing matches")
	b.click("[aria-label='Unsubscribe hotels']")
	b.click("dialog [type=submit]")
	b.see(".subscriptions", "whole public catalog")
}
